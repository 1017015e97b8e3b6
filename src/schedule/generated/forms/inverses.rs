//! A scatter whose indices are known, and name each row a few times, is a short sum of gathers.
//! The gradient of a resampling is one. It then needs no atomic addition, and fuses with its users.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{cast, onto_base, widened};
use crate::error::Result;
use crate::ir::interpret::apply;
use crate::ir::{Axes, DType, Dim, Graph, Mode, Op, Reduction, Scalar, Sizes, Tensor, Value};
use crate::kernel::{element_count, lengths};
use crate::schedule::Generator;

/// The most terms for one row.
const MAX_TERMS: usize = 16;

/// Short rows are filled up with zeros, to at most this many places for each index.
const MAX_PLACES: usize = 4;

/// The most indices that are worked out, and the most ops for that.
const MAX_INDICES: i64 = 1 << 12;
const MAX_OPS: usize = 32;

pub(super) struct Inverse {
    axis: usize,
    /// For each row, the positions of the indices that name it. The one past the last fills it up.
    table: Tensor,
}

impl Inverse {
    pub fn of(graph: &Graph, value: Value, generator: Generator) -> Option<Inverse> {
        let (node, ty) = (&graph[value], graph.ty(value));
        let Op::Scatter { axis, mode: Mode::Inc, .. } = node.op else { return None };
        let (indices, shape) = (&node.operands[2..], lengths(ty));
        let indexed = &shape[axis..axis + indices.len()];
        let rows = indexed.iter().product::<i64>() as usize;
        let count = element_count(graph.ty(indices[0])) as usize;
        let can_sum = ty.dtype.is_float() && !generator.exact && element_count(ty) > 0;
        if !can_sum || count > MAX_INDICES as usize || rows > MAX_PLACES * count {
            return None;
        }
        let mut named = vec![0; count];
        for (&index, &length) in indices.iter().zip(indexed) {
            let (mut known, length) = (FxHashMap::default(), i128::from(length));
            work_out(graph, index, &mut known, MAX_OPS)?;
            for (row, element) in named.iter_mut().zip(known[&index].elements()) {
                let own = element.integer().filter(|own| (-length..length).contains(own))?;
                *row = *row * length + own.rem_euclid(length);
            }
        }
        let mut sources = vec![Vec::new(); rows];
        named.iter().enumerate().for_each(|(position, &row)| sources[row as usize].push(position));
        let terms = sources.iter().map(Vec::len).max()?;
        if terms > MAX_TERMS || rows * terms > MAX_PLACES * count {
            return None;
        }
        sources.iter_mut().for_each(|own| own.resize(terms, count));
        let positions = sources.concat().into_iter().map(|position| Scalar::Int(position as i128));
        Some(Inverse { axis, table: Tensor::new(DType::Int32, &[rows, terms], positions).ok()? })
    }

    pub fn build(self, graph: &mut Graph, operands: &[Value]) -> Result<Value> {
        let (Inverse { axis, table }, ty) = (self, graph.ty(operands[0]).clone());
        let (count, dtype) = (element_count(graph.ty(operands[2])), widened(ty.dtype));
        let after = &ty.shape[axis + operands.len() - 2..];
        let listed = [&ty.shape[..axis], &[count.into()], after].concat();
        let rank = listed.len();
        let x = graph.push(Op::Reshape(listed.into()), &operands[1..2])?;
        let x = cast(graph, x, dtype)?;
        let widths = (0..rank).map(|own| (Dim::ZERO, Dim::from(i64::from(own == axis))));
        let x = graph
            .push(Op::Pad { widths: widths.collect(), value: Scalar::from(0).cast(dtype) }, &[x])?;
        let table = graph.push(Op::Constant(Arc::new(table)), &[])?;
        let x = graph.push(Op::Gather { axis }, &[x, table])?;
        let x = graph.push(Op::Reduce { kind: Reduction::Sum, axes: Axes::one(axis + 1) }, &[x])?;
        let total = graph.push(Op::Reshape(ty.shape), &[x])?;
        onto_base(graph, operands[0], total)
    }
}

/// Adds the elements of a small value that depends on no input, if every device agrees on them.
fn work_out(
    graph: &Graph,
    value: Value,
    known: &mut FxHashMap<Value, Tensor>,
    depth: usize,
) -> Option<()> {
    if known.contains_key(&value) {
        return Some(());
    }
    let (node, ty) = (&graph[value], graph.ty(value));
    let first = graph.ty(*node.operands.first().unwrap_or(&value)).dtype;
    let is_small = element_count(ty) <= MAX_INDICES && known.len() < MAX_OPS && depth > 0;
    if !is_small || matches!(node.op, Op::Input { .. }) || !node.op.is_reproducible(first) {
        return None;
    }
    node.operands.iter().try_for_each(|&operand| work_out(graph, operand, known, depth - 1))?;
    let operands: Vec<&Tensor> = node.operands.iter().map(|operand| &known[operand]).collect();
    let tensor = apply(&node.op, &operands, &Sizes::default()).ok()?;
    known.insert(value, tensor);
    Some(())
}
