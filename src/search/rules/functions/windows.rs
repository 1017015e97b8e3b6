//! Functions that make, compare and mirror windows.

use super::super::attr::Judge;
use super::super::geometry::{inside, relative};
use super::paired;
use crate::ir::{Axes, Cond, Dim, Range, Type, Window};

functions! { judge;
    /// The shape of what the window selects.
    "window-shape"(window: Window) -> Shape { window.shape() }
    /// The window of `x` with this range along one axis, and all of the others.
    "along"(x: Array, axis: Axis, start: Int, step: Int, count: Int) -> Window {
        along(x, *axis, |_| Range::new(start, step, count))?
    }
    /// The window of `x` that reverses one axis.
    "reversal"(x: Array, axis: Axis) -> Window { along(x, *axis, |n| Range::whole(n).reversed())? }
    /// The window is all of `x`, in order.
    "whole"(window: Window, x: Array) -> Test {
        Cond::all(paired(window, &x.shape)?.map(|(range, length)| range.is_whole(length)))
    }
    /// The window takes all of one axis of `x`, in order.
    "whole-along"(window: Window, x: Array, axis: Axis) -> Test {
        window.get(*axis)?.is_whole(x.shape.get(*axis)?)
    }
    /// The window selects no element.
    "nothing"(window: Window) -> Test { Cond::any(window.iter().map(|range| range.count.equals(0))) }
    /// The window takes one element along each of these axes.
    "counts-one"(window: Window, axes: Axes) -> Test {
        Cond::all(axes.iter().map(|axis| window.get(axis).map_or(Cond::FALSE, |r| r.count.equals(1))))
    }
    /// Every step is 1.
    "block"(window: Window) -> Test { Cond::all(window.iter().map(|range| range.step.equals(1))) }
    /// Every step is positive.
    "ascending"(window: Window) -> Test { window.is_forward() }
    /// Some step is negative.
    "backward"(window: Window) -> Test { Cond::any(window.iter().map(|range| range.step.below(0))) }
    /// The axes whose step is negative.
    "backward-axes"(window: Window) -> Axes { backward_axes(window, judge) }
    /// The same elements, with the axes whose step is negative taken from their other end.
    "forward"(window: Window) -> Window {
        let backward = backward_axes(window, judge);
        let turn = |(axis, range): (usize, &Range)| {
            if backward.contains(axis) { range.reversed() } else { range.clone() }
        };
        window.iter().enumerate().map(turn).collect()
    }
    /// The window that selects the same elements once these axes of `x` are flipped.
    "mirror"(window: Window, x: Array, axes: Axes) -> Window {
        let mirror = |(axis, (range, length)): (usize, (&Range, &Dim))| match axes.contains(axis) {
            true => Range::new(length - 1 - range.last(), &range.step, &range.count),
            false => range.clone(),
        };
        paired(window, &x.shape)?.enumerate().map(mirror).collect()
    }
    /// The window of `x[outer][inner]`.
    "compose"(outer: Window, inner: Window) -> Window {
        paired(outer, inner)?.map(|(outer, inner)| outer.then(inner)).collect()
    }
    /// Both windows ascend, and `outer` selects every element that `inner` does.
    "inside"(inner: Window, outer: Window) -> Test {
        Cond::all(paired(inner, outer)?.map(|(inner, outer)| inside(inner, outer)))
    }
    /// The window of `x[outer]` that is `x[inner]`, where `inner` is inside `outer`.
    "relative"(inner: Window, outer: Window) -> Window {
        paired(inner, outer)?.map(|(inner, outer)| relative(inner, outer)).collect()
    }
    /// The first position of a window along an axis.
    "start-along"(window: Window, axis: Axis) -> Int { window.get(*axis)?.start.clone() }
    /// How many positions there are from an ascending window's first to its last, along an axis.
    "span-along"(window: Window, axis: Axis) -> Int { span(window.get(*axis)?) }
    /// The window, counted from its own start along an axis.
    "within-span"(window: Window, axis: Axis) -> Window {
        window.with(*axis, Range::new(0, &window.get(*axis)?.step, &window[*axis].count))
    }
    /// Along an axis, the window ascends, is not empty, and spans fewer positions than `length`.
    "spans-less"(window: Window, axis: Axis, length: Int) -> Test {
        let range = window.get(*axis)?;
        range.step.at_least(1) & range.count.at_least(1) & span(range).below(length)
    }
    /// Along an axis of `x`, the window takes only the element at which a scan ends.
    "ends-scan"(window: Window, x: Array, axis: Axis, reverse: Test) -> Test {
        let (range, length) = (window.get(*axis)?, x.shape.get(*axis)?);
        let end = if judge(reverse) { Dim::ZERO } else { length - 1 };
        range.count.equals(1) & range.start.equals(end)
    }
    /// A roll by `shift` leaves this axis of `x` as it is.
    "full-turns"(shift: Int, x: Array, axis: Axis) -> Test {
        let length = x.shape.get(*axis)?;
        length.at_most(1) | shift.modulo(length).equals(0)
    }
    /// The elements at the end of an axis that a roll brings to its start.
    "rolled-tail"(x: Array, shift: Int, axis: Axis) -> Window {
        along(x, *axis, |n| Range::new(n - moved(shift, n), 1, moved(shift, n)))?
    }
    /// The other elements.
    "rolled-head"(x: Array, shift: Int, axis: Axis) -> Window {
        along(x, *axis, |n| Range::new(0, 1, n - moved(shift, n)))?
    }
}

fn along(x: &Type, axis: usize, range: impl Fn(&Dim) -> Range) -> Option<Window> {
    Some(Window::along(&x.shape, axis, range(x.shape.get(axis)?)))
}

fn span(range: &Range) -> Dim {
    range.last() + 1 - &range.start
}

fn backward_axes(window: &Window, judge: Judge) -> Axes {
    (0..window.len()).filter(|&axis| judge(&window[axis].step.below(0))).collect()
}

/// How many elements a roll carries around the end of an axis, which may be empty.
fn moved(shift: &Dim, length: &Dim) -> Dim {
    shift.modulo(length.maximum(1))
}
