//! Functions of pad widths.

use super::super::geometry::{clip, extent};
use super::paired;
use crate::ir::{Axes, Cond, Dim, Range, Type, Window};

type Width = (Dim, Dim);

functions! { judge;
    /// Every width is zero.
    "no-width"(widths: Widths) -> Test {
        Cond::all(widths.iter().map(|(before, after)| before.equals(0) & after.equals(0)))
    }
    /// A shape after a pad.
    "padded-shape"(shape: Shape, widths: Widths) -> Shape {
        paired(shape, widths)?.map(|(length, (before, after))| length + before + after).collect()
    }
    /// The widths of one pad that does two.
    "add-widths"(left: Widths, right: Widths) -> Widths {
        paired(left, right)?.map(|(left, right)| (&left.0 + &right.0, &left.1 + &right.1)).collect()
    }
    /// The widths, with the two sides of these axes swapped.
    "mirror-widths"(widths: Widths, axes: Axes) -> Widths {
        change(widths, *axes, |(before, after)| (after.clone(), before.clone())).collect()
    }
    /// The widths, but none on these axes.
    "widths-off"(widths: Widths, axes: Axes) -> Widths {
        change(widths, *axes, |_| (Dim::ZERO, Dim::ZERO)).collect()
    }
    /// The one axis that has a border, if there is just one.
    "padded-axis"(widths: Widths) -> Axis {
        let has_border = |(before, after): &Width| !judge(&(before.equals(0) & after.equals(0)));
        let mut padded = (0..widths.len()).filter(|&axis| has_border(&widths[axis]));
        padded.next().filter(|_| padded.next().is_none())?
    }
    /// The shape of the border that comes before `x` along an axis.
    "border-before"(x: Array, widths: Widths, axis: Axis) -> Shape {
        (*axis < x.rank()).then_some(())?;
        x.with_length(*axis, widths.get(*axis)?.0.clone()).shape
    }
    /// The shape of the border that comes after `x` along an axis.
    "border-after"(x: Array, widths: Widths, axis: Axis) -> Shape {
        (*axis < x.rank()).then_some(())?;
        x.with_length(*axis, widths.get(*axis)?.1.clone()).shape
    }
    /// The widths around a block in an array of this shape.
    "margins"(block: Window, shape: Shape) -> Widths {
        let margins = paired(block, shape)?.map(|(range, length)| {
            let (start, end) = extent(range, length);
            (start, length - end)
        });
        margins.collect()
    }
    /// The part of `x` that an ascending window of its pad reads.
    "before-pad"(window: Window, x: Array, widths: Widths) -> Window {
        clipped(window, x, widths)?.map(|(_, _, part)| part).collect()
    }
    /// How much of the border around `x` an ascending window of its pad reads.
    "widths-in"(window: Window, x: Array, widths: Widths) -> Widths {
        let border = |(range, before, part): (&Range, Dim, Range)| {
            let after = &range.count - &before - part.count;
            (before, after)
        };
        clipped(window, x, widths)?.map(border).collect()
    }
}

fn change(widths: &[Width], axes: Axes, to: fn(&Width) -> Width) -> impl Iterator<Item = Width> {
    widths
        .iter()
        .enumerate()
        .map(move |(axis, own)| if axes.contains(axis) { to(own) } else { own.clone() })
}

fn clipped<'a>(
    window: &'a Window,
    x: &'a Type,
    widths: &'a [Width],
) -> Option<impl Iterator<Item = (&'a Range, Dim, Range)>> {
    Some(paired(window, widths)?.zip(x.shape.iter()).map(|((range, (before, _)), length)| {
        let (skipped, part) = clip(range, before, length);
        (range, skipped, part)
    }))
}
