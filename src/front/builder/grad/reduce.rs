//! Gradients that sum. In each, `g` is the cotangent of the op's result.

use crate::error::Result;
use crate::front::builder::Builder;
use crate::ir::{Axes, Binary, DType, Dim, Op, Value, element_count};

impl Builder {
    /// The adjoint of a broadcast from this shape, perhaps with further axes of length 1.
    pub(super) fn unbroadcast(&mut self, g: Value, from: &[Dim]) -> Result<Value> {
        let (mut shape, mut repeated) = (Vec::new(), Vec::new());
        for (from, to) in from.iter().zip(self.ty(g).shape.iter()) {
            if from == to || from.equals(1).refuted() || from.equals(to).proved() {
                shape.push(to.clone());
            } else if from.is(1) {
                repeated.push(shape.len());
                shape.push(to.clone());
            } else {
                // The axis repeats in some calls only: `to // from` times, which may be once.
                repeated.push(shape.len());
                shape.extend([to.floor_div(from), from.clone()]);
            }
        }
        if repeated.is_empty() {
            return Ok(g);
        }
        let g = self.reshaped(g, &shape)?;
        self.summed(g, repeated.into_iter().collect())
    }

    /// The cotangent of `x`, of which `y` is the greatest or the least element along the axes.
    pub(super) fn share_among_ties(
        &mut self,
        g: Value,
        x: Value,
        y: Value,
        axes: Axes,
    ) -> Result<Value> {
        let ties = self.binary(Binary::Equal, x, y)?;
        let count = self.summed(ties, axes)?;
        // In `float16` a count above 65504 would be infinite.
        let dtype = self.ty(g).dtype;
        let wide = self.cast(g, dtype.promote(DType::Float32))?;
        let share = self.binary(Binary::Divide, wide, count)?;
        let share = self.cast(share, dtype)?;
        // Nothing ties with a NaN, and then this shows it, as MLX's gradient does.
        let rest = self.binary(Binary::Divide, 0, count)?;
        let rest = self.cast(rest, dtype)?;
        self.select(ties, share, rest)
    }

    pub(super) fn pull_back_matmul(
        &mut self,
        operands: &[Value],
        position: usize,
        mut g: Value,
    ) -> Result<Value> {
        let (mut left, right) = (operands[0], operands[1]);
        let (a, b) = if position == 0 {
            (g, self.swap_last_axes(right)?)
        } else {
            if self.ty(right).rank() == 2 {
                // One product over all rows also sums over the batch.
                (left, g) = (self.as_matrix(left)?, self.as_matrix(g)?);
            }
            (self.swap_last_axes(left)?, g)
        };
        let last = self.ty(operands[position]).rank() - 1;
        let op = &self.graph[operands[position]].op;
        let is_swapped = matches!(op, Op::Transpose(order) if order[last - 1] == last);
        if !is_swapped || self.ty(a).rank() != self.ty(b).rank() {
            return self.push(Op::Matmul, &[a, b]);
        }
        // With `x @ w.T`, the gradient is then laid out as `w` is, and an update reads both in order.
        let swapped = [self.swap_last_axes(b)?, self.swap_last_axes(a)?];
        let product = self.push(Op::Matmul, &swapped)?;
        self.swap_last_axes(product)
    }

    fn swap_last_axes(&mut self, x: Value) -> Result<Value> {
        let rank = self.ty(x).rank();
        let order: Vec<usize> = (0..rank - 2).chain([rank - 1, rank - 2]).collect();
        self.transposed(x, &order)
    }

    fn as_matrix(&mut self, x: Value) -> Result<Value> {
        let shape = self.ty(x).shape.clone();
        let (rows, columns) = shape.split_at(shape.len() - 1);
        self.reshaped(x, &[element_count(rows), columns[0].clone()])
    }
}
