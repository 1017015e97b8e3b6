//! Splits a reduction that has too few rows to occupy the device. The first stage reduces parts of
//! each row, side by side, and the second reduces what that gives.

use super::split::Split;
use super::{cast, widened};
use crate::error::Result;
use crate::ir::{Graph, Op, Reduction, Type, Value};
use crate::kernel::{Spread, parts};
use crate::schedule::Generator;
use crate::schedule::generated::facts::is_fusable;

/// A reduction that is worth two stages.
pub(super) struct Stages {
    kind: Reduction,
    split: Split,
}

impl Stages {
    pub fn of(graph: &Graph, value: Value, generator: Generator) -> Option<Stages> {
        let Op::Reduce { kind, .. } = graph[value].op else { return None };
        let spread =
            Spread::of_loop(graph, value).filter(|_| is_fusable(graph, value, generator))?;
        let parts = parts(&spread, generator.dialect);
        (parts > 1).then(|| Stages { kind, split: Split::of(&spread, parts) })
    }

    pub fn build(self, graph: &mut Graph, x: Value, result: &Type) -> Result<Value> {
        let Stages { kind, split } = self;
        let x = split.apply(graph, x, kind.identity(result.dtype))?;
        let x = cast(graph, x, widened(result.dtype))?;
        let stage = |x, axes| graph.push(Op::Reduce { kind, axes }, &[x]);
        let total = [split.within, split.across].into_iter().try_fold(x, stage)?;
        let total = graph.push(Op::Reshape(result.shape.clone()), &[total])?;
        cast(graph, total, result.dtype)
    }
}
