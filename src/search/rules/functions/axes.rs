//! Functions of axes, sets of axes and their orders.

use super::super::regrouping::{groups, kept_axis};
use super::paired;
use crate::ir::{Axes, Cond, Dim, Type};

functions! { judge;
    /// The set with just this axis.
    "only"(axis: Axis) -> Axes { Axes::one(*axis) }
    /// The lowest axis of a set.
    "first"(axes: Axes) -> Axis { axes.iter().next()? }
    /// A set without its lowest axis.
    "rest"(axes: Axes) -> Axes { axes.iter().skip(1).collect() }
    /// The axes that are in exactly one of two sets.
    "toggle"(left: Axes, right: Axes) -> Axes { left.toggle(*right) }
    /// The axes of one set that are not in another.
    "without"(axes: Axes, others: Axes) -> Axes { axes.iter().filter(|&k| !others.contains(k)).collect() }
    /// The set is empty.
    "no-axes"(axes: Axes) -> Test { axes.is_empty().into() }
    /// The axis is in the set.
    "among"(axis: Axis, axes: Axes) -> Test { axes.contains(*axis).into() }
    /// The last axis of `x`.
    "last"(x: Array) -> Axis { x.rank().checked_sub(1)? }
    /// These axes of `x` have length 1.
    "unit-axes"(x: Array, axes: Axes) -> Test { each_length(x, *axes, |length| length.equals(1)) }
    /// These axes of `x` have length 0 or 1.
    "short-axes"(x: Array, axes: Axes) -> Test { each_length(x, *axes, |length| length.at_most(1)) }
    /// The order leaves every axis where it is.
    "in-order"(order: Order) -> Test { order.iter().copied().eq(0..order.len()).into() }
    /// The order of one transpose that does two.
    "compose-orders"(first: Order, second: Order) -> Order {
        second.iter().map(|&axis| first.get(axis).copied()).collect::<Option<_>>()?
    }
    /// The axis of the operand that a transpose puts at `axis`.
    "source-axis"(order: Order, axis: Axis) -> Axis { *order.get(*axis)? }
    /// Where a transpose puts these axes.
    "transposed-axes"(axes: Axes, order: Order) -> Axes {
        (0..order.len()).filter(|&k| axes.contains(order[k])).collect()
    }
    /// A shape after a transpose.
    "transposed-shape"(shape: Shape, order: Order) -> Shape {
        paired(shape, order)?.map(|(_, &axis)| shape.get(axis).cloned()).collect::<Option<_>>()?
    }
    /// The axes that these axes of `x` become in a reshape that mixes them with no others.
    "reshaped-axes"(axes: Axes, x: Array, shape: Shape) -> Axes {
        let mut after = Vec::new();
        for (from, to) in groups(&x.shape, shape, judge)? {
            if from.iter().any(|&axis| axes.contains(axis)) {
                from.iter().all(|&axis| axes.contains(axis)).then(|| after.extend(to))?;
            }
        }
        after.into_iter().collect()
    }
    /// The place of an axis after a reshape that neither splits nor merges it.
    "kept-axis"(axis: Axis, from: Shape, to: Shape) -> Axis { kept_axis(*axis, from, to, judge)? }
    /// The shape for `x` that broadcasts to `reshaped` as `x` does to `broadcast`.
    "unbroadcast-shape"(x: Array, broadcast: Shape, reshaped: Shape) -> Shape {
        let mut shape = reshaped.to_vec();
        (x.rank() == broadcast.len()).then_some(())?;
        for (from, to) in groups(broadcast, reshaped, judge)? {
            if judge(&Cond::all(from.iter().map(|&axis| x.shape[axis].equals(1)))) {
                to.into_iter().for_each(|axis| shape[axis] = Dim::ONE);
            } else {
                judge(&Cond::all(from.iter().map(|&k| x.shape[k].equals(&broadcast[k])))).then_some(())?;
            }
        }
        shape.into()
    }
}

fn each_length(x: &Type, axes: Axes, test: impl Fn(&Dim) -> Cond) -> Cond {
    Cond::all(axes.iter().map(|axis| x.shape.get(axis).map_or(Cond::FALSE, &test)))
}
