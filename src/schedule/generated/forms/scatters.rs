//! A kernel cannot write into an operand, so it adds into zeros, and the base is added afterwards.
//! Where many values go into a small result, each part of them gets zeros of its own, so that the
//! parts can run side by side.

use super::slots::is_stranded;
use super::split::Split;
use super::{can_sum_apart, cast, full, onto_base, widened};
use crate::error::Result;
use crate::ir::{Axes, DType, Dim, Graph, Mode, Op, Reduction, Scalar, Type, Value};
use crate::kernel::{Spread, element_count, is_zeros, lengths, parts, scattered_rows};
use crate::schedule::Generator;

/// A part has at least this many values for each element of its result, which must be cleared and
/// then added to the others.
const VALUES_FOR_AN_ELEMENT: i64 = 4;

/// A scatter that is worth taking apart from its base, or into parts.
pub(super) struct Apart {
    op: Op,
    axis: usize,
    parts: i64,
}

impl Apart {
    pub fn of(graph: &Graph, value: Value, generator: Generator) -> Option<Apart> {
        let (node, ty) = (&graph[value], graph.ty(value));
        let Op::Scatter { axis, mode: Mode::Inc, .. } = node.op else { return None };
        let (values, elements) = (element_count(graph.ty(node.operands[1])), element_count(ty));
        // Fewer elements are better added in place, by MLX.
        let is_worth_a_pass = 2 * values > elements || is_stranded(graph, value, generator);
        if !is_worth_a_pass || !can_sum_apart(graph, value, generator) {
            return None;
        }
        let rows = scattered_rows(graph, value, generator.dialect);
        let most = values.checked_div(VALUES_FOR_AN_ELEMENT * elements).unwrap_or(1);
        let parts = (rows.filter(|rows| rows.along.contains(axis)))
            .map_or(1, |rows| parts(&rows, generator.dialect).min(most));
        let is_ready = is_zeros(graph, node.operands[0]) && !ty.dtype.is_half() && parts < 2;
        (!is_ready).then(|| Apart { op: node.op.clone(), axis, parts })
    }

    pub fn build(self, graph: &mut Graph, operands: &[Value]) -> Result<Value> {
        let (base, dtype) = (operands[0], graph.ty(operands[0]).dtype);
        let ty = graph.ty(base).with_dtype(widened(dtype));
        let values = cast(graph, operands[1], ty.dtype)?;
        let total = match self.parts {
            ..2 => self.onto_zeros(graph, ty, values, &operands[2..])?,
            _ => self.in_parts(graph, ty, values, &operands[2..])?,
        };
        onto_base(graph, base, total)
    }

    fn onto_zeros(
        &self,
        graph: &mut Graph,
        ty: Type,
        values: Value,
        indices: &[Value],
    ) -> Result<Value> {
        let zeros = full(graph, 0, ty)?;
        graph.push(self.op.clone(), &[&[zeros, values], indices].concat())
    }

    /// The result gets an axis for the parts, with an index that counts them, and is summed along it.
    fn in_parts(
        &self,
        graph: &mut Graph,
        ty: Type,
        values: Value,
        indices: &[Value],
    ) -> Result<Value> {
        let rank = graph.ty(indices[0]).rank();
        let mut split = |x: Value, first: usize| {
            let (shape, zero) = (lengths(graph.ty(x)), Scalar::from(0).cast(graph.ty(x).dtype));
            let spread = Spread { shape, along: (first..first + rank).collect() };
            let split = Split::of(&spread, self.parts);
            Ok((split.apply(graph, x, zero)?, split.across.iter().count()))
        };
        let (values, counted) = split(values, self.axis)?;
        let mut indices: Vec<Value> =
            indices.iter().map(|&index| Ok(split(index, 0)?.0)).collect::<Result<_>>()?;
        let (counter, count) = counter(graph, indices[0], counted)?;
        indices.insert(0, counter);

        let mut shape = ty.shape.to_vec();
        shape.insert(self.axis, count);
        let each = self.onto_zeros(graph, Type::new(ty.dtype, shape), values, &indices)?;
        let sum = Op::Reduce { kind: Reduction::Sum, axes: Axes::one(self.axis) };
        let total = graph.push(sum, &[each])?;
        graph.push(Op::Reshape(ty.shape), &[total])
    }
}

/// An index like this one that counts through its leading axes, and how far.
fn counter(graph: &mut Graph, like: Value, axes: usize) -> Result<(Value, Dim)> {
    let (ty, mut column) = (graph.ty(like).clone(), lengths(graph.ty(like)));
    column[axes..].fill(1);
    let count = Dim::from(column.iter().product::<i64>());
    let (start, step, dtype) = (Dim::ZERO, Dim::from(1), DType::Int32);
    let x = graph.push(Op::Arange { start, step, count: count.clone(), dtype }, &[])?;
    let x = cast(graph, x, ty.dtype)?;
    let x = graph.push(Op::Reshape(column.into_iter().map(Dim::from).collect()), &[x])?;
    Ok((graph.push(Op::Broadcast(ty.shape), &[x])?, count))
}
