//! Which ops misread an operand with a negative stride.

use super::{Hazard, Target};
use crate::ir::{Op, Type};

const KERNEL: &[Hazard] = &[Hazard::FusedFlip];
const SORT: &[Hazard] = &[Hazard::SortFlippedRows];
const REDUCTION: &[Hazard] = &[Hazard::ColumnSumFlipped, Hazard::RowSumFlipped];
const BATCH: &[Hazard] = &[Hazard::MatmulFlippedBatch];

/// Why an operand must not have a negative stride.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Misread {
    pub hazard: Hazard,
    /// Whether to guard against the strides of arguments and opaque results, which are not known.
    pub distrusts_unknown: bool,
}

impl Target {
    /// Whether any op misreads a negative stride.
    pub(crate) fn misreads_flips(&self) -> bool {
        [KERNEL, SORT, REDUCTION, BATCH].into_iter().any(|hazards| self.first_of(hazards).is_some())
    }

    /// What a fused elementwise kernel would meet on a reversed operand.
    pub(crate) fn misread_in_kernel(&self) -> Option<Misread> {
        self.first_of(KERNEL)
    }

    /// What the op would meet on a reversed operand. An elementwise op counts as fused.
    pub(crate) fn misread(&self, op: &Op, operands: &[&Type]) -> Option<Misread> {
        use Op::*;
        match op {
            Unary(_) | Binary(_) | Where | Cast(_) => self.first_of(KERNEL),
            Update { .. } | Scatter { .. } | SliceGrad { .. } => self.first_of(KERNEL),
            Reduce { .. } => self.first_of(REDUCTION).filter(|_| operands[0].rank() > 1),
            Matmul => {
                // MLX folds the batch into the rows when the right operand is one matrix.
                let mut batch = operands[1].shape.iter().rev().skip(2);
                self.first_of(BATCH).filter(|_| batch.any(|length| !length.at_most(1).proved()))
            }
            Sort(_) => self.first_of(KERNEL).or(self.first_of(SORT)),
            Opaque { call, .. } => self.first_of(KERNEL).or(self.first_of(SORT)).or_else(|| {
                let has_batch = operands.iter().any(|operand| operand.rank() > 2);
                let misread =
                    self.first_of(REDUCTION).or(self.first_of(BATCH).filter(|_| has_batch))?;
                // The layouts that a host's functions hand each other, as in attention, must not be copied.
                Some(Misread { distrusts_unknown: !call.is_of_host(), ..misread })
            }),
            Input { .. } | Full { .. } | Constant(_) | Size { .. } | Arange { .. } => None,
            Broadcast(_) | Reshape(_) | Transpose(_) | Flip(_) | Slice(_) | Strided { .. } => None,
            Gather { .. } | TakeAlong { .. } | Pad { .. } | Concatenate { .. } => None,
            Roll { .. } | Scan(_) => None,
        }
    }

    fn first_of(&self, hazards: &[Hazard]) -> Option<Misread> {
        let hazard = hazards.iter().copied().find(|&hazard| self.has(hazard))?;
        Some(Misread { hazard, distrusts_unknown: true })
    }
}
