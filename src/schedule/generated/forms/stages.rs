//! Splits a reduction that has too few rows to occupy the device. The first stage reduces parts of
//! each row, side by side, and the second reduces what that gives.

use super::{cast, widened};
use crate::error::Result;
use crate::ir::{Axes, Dim, Graph, Op, Reduction, Type, Value};
use crate::kernel::{Lengths, Spread, parts};
use crate::schedule::Generator;
use crate::schedule::generated::facts::is_fusable;

/// A reduction that is worth two stages.
pub(super) struct Stages {
    kind: Reduction,
    spread: Spread,
    parts: i64,
}

impl Stages {
    pub fn of(graph: &Graph, value: Value, generator: Generator) -> Option<Stages> {
        let Op::Reduce { kind, .. } = graph[value].op else { return None };
        let spread =
            Spread::of_loop(graph, value).filter(|_| is_fusable(graph, value, generator))?;
        let parts = parts(&spread, generator.dialect);
        (parts > 1).then_some(Stages { kind, spread, parts })
    }

    pub fn build(self, graph: &mut Graph, x: Value, result: &Type) -> Result<Value> {
        let total = two_stages(graph, x, self)?;
        let total = graph.push(Op::Reshape(result.shape.clone()), &[total])?;
        cast(graph, total, result.dtype)
    }
}

fn two_stages(graph: &mut Graph, mut x: Value, stages: Stages) -> Result<Value> {
    let Stages { kind, spread, mut parts } = stages;
    // The outer axes of a row number the parts. The last of those may have to be split.
    let (mut shape, mut first, mut second) = (Lengths::new(), Vec::new(), Vec::new());
    for (axis, &length) in spread.shape.iter().enumerate() {
        if !spread.along.contains(axis) {
            shape.push(length);
        } else if parts < 2 {
            first.push(shape.len());
            shape.push(length);
        } else if length <= 2 * parts {
            second.push(shape.len());
            shape.push(length);
            parts /= length;
        } else {
            let divisors = (parts / 2 + 1..=2 * parts).filter(|count| length % count == 0);
            let count = divisors.min_by_key(|count| (count - parts).abs()).unwrap_or(parts);
            let part = (length + count - 1) / count;
            x = padded(graph, x, axis, count * part - length, kind)?;
            second.push(shape.len());
            first.push(shape.len() + 1);
            shape.extend([count, part]);
            parts = 1;
        }
    }
    let dtype = graph.ty(x).dtype;
    x = graph.push(Op::Reshape(shape.into_iter().map(Dim::from).collect()), &[x])?;
    x = cast(graph, x, widened(dtype))?;
    let stage =
        |x, axes: Vec<usize>| graph.push(Op::Reduce { kind, axes: Axes::from_iter(axes) }, &[x]);
    [first, second].into_iter().try_fold(x, stage)
}

fn padded(graph: &mut Graph, x: Value, axis: usize, count: i64, kind: Reduction) -> Result<Value> {
    if count == 0 {
        return Ok(x);
    }
    let ty = graph.ty(x);
    let width = |own| (Dim::ZERO, Dim::from(if own == axis { count } else { 0 }));
    let widths = (0..ty.rank()).map(width).collect();
    graph.push(Op::Pad { widths, value: kind.identity(ty.dtype) }, &[x])
}
