//! Functions that carry a window from one side of an op to the other.

use super::super::regrouping::reshape_window;
use super::paired;
use crate::ir::{Dim, Range};

functions! { judge;
    /// The part of `x` that a window of its broadcast to `shape` reads.
    "before-broadcast"(window: Window, x: Array, shape: Shape) -> Window {
        let ranges = paired(window, &x.shape)?.zip(shape.iter()).map(|((range, own), length)| {
            if judge(&own.equals(1)) {
                Some(Range::whole(&Dim::ONE))
            } else {
                judge(&own.equals(length)).then(|| range.clone())
            }
        });
        ranges.collect::<Option<_>>()?
    }
    /// A window of a transpose, as a window of its operand.
    "before-transpose"(window: Window, order: Order) -> Window {
        let range = |axis| window.get(order.iter().position(|&source| source == axis)?).cloned();
        (0..window.len()).map(range).collect::<Option<_>>()?
    }
    /// A window of the operand of a transpose, as a window of its result.
    "after-transpose"(window: Window, order: Order) -> Window {
        order.iter().map(|&axis| window.get(axis).cloned()).collect::<Option<_>>()?
    }
    /// The same elements in the same order after a reshape, if they form a window.
    "reshaped-window"(window: Window, from: Shape, to: Shape) -> Window {
        (window.len() == from.len()).then(|| reshape_window(window, from, to, judge))??
    }
    /// The window, but with all of these axes of `x`.
    "widen"(window: Window, x: Array, axes: Axes) -> Window {
        let widen = |(axis, (range, length)): (usize, (&Range, &Dim))| {
            if axes.contains(axis) { Range::whole(length) } else { range.clone() }
        };
        paired(window, &x.shape)?.enumerate().map(widen).collect()
    }
    /// The part of `a` that a window of `a @ b` reads.
    "left-of-matmul"(window: Window, a: Array) -> Window {
        window.with(window.len().checked_sub(1)?, Range::whole(a.shape.last()?))
    }
    /// The part of `b` that a window of `a @ b` reads.
    "right-of-matmul"(window: Window, b: Array) -> Window {
        let batch = b.rank().checked_sub(2)?;
        let matrix = [Range::whole(&b.shape[batch]), window.last()?.clone()];
        window.get(..batch)?.iter().cloned().chain(matrix).collect()
    }
    /// The part of `x` that a window of its gather by `index` along `axis` may read.
    "source-of-gather"(window: Window, x: Array, index: Array, axis: Axis) -> Window {
        let after = window.get(axis + index.rank()..)?.iter().cloned();
        window[..*axis].iter().cloned().chain([Range::whole(x.shape.get(*axis)?)]).chain(after).collect()
    }
    /// The part of `index` that a window of a gather by it along `axis` reads.
    "index-of-gather"(window: Window, index: Array, axis: Axis) -> Window {
        window.get(*axis..axis + index.rank())?.iter().cloned().collect()
    }
}
