//! Reductions and matrix products. A long sum is made in stages, so that no chain of additions is
//! long. Each stage adds whole rows, which the CPU does faster than it adds up one row.

use super::{Lowering, is_empty};
use crate::ir::{
    Axes, Binary, Cond, DType, Dim, Range, Reduction, Type, Value, Window, element_count,
};
use crate::mlx::Hazard;
use crate::mlx::limits::{LONGEST_PRODUCT, is_single_precision, longest_sum};
use crate::schedule::{Call, Instead, StepId};

/// The rows that one stage of a sum adds.
const ROWS: i64 = 64;

/// A named length is taken apart into its digits in this base.
const BASE: i64 = 256;

/// The terms in one block of a long matrix product.
const BLOCK: i64 = 1024;

/// The number from `most / 2` to `most` that divides the length, or else `most`.
fn divisor(length: i64, most: i64) -> i64 {
    (most / 2..=most).rev().find(|count| length % count == 0).unwrap_or(most)
}

/// The shape with these lengths in place of some.
fn replaced(shape: &[Dim], axes: std::ops::Range<usize>, lengths: &[Dim]) -> Vec<Dim> {
    [&shape[..axes.start], lengths, &shape[axes.end..]].concat()
}

impl Lowering<'_> {
    pub(super) fn reduce(&mut self, x: Value, kind: Reduction, axes: Axes, ty: &Type) -> StepId {
        let x = self.stored(x);
        let axes: Axes = axes.iter().filter(|&axis| !self.ty(x).shape[axis].is(1)).collect();
        if axes.is_empty() {
            return x;
        } else if kind.is_extreme() {
            return self.reduce_at_once(x, kind, axes);
        }
        let has_half_sum = ty.dtype.is_half() && self.target.has(Hazard::HalfSum);
        let is_sum = kind == Reduction::Sum;
        let widen = has_half_sum || (is_sum && ty.dtype.is_half() && self.is_long(x, axes));
        let x = if widen { self.cast(x, DType::Float32) } else { x };
        let result = if is_sum { self.sum(x, axes) } else { self.reduce_at_once(x, kind, axes) };
        let result = self.cast(result, ty.dtype);
        if has_half_sum { self.avoids(Hazard::HalfSum, result) } else { result }
    }

    fn reduce_at_once(&mut self, x: StepId, kind: Reduction, axes: Axes) -> StepId {
        let source = self.ty(x).clone();
        let ty = axes.iter().fold(source.clone(), |ty, axis| ty.with_length(axis, Dim::ONE));
        let result = self.push(Call::Reduce { kind, axes }, &[x], ty.clone());
        let is_sum = kind == Reduction::Sum;
        let sums_nothing = Cond::any(axes.iter().map(|axis| source.shape[axis].equals(0)));
        let may_stray = source.rank() > 1 && !sums_nothing.refuted();
        if is_sum && may_stray && self.meets(Hazard::EmptySum, ty.dtype) {
            self.unless(result, is_empty(&source.shape), Instead::Zeros, Hazard::EmptySum)
        } else if kind.is_extreme() || self.target.includes_gpu() {
            let hazard =
                if kind.is_extreme() { Hazard::EmptyExtreme } else { Hazard::EmptyOperand };
            self.unless(result, is_empty(&ty.shape), Instead::Zeros, hazard)
        } else {
            result
        }
    }

    /// Whether the target may sum these axes too coarsely.
    fn is_long(&self, x: StepId, axes: Axes) -> bool {
        let ty = self.ty(x);
        let lengths: Vec<Dim> = axes.iter().map(|axis| ty.shape[axis].clone()).collect();
        let is_short = |longest| element_count(&lengths).at_most(longest).proved();
        self.meets(Hazard::LongSum, ty.dtype) && !longest_sum(ty.dtype).is_none_or(is_short)
    }

    /// Keeps the axes, with length 1.
    fn sum(&mut self, mut x: StepId, axes: Axes) -> StepId {
        if !self.is_long(x, axes) {
            return self.reduce_at_once(x, Reduction::Sum, axes);
        }
        // The stages are fast only along the order of memory.
        if let Call::Transpose(order) = self.steps[x].call.clone() {
            let source = self.steps[x].operands[0];
            let sum = self.sum(source, axes.iter().map(|axis| order[axis]).collect());
            return self.transpose(sum, &order);
        }
        let rank = self.ty(x).rank();
        for first in axes.iter().filter(|&axis| axis == 0 || !axes.contains(axis - 1)) {
            let end = (first..rank).find(|&axis| !axes.contains(axis)).unwrap_or(rank);
            let shape = self.ty(x).shape.clone();
            let merged = replaced(&shape, first..end, &[element_count(&shape[first..end])]);
            x = self.reshape(x, &merged);
            x = self.sum_along(x, first);
            x = self.avoids(Hazard::LongSum, x);
            x = self.reshape(x, &replaced(&shape, first..end, &vec![Dim::ONE; end - first]));
        }
        x
    }

    fn sum_along(&mut self, mut x: StepId, axis: usize) -> StepId {
        let axes = Axes::one(axis);
        while let Some(longest) = longest_sum(self.ty(x).dtype).filter(|_| self.is_long(x, axes)) {
            match self.ty(x).shape[axis].known() {
                Some(length) => x = self.folded(x, axis, length),
                None => return self.sum_by_digits(x, axis, longest),
            }
        }
        self.reduce_at_once(x, Reduction::Sum, axes)
    }

    /// Cuts the axis into equal rows and adds them. What is left over goes after their sum.
    fn folded(&mut self, x: StepId, axis: usize, length: i64) -> StepId {
        let (ty, rows) = (self.ty(x).clone(), divisor(length, length.isqrt().min(ROWS)));
        let (table, rest) = self.in_rows(x, axis, &rows.into(), &(length / rows).into());
        let sum = self.add_rows(table, axis);
        let sum = self.reshape(sum, &ty.with_length(axis, Dim::from(length / rows)).shape);
        let Some(rest) = rest else { return sum };
        let joined = ty.with_length(axis, Dim::from(length / rows + length % rows));
        self.push(Call::Concatenate { axis }, &[sum, rest], joined)
    }

    /// Sums the short end of the axis at once, the part before it in two stages, and the start in
    /// three. A part without elements is left out, so a short axis costs one call.
    fn sum_by_digits(&mut self, x: StepId, axis: usize, longest: i64) -> StepId {
        let shape = self.ty(x).shape.clone();
        let whole_units = |unit: i64| shape[axis].floor_div(unit) * unit;
        let part = |this: &mut Self, start: &Dim, stop: &Dim| {
            this.slice(x, &Window::along(&shape, axis, Range::new(start, 1, stop - start)))
        };
        let mut stop = whole_units(longest);
        let end = part(self, &stop, &shape[axis]);
        let mut total = self.reduce_at_once(end, Reduction::Sum, Axes::one(axis));
        let result = self.ty(total).shape.clone();
        for (digits, start) in [(1, whole_units(BASE * BASE)), (2, Dim::ZERO)] {
            let count = (&stop - &start).floor_div(BASE.pow(digits));
            if count.equals(0).proved() {
                continue;
            }
            let mut lengths = vec![Dim::from(BASE); digits as usize];
            lengths.push(count.clone());
            let mut sum = part(self, &start, &stop);
            sum = self.reshape(sum, &replaced(&shape, axis..axis + 1, &lengths));
            let last = axis + digits as usize;
            sum = (axis..last).fold(sum, |sum, stage| self.add_rows(sum, stage));
            sum = self.reduce_at_once(sum, Reduction::Sum, Axes::one(last));
            sum = self.reshape(sum, &result);
            total = self.binary(Binary::Add, total, sum);
            let adds_nothing = count.equals(0) | is_empty(&result);
            total = self.unless(total, adds_nothing, Instead::FirstOperand, Hazard::LongSum);
            stop = start;
        }
        total
    }

    /// A stage before the last. That one is left out where there are no elements, and this with it.
    fn add_rows(&mut self, x: StepId, axis: usize) -> StepId {
        let call = Call::Reduce { kind: Reduction::Sum, axes: Axes::one(axis) };
        self.push(call, &[x], self.ty(x).with_length(axis, Dim::ONE))
    }

    /// The start of the axis as two axes, and the rest of it unless there is none.
    fn in_rows(
        &mut self,
        x: StepId,
        axis: usize,
        rows: &Dim,
        width: &Dim,
    ) -> (StepId, Option<StepId>) {
        let shape = self.ty(x).shape.clone();
        let (used, left) = (rows * width, &shape[axis] - rows * width);
        let start = self.slice(x, &Window::along(&shape, axis, Range::new(0, 1, &used)));
        let table = replaced(&shape, axis..axis + 1, &[rows.clone(), width.clone()]);
        let rest = Window::along(&shape, axis, Range::new(used, 1, &left));
        (self.reshape(start, &table), (!left.is(0)).then(|| self.slice(x, &rest)))
    }

    pub(super) fn lower_matmul(&mut self, left: StepId, right: StepId) -> StepId {
        let (a, b) = (self.ty(left).clone(), self.ty(right).clone());
        let (rows, inner) = (&a.shape[a.rank() - 2], &a.shape[a.rank() - 1]);
        let columns = &b.shape[b.rank() - 1];
        if self.is_literal || !is_single_precision(a.dtype) || !self.target.has(Hazard::LongSum) {
            return self.matmul(left, right);
        }
        match inner.known() {
            Some(length) if length > LONGEST_PRODUCT => {
                // The blocks' products take no more room than the larger operand.
                let width = BLOCK.max(rows.typical().min(columns.typical())).min(LONGEST_PRODUCT);
                self.matmul_in_blocks(left, right, length, divisor(length, width))
            }
            None if rows.is(1) && columns.is(1) => {
                let row = replaced(&b.shape, b.rank() - 2..b.rank(), &[Dim::ONE, inner.clone()]);
                let row = self.reshape(right, &row);
                let terms = self.binary(Binary::Multiply, left, row);
                self.sum(terms, Axes::one(a.rank() - 1))
            }
            Some(_) | None => self.matmul(left, right),
        }
    }

    fn matmul_in_blocks(&mut self, left: StepId, right: StepId, length: i64, width: i64) -> StepId {
        let (count, width) = (Dim::from(length / width), Dim::from(width));
        let (shape, axis) = (self.ty(left).shape.clone(), self.ty(right).rank() - 2);
        // Where the right operand is one matrix, the batch joins the rows.
        let rows = axis..shape.len() - 1;
        let flat = replaced(&shape, rows.clone(), &[element_count(&shape[rows])]);
        let flat = self.reshape(left, &flat);
        let (left_blocks, left_rest) = self.in_rows(flat, axis + 1, &count, &width);
        let order: Vec<usize> = (0..axis).chain([axis + 1, axis, axis + 2]).collect();
        let left_blocks = self.transpose(left_blocks, &order);
        let (right_blocks, right_rest) = self.in_rows(right, axis, &count, &width);
        let products = self.matmul(left_blocks, right_blocks);
        let mut total = self.sum(products, Axes::one(axis));
        if let Some((left, right)) = left_rest.zip(right_rest) {
            let rest = self.matmul(left, right);
            total = self.reshape(total, &self.ty(rest).shape.clone());
            total = self.binary(Binary::Add, total, rest);
        }
        let total = self.avoids(Hazard::LongSum, total);
        self.reshape(total, &self.graph.ty(self.value).shape)
    }

    fn matmul(&mut self, left: StepId, right: StepId) -> StepId {
        let (a, b) = (self.ty(left), self.ty(right));
        let ty = a.with_length(a.rank() - 1, b.shape[b.rank() - 1].clone());
        self.push(Call::Matmul, &[left, right], ty)
    }
}
