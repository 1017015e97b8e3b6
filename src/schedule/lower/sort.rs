//! Sorts. On the CPU a part of one starts with a partition; on a GPU a partition is a whole sort.

use super::{Lowering, is_empty};
use crate::ir::{Binary, DType, Dim, Range, Sort, Value, Window};
use crate::mlx::Hazard;
use crate::schedule::{Call, Instead, StepId};

/// A shorter row is sorted in less time than the further calls take.
const SHORTEST_PARTITIONED: i64 = 32;

impl Lowering<'_> {
    pub(super) fn sort(&mut self, x: Value, sort: &Sort) -> StepId {
        let x = self.stored(x);
        let dtype = self.ty(x).dtype;
        if !dtype.is_half() || !self.meets(Hazard::HalfSortNan, dtype) || self.is_literal {
            return self.sorted(x, sort);
        }
        let wide = self.cast(x, DType::Float32);
        let wide = self.avoids(Hazard::HalfSortNan, wide);
        let result = self.sorted(wide, sort);
        if sort.positions { result } else { self.cast(result, dtype) }
    }

    fn sorted(&mut self, x: StepId, sort: &Sort) -> StepId {
        let (length, dtype) = (self.ty(x).shape[sort.axis].clone(), self.ty(x).dtype);
        let partitions = !self.target.includes_gpu()
            && length.typical() >= SHORTEST_PARTITIONED
            && sort.count.at_least(1).proved()
            && 2 * sort.count.typical() <= length.typical();
        // Where a row has ties, MLX's vjp of a partition is right only at the pivot.
        let may_reorder_ties =
            dtype.is_integer() || sort.count.is(1) || self.kernels.may_reorder_ties;
        match sort.positions {
            false if partitions && may_reorder_ties => self.part_of_sort(x, sort),
            // A `float64` has no wider key that could tell NaN from infinity.
            true if partitions && dtype != DType::Float64 => self.part_of_argsort(x, sort),
            positions => {
                let all = self.sort_call(x, sort.axis, None, positions);
                self.places(all, sort.axis, &sort.start, &sort.end())
            }
        }
    }

    fn part_of_sort(&mut self, mut x: StepId, sort: &Sort) -> StepId {
        let (axis, start, end) = (sort.axis, &sort.start, sort.end());
        if sort.count.is(1) {
            x = self.sort_call(x, axis, Some(start.clone()), false);
            return self.places(x, axis, start, &end);
        }
        if end != self.ty(x).shape[axis] {
            x = self.sort_call(x, axis, Some(&end - 1), false);
            x = self.places(x, axis, &Dim::ZERO, &end);
        }
        if !start.is(0) {
            x = self.sort_call(x, axis, Some(start.clone()), false);
            x = self.places(x, axis, start, &end);
        }
        self.sort_call(x, axis, None, false)
    }

    /// Sorts the elements from the nearer end of the order up to the wanted ones.
    fn part_of_argsort(&mut self, x: StepId, sort: &Sort) -> StepId {
        let (axis, start, end) = (sort.axis, &sort.start, sort.end());
        let (length, keys) = (self.ty(x).shape[axis].clone(), self.without_nan(x));
        let (pivot, from, to) = match end.typical() <= (&length - start).typical() {
            true => (&end - 1, Dim::ZERO, end.clone()),
            false => (start.clone(), start.clone(), length),
        };
        let chosen = self.sort_call(keys, axis, Some(pivot), true);
        let chosen = self.places(chosen, axis, &from, &to);
        let chosen = self.sort_call(chosen, axis, None, false);
        let keys = self.taken(keys, chosen, axis);
        let order = self.sort_call(keys, axis, None, true);
        let order = self.places(order, axis, &(start - &from), &(end - &from));
        self.taken(chosen, order, axis)
    }

    /// Keys in the order of `x`. `argpartition` settles ties by position, but not those of NaNs.
    fn without_nan(&mut self, x: StepId) -> StepId {
        if !self.ty(x).dtype.is_float() {
            return x;
        }
        let (is_nan, wide) = (self.binary(Binary::NotEqual, x, x), self.cast(x, DType::Float64));
        let [above, top] = [130, 131].map(|power| libm::ldexp(1.0, power));
        let (finite, top) =
            (self.with(wide, Binary::Minimum, above), self.scalar(top, DType::Float64));
        self.select(is_nan, top, finite)
    }

    fn sort_call(&mut self, x: StepId, axis: usize, pivot: Option<Dim>, positions: bool) -> StepId {
        let ty = self.ty(x);
        let ty = ty.with_dtype(if positions { DType::Uint32 } else { ty.dtype });
        let empty = is_empty(&ty.shape);
        let result = self.push(Call::Sort { axis, pivot, positions }, &[x], ty);
        self.unless(result, empty, Instead::Zeros, Hazard::EmptyOperand)
    }

    fn places(&mut self, x: StepId, axis: usize, from: &Dim, to: &Dim) -> StepId {
        let shape = self.ty(x).shape.clone();
        match Window::along(&shape, axis, Range::new(from, 1, to - from)) {
            window if window == Window::whole(&shape) => x,
            window => self.slice(x, &window),
        }
    }

    fn taken(&mut self, x: StepId, index: StepId, axis: usize) -> StepId {
        let ty = self.ty(index).with_dtype(self.ty(x).dtype);
        self.push(Call::TakeAlong { axis }, &[x, index], ty)
    }
}
