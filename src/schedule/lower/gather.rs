//! Reads through index arrays.

use super::{Lowering, is_empty};
use crate::ir::{Dim, Type};
use crate::mlx::Hazard;
use crate::schedule::{Call, Instead, StepId};

impl Lowering<'_> {
    /// `source[:, ..., :, i, j, ...]`, with the first index at `axis`.
    pub(super) fn gather(&mut self, source: StepId, indices: &[StepId], axis: usize) -> StepId {
        let (from, index) = (self.ty(source).clone(), self.ty(indices[0]).shape.clone());
        let end = axis + indices.len();
        let (before, after) = (&from.shape[..axis], &from.shape[end..]);
        if let [only] = *indices {
            let source = self.gatherable(source, axis, end);
            let ty = Type::new(from.dtype, before.iter().chain(index.iter()).chain(after));
            let taken = self.push(Call::Take { axis }, &[source, only], ty);
            let refused = from.shape[axis].equals(0) & is_empty(&[before, after].concat());
            return self.unless(taken, refused, Instead::Zeros, Hazard::EmptyOperand);
        }
        // Both transposes are views. MLX's own way makes an index array of each leading axis.
        let swapped = |first: usize, second: usize, rank: usize| -> Vec<usize> {
            (first..first + second).chain(0..first).chain(first + second..rank).collect()
        };
        let source = self.transpose(source, &swapped(axis, indices.len(), from.rank()));
        let source = self.gatherable(source, 0, indices.len());
        let ty = Type::new(from.dtype, index.iter().chain(before).chain(after));
        let order = swapped(index.len(), axis, ty.rank());
        let gathered = self.push(Call::Gather, &[&[source], indices].concat(), ty);
        self.transpose(gathered, &order)
    }

    /// The source of a gather along the axes `first..end`, in a layout that MLX reads rightly.
    fn gatherable(&mut self, source: StepId, first: usize, end: usize) -> StepId {
        let ty = self.ty(source).clone();
        let may_be_long = |length: &&Dim| !length.at_most(1).proved();
        let long_before = ty.shape[..first].iter().filter(may_be_long).count();
        let long_after = ty.shape[end..].iter().filter(may_be_long).count();
        let may_vanish = ty.shape[first..end].iter().all(|length| !length.at_least(2).proved());
        let may_trail = ty.shape[end..].iter().all(|length| !length.at_least(2).proved());
        let exposed =
            (may_trail && long_before > 1) || (may_vanish && long_before + long_after > 1);
        let row_major = matches!(
            self.steps[source].call,
            Call::Constant(_) | Call::Pad(_) | Call::Concatenate { .. } | Call::Matmul
        );
        if !exposed || row_major || !self.meets(Hazard::TakeOfTranspose, ty.dtype) {
            return source;
        }
        let copy = self.push(Call::Contiguous { allow_col_major: false }, &[source], ty);
        self.avoids(Hazard::TakeOfTranspose, copy)
    }
}
