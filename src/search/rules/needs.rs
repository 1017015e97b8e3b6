//! For each op, which part of each operand a part of its result needs. The rules that move slices,
//! gathers and zeros through an op know nothing else of it.

use std::sync::Arc;

use super::attr::Judge;
use super::regrouping::kept_axis;
use crate::ir::{Along, Op, Opaque, Reach, Shape, Type};

/// What an axis of the result needs, unless the op cannot be made for a part of that axis.
pub(super) fn along(op: &Op, operands: &[&Type], axis: usize, judge: Judge) -> Option<Along> {
    let in_place = || Along::same(operands.iter().map(|_| Some(axis)));
    match op {
        Op::Full { .. } | Op::Unary(_) | Op::Binary(_) | Op::Where | Op::Cast(_) => {
            Some(in_place())
        }
        Op::Broadcast(shape) => match &operands[0].shape[axis] {
            own if *own == shape[axis] => Some(in_place()),
            own if judge(&own.equals(1)) => Some(Along::same([None])),
            own => judge(&own.equals(&shape[axis])).then(in_place),
        },
        Op::Reshape(shape) if shape[axis].is(1) => Some(Along::same([None])),
        Op::Reshape(shape) => {
            Some(Along::same([Some(kept_axis(axis, shape, &operands[0].shape, judge)?)]))
        }
        Op::Transpose(order) => Some(Along::same([Some(order[axis])])),
        Op::Flip(axes) | Op::Reduce { axes, .. } => (!axes.contains(axis)).then(in_place),
        Op::Pad { widths, .. } => {
            judge(&(widths[axis].0.equals(0) & widths[axis].1.equals(0))).then(in_place)
        }
        Op::Concatenate { axis: own } | Op::Roll { axis: own, .. } => (axis != *own).then(in_place),
        Op::Sort(sort) => (axis != sort.axis).then(in_place),
        Op::TakeAlong { axis: own } => {
            Some(Along::same([(axis != *own).then_some(axis), Some(axis)]))
        }
        Op::Gather { axis: first } => {
            let (indices, rank) = (&operands[1..], operands[1].rank());
            Some(match axis.checked_sub(*first) {
                None => Along::same([Some(axis)]),
                Some(k) if k >= rank => Along::same([Some(axis + indices.len() - rank)]),
                Some(k) => Along::same([None].into_iter().chain(indices.iter().map(|_| Some(k)))),
            })
        }
        Op::Scan(scan) if axis != scan.axis => Some(in_place()),
        Op::Scan(scan) => Some(Along {
            reach: if scan.reverse { Reach::Suffix } else { Reach::Prefix },
            ..in_place()
        }),
        Op::Matmul => Some(match (operands[0].rank() - axis, operands[1].rank()) {
            (1, rank) => Along::same([None, Some(rank - 1)]),
            (2, _) | (_, 2) => Along::same([Some(axis)]),
            _ => in_place(),
        }),
        Op::Opaque { call, .. } => call.along_axis(axis).cloned(),
        // These have rules of their own, which know more.
        Op::Arange { .. } | Op::Slice(_) | Op::Strided { .. } | Op::Update { .. } => None,
        Op::Input { .. } | Op::Constant(_) | Op::Size { .. } => None,
        Op::SliceGrad { .. } | Op::Scatter { .. } => None,
    }
}

/// The axis that a product sums, in its operand at this position.
pub(super) fn summed_axis(operands: &[&Type], position: usize) -> usize {
    operands[position].rank() - 1 - position
}

/// The op that makes a result of this shape from the parts of the operands that it needs.
pub(super) fn resized(op: &Op, shape: Shape) -> Op {
    match op {
        Op::Full { value, ty } => Op::Full { value: *value, ty: ty.with_shape(shape) },
        Op::Broadcast(_) => Op::Broadcast(shape),
        Op::Reshape(_) => Op::Reshape(shape),
        Op::Opaque { call, result } => {
            let results = vec![call.results[0].with_shape(shape)];
            Op::Opaque {
                call: Arc::new(Opaque { results, ..Opaque::clone(call) }),
                result: *result,
            }
        }
        // Their operands give the shape. `result_type` refuses any other that names one.
        _ => op.clone(),
    }
}

/// Whether the op computes an element from many, in an order that may depend on the shapes.
pub(super) fn combines(op: &Op) -> bool {
    matches!(op, Op::Reduce { .. } | Op::Scan(_) | Op::Sort(_) | Op::Matmul | Op::Opaque { .. })
}
