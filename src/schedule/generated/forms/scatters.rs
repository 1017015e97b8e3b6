//! A kernel cannot write into an operand, so it adds into zeros, and the base is added afterwards.

use super::{cast, onto_base, widened};
use crate::error::Result;
use crate::ir::{Graph, Mode, Op, Scalar, Value};
use crate::kernel::{can_add_atomically, element_count, is_zeros};
use crate::schedule::Generator;

/// A scatter that is worth taking apart from its base.
pub(super) struct Apart(Op);

impl Apart {
    pub fn of(graph: &Graph, value: Value, generator: Generator) -> Option<Apart> {
        let (node, ty) = (&graph[value], graph.ty(value));
        let Op::Scatter { mode: Mode::Inc, .. } = node.op else { return None };
        let is_ready = is_zeros(graph, node.operands[0]) && !ty.dtype.is_half();
        // Fewer elements are better added in place, by MLX.
        let is_dense = 2 * element_count(graph.ty(node.operands[1])) > element_count(ty);
        let can_fuse = can_add_atomically(widened(ty.dtype), generator.dialect)
            && (!generator.exact || node.op.is_reproducible(ty.dtype));
        (!is_ready && is_dense && can_fuse).then(|| Apart(node.op.clone()))
    }

    pub fn build(self, graph: &mut Graph, operands: &[Value]) -> Result<Value> {
        let (base, dtype) = (operands[0], graph.ty(operands[0]).dtype);
        let (ty, mut operands) = (graph.ty(base).with_dtype(widened(dtype)), operands.to_vec());
        operands[1] = cast(graph, operands[1], ty.dtype)?;
        operands[0] = graph.push(Op::Full { value: Scalar::from(0).cast(ty.dtype), ty }, &[])?;
        let total = graph.push(self.0, &operands)?;
        onto_base(graph, base, total)
    }
}
