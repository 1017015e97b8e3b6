//! The calls of a word-for-word translation, which works around nothing.

use super::{Lowering, bounds::slices};
use crate::ir::{Mode, Op};
use crate::schedule::{Call, StepId};

impl Lowering<'_> {
    /// `None` for an op that has one spelling only.
    pub(super) fn lower_literally(&mut self) -> Option<StepId> {
        let graph = self.graph;
        let (node, ty) = (&graph[self.value], graph.ty(self.value).clone());
        let operands = &node.operands[..];
        let (call, operands) = match &node.op {
            Op::Unary(op) => return Some(self.unary(*op, self.compact(operands[0]))),
            Op::Binary(op) => {
                let [a, b] = [0, 1].map(|k| self.compact(operands[k]));
                return Some(self.binary(*op, a, b));
            }
            // The builder marks `zeros`, `full` and their like so. They are arrays, not literals.
            Op::Cast(to) if *to == graph.ty(operands[0]).dtype => {
                let is_full = matches!(graph[operands[0]].op, Op::Full { .. });
                return is_full.then(|| self.stored(operands[0]));
            }
            Op::Cast(to) => return Some(self.cast(self.compact(operands[0]), *to)),
            Op::SliceGrad { window, shape } => {
                let zero = self.scalar(0, ty.dtype);
                let zeros = self.push(Call::Full, &[zero], ty.clone());
                let call = Call::SliceUpdate { slices: slices(window, shape), mode: Mode::Set };
                (call, vec![zeros, self.compact(operands[0])])
            }
            Op::Update { window, mode } => {
                let call = Call::SliceUpdate { slices: slices(window, &ty.shape), mode: *mode };
                (call, vec![self.stored(operands[0]), self.compact(operands[1])])
            }
            // No kernel reaches into these, so it does not matter which call stands for them.
            Op::Gather { .. } | Op::Scatter { .. } | Op::Reduce { .. } | Op::Scan(_) => {
                (Call::Gather, self.wholes(operands))
            }
            Op::Input { .. } | Op::Full { .. } | Op::Constant(_) | Op::Size { .. } => return None,
            Op::Arange { .. } | Op::Where | Op::Broadcast(_) | Op::Reshape(_) => return None,
            Op::Transpose(_) | Op::Flip(_) | Op::Slice(_) | Op::Strided { .. } => return None,
            Op::TakeAlong { .. } | Op::Pad { .. } | Op::Concatenate { .. } => return None,
            Op::Roll { .. } | Op::Sort(_) | Op::Matmul | Op::Opaque { .. } => return None,
        };
        Some(self.push(call, &operands, ty))
    }
}
