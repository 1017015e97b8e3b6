//! What MLX does with each kind of call.

use super::{Call, Instead, Step, StepId};
use crate::ir::{Dim, Mode, Op, same_shape};

/// Calls that MLX treats alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    /// An array that no op makes.
    Data,
    /// `mx.compile` fuses these.
    Elementwise,
    /// A view that `mx.compile` fuses through.
    Broadcast,
    /// Keeps its operand's memory where it can.
    View,
    /// `mx.contiguous`.
    Copy,
    /// Reads through index arrays.
    Gather,
    /// Writes into its first operand.
    Update,
    /// Any other call with kernels of its own.
    Library,
    /// A generated kernel, which reads any layout rightly.
    Generated,
    /// May be any calls at all.
    Opaque,
}

impl Call {
    pub fn class(&self) -> Class {
        use Call::*;
        match self {
            Input(_) | Scalar(_) | Size(_) | Constant(_) => Class::Data,
            Unary(_) | Binary(_) | Where | AsType => Class::Elementwise,
            Broadcast => Class::Broadcast,
            Reshape | Squeeze(_) | ExpandDims(_) | Transpose(_) | Slice(_) | Strided { .. } => {
                Class::View
            }
            Depends | EndBatch => Class::View,
            Contiguous { .. } => Class::Copy,
            Take { .. } | Gather | TakeAlong { .. } => Class::Gather,
            SliceUpdate { .. } | Scatter(_) => Class::Update,
            Full | Arange { .. } | Pad(_) | Concatenate { .. } | Roll { .. } => Class::Library,
            Reduce { .. } | Scan(_) | Sort { .. } | Matmul => Class::Library,
            Generated { .. } => Class::Generated,
            Opaque { .. } => Class::Opaque,
        }
    }

    /// The op whose price is that of the call's arithmetic, if it does any for each element.
    pub(super) fn arithmetic(&self) -> Option<Op> {
        use Call::*;
        match self {
            Unary(op) => Some(Op::Unary(*op)),
            Binary(op) => Some(Op::Binary(*op)),
            Where | AsType | Broadcast | Contiguous { .. } | Depends | EndBatch => None,
            Input(_) | Scalar(_) | Size(_) | Constant(_) | Full | Arange { .. } => None,
            Reshape | Squeeze(_) | ExpandDims(_) | Transpose(_) | Slice(_) | Strided { .. } => None,
            Take { .. } | Gather | TakeAlong { .. } | SliceUpdate { .. } | Scatter(_) => None,
            Pad(_) | Concatenate { .. } | Roll { .. } => None,
            Reduce { .. } | Scan(_) | Matmul | Opaque { .. } | Generated { .. } => None,
            Sort { .. } => None,
        }
    }
}

impl Step {
    pub fn is_elementwise(&self) -> bool {
        self.call.class() == Class::Elementwise
    }

    /// Whether this is `.at[slices].add`, which is a plain addition if the slices take everything.
    pub fn is_window_inc(&self) -> bool {
        matches!(self.call, Call::SliceUpdate { mode: Mode::Inc, .. })
    }

    /// Whether the dtype of the result does not tell that of the operands.
    pub fn converts(&self) -> bool {
        matches!(self.call, Call::Binary(op) if op.is_comparison()) || self.call == Call::AsType
    }

    /// The operand that MLX returns, without adding an op, for some sizes.
    pub fn may_return(&self, steps: &[Step]) -> Option<StepId> {
        let first = *self.operands.first()?;
        let same = |shape: &[Dim]| !same_shape(shape, &steps[first].ty.shape).refuted();
        let forward = |step: &Dim| !step.below(0).proved();
        let skipped = match &self.call {
            Call::Slice(slices) => slices.iter().all(|s| forward(&s.step)) && same(&self.ty.shape),
            Call::Reshape | Call::Reduce { .. } => same(&self.ty.shape),
            Call::Roll { axis, .. } => !self.ty.shape[*axis].at_least(1).proved(),
            Call::SliceUpdate { slices, .. } => {
                let may_cover = slices.iter().zip(self.ty.shape.iter()).all(|(slice, length)| {
                    let [start, stop, step] = slice.explicit(length);
                    let covers = start.equals(0) & stop.at_least(length) & step.equals(1);
                    forward(&step) && !(covers | length.at_most(1)).refuted()
                });
                if may_cover {
                    return Some(self.operands[1]);
                }
                false
            }
            Call::Input(_) | Call::Scalar(_) | Call::Size(_) | Call::Constant(_) => false,
            Call::Full | Call::Arange { .. } | Call::Contiguous { .. } | Call::Broadcast => false,
            Call::Unary(_) | Call::Binary(_) | Call::Where | Call::AsType => false,
            Call::Depends | Call::EndBatch => false,
            Call::Squeeze(_) | Call::ExpandDims(_) | Call::Transpose(_) | Call::Strided { .. } => {
                false
            }
            Call::Take { .. } | Call::Gather | Call::TakeAlong { .. } | Call::Scatter(_) => false,
            Call::Pad(_) | Call::Concatenate { .. } | Call::Scan(_) | Call::Matmul => false,
            Call::Sort { .. } | Call::Generated { .. } | Call::Opaque { .. } => false,
        };
        (skipped || self.may_be_first_operand()).then_some(first)
    }

    fn may_be_first_operand(&self) -> bool {
        self.bypass.as_ref().is_some_and(|bypass| bypass.result == Instead::FirstOperand)
    }

    /// As `may_return`, but counts both operands of an update that may write all or nothing.
    pub fn may_be(&self, operand: StepId, steps: &[Step]) -> bool {
        (self.may_be_first_operand() && operand == self.operands[0])
            || self.may_return(steps) == Some(operand)
    }
}
