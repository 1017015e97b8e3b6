//! A scatter as a gather, which fuses with its users.
//!
//! Each place gets a slot: the number of the last index that names it, counted from 1, or else 0.
//! A set then reads the value in that slot. Values to be added are first summed in their slots.

use super::{cast, full, onto_base, widened};
use crate::error::Result;
use crate::ir::{Binary, DType, Dim, Graph, Mode, Op, Repeats, Type, Value};
use crate::kernel::{
    Dialect, byte_count, can_add_atomically, can_scatter, element_count, is_zeros, lengths,
};
use crate::schedule::Generator;

/// To save anything on a sum, a place must have this many elements for its slot,
const LEAST_WIDTH: i64 = 8;
/// and there must be this many places for each index.
const LEAST_SPARSITY: i64 = 4;

/// To clear and read a smaller result takes less time than the further launch.
fn least_bytes(dialect: Dialect) -> i64 {
    if dialect == Dialect::C { 1 << 20 } else { 32 << 20 }
}

pub(super) struct Slots {
    axis: usize,
    mode: Mode,
}

impl Slots {
    /// `must_be_stored` says that a user of the scatter would not take a gather into its kernel.
    pub fn of(
        graph: &Graph,
        value: Value,
        generator: Generator,
        must_be_stored: bool,
    ) -> Option<Slots> {
        let (node, ty, dialect) = (&graph[value], graph.ty(value), generator.dialect);
        let Op::Scatter { axis, mode, .. } = node.op else { return None };
        let (base, indices) = (node.operands[0], &node.operands[2..]);
        let count = element_count(graph.ty(indices[0]));
        let places: i64 = lengths(ty)[axis..axis + indices.len()].iter().product();
        if element_count(ty) == 0 || !(1..i32::MAX.into()).contains(&count) {
            return None;
        }
        let is_needed = generator.without_mlx && is_stranded(graph, value, dialect);
        let can_sum = element_count(ty) >= LEAST_WIDTH * places
            && places >= LEAST_SPARSITY * count
            && can_add_atomically(widened(ty.dtype), dialect)
            && (!generator.exact || node.op.is_reproducible(ty.dtype));
        let saves_zeros =
            is_zeros(graph, base) && !must_be_stored && byte_count(ty) >= least_bytes(dialect);
        let is_chosen = match mode {
            Mode::Set => is_needed,
            Mode::Inc => can_sum && (is_needed || saves_zeros),
        };
        is_chosen.then_some(Slots { axis, mode })
    }

    pub fn build(self, graph: &mut Graph, operands: &[Value]) -> Result<Value> {
        let (Slots { axis, mode }, ty) = (self, graph.ty(operands[0]).clone());
        let (base, values, indices) = (operands[0], operands[1], &operands[2..]);
        let (count, end) = (element_count(graph.ty(indices[0])), axis + indices.len());
        let listed = |count: i64| [&ty.shape[..axis], &[count.into()], &ty.shape[end..]].concat();
        let slots = slots(graph, &ty.shape[axis..end], indices)?;

        if mode == Mode::Inc {
            let values = cast(graph, values, widened(ty.dtype))?;
            let own = graph.push(Op::Gather { axis: 0 }, &[&[slots], indices].concat())?;
            let zeros = full(graph, 0, Type::new(widened(ty.dtype), listed(count + 1)))?;
            let add = Op::Scatter { axis, mode, repeats: Repeats::InOrder };
            let sums = graph.push(add, &[zeros, values, own])?;
            let total = graph.push(Op::Gather { axis }, &[sums, slots])?;
            return onto_base(graph, base, total);
        }
        let one = full(graph, 1, graph.ty(slots).clone())?;
        let positions = graph.push(Op::Binary(Binary::Subtract), &[slots, one])?;
        let values = graph.push(Op::Reshape(listed(count).into()), &[values])?;
        let picked = graph.push(Op::Gather { axis }, &[values, positions])?;
        let is_kept = graph.push(Op::Binary(Binary::Less), &[slots, one])?;
        let mut spread = vec![Dim::ONE; ty.rank()];
        spread[axis..end].clone_from_slice(&ty.shape[axis..end]);
        let is_kept = graph.push(Op::Reshape(spread.into()), &[is_kept])?;
        let is_kept = graph.push(Op::Broadcast(ty.shape), &[is_kept])?;
        graph.push(Op::Where, &[is_kept, base, picked])
    }
}

/// Whether no kernel can be this scatter, and MLX would do no better than a pass over all of it.
/// MLX makes a chain of updates in place.
pub(super) fn is_stranded(graph: &Graph, scatter: Value, dialect: Dialect) -> bool {
    let base = graph[scatter].operands[0];
    !can_scatter(graph, scatter, dialect)
        && !matches!(graph[base].op, Op::Scatter { .. } | Op::Update { .. })
}

fn slots(graph: &mut Graph, places: &[Dim], indices: &[Value]) -> Result<Value> {
    let (ty, dtype) = (graph.ty(indices[0]).clone(), DType::Int32);
    let (start, step, count) = (Dim::ONE, Dim::ONE, element_count(&ty).into());
    let numbers = graph.push(Op::Arange { start, step, count, dtype }, &[])?;
    let numbers = graph.push(Op::Reshape(ty.shape), &[numbers])?;
    let zeros = full(graph, 0, Type::new(dtype, places))?;
    let claim = Op::Scatter { axis: 0, mode: Mode::Set, repeats: Repeats::InOrder };
    graph.push(claim, &[&[zeros, numbers], indices].concat())
}
