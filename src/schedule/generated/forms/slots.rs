//! A scatter as a gather, which fuses with its users.
//!
//! Each place gets a slot: the number of the last index that names it, counted from 1, or else 0.
//! A set then reads the value in that slot. Values to be added are first summed in their slots.

use super::{can_sum_apart, cast, full, onto_base, widened};
use crate::error::Result;
use crate::ir::{Binary, DType, Dim, Graph, Mode, Op, Repeats, Type, Value};
use crate::kernel::{Dialect, byte_count, can_scatter, element_count, is_zeros, lengths, width};
use crate::schedule::Generator;

/// A slot is worth its lookup if its place has this many adjacent elements.
const LEAST_WIDTH: i64 = 8;

/// A scatter is sparse if it has this many places for each index.
const LEAST_SPARSITY: i64 = 4;

/// To clear and read fewer bytes takes less time than a further launch.
fn least_bytes(dialect: Dialect) -> i64 {
    if dialect == Dialect::C { 1 << 20 } else { 32 << 20 }
}

/// How a scatter's indices cover its result.
struct Cover {
    is_wide: bool,
    is_sparse: bool,
}

impl Cover {
    /// `None` unless it is a scatter of something, whose indices an `int32` can number.
    fn of(graph: &Graph, value: Value) -> Option<Cover> {
        let node = &graph[value];
        let Op::Scatter { axis, .. } = node.op else { return None };
        let end = axis + node.operands.len() - 2;
        let places: i64 = lengths(graph.ty(value))[axis..end].iter().product();
        let [values, count] = [1, 2].map(|k| element_count(graph.ty(node.operands[k])));
        let cover = Cover {
            is_wide: width(graph, value) >= LEAST_WIDTH,
            is_sparse: places >= LEAST_SPARSITY * count,
        };
        (values > 0 && places > 0 && count < i32::MAX.into()).then_some(cover)
    }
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
        let Cover { is_wide, is_sparse } = Cover::of(graph, value)?;
        let is_needed = is_stranded(graph, value, generator);
        let saves_zeros = is_zeros(graph, node.operands[0])
            && !must_be_stored
            && byte_count(ty) >= least_bytes(dialect);
        let is_chosen = match mode {
            Mode::Set => is_needed,
            Mode::Inc => {
                is_wide
                    && is_sparse
                    && (is_needed || saves_zeros)
                    && can_sum_apart(graph, value, generator)
            }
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

/// Whether this scatter alone would send a host to MLX, and a pass over its result is the better
/// choice. MLX is faster on a chain of updates, and on a few single elements of a large array.
pub(super) fn is_stranded(graph: &Graph, scatter: Value, generator: Generator) -> bool {
    let (base, dialect) = (graph[scatter].operands[0], generator.dialect);
    let is_small = byte_count(&graph.ty(scatter).with_dtype(DType::Int32)) < least_bytes(dialect);
    generator.without_mlx
        && !can_scatter(graph, scatter, dialect)
        && !matches!(graph[base].op, Op::Scatter { .. } | Op::Update { .. })
        && Cover::of(graph, scatter).is_some_and(|x| x.is_wide || !x.is_sparse || is_small)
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
