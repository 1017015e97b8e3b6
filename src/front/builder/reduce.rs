//! Reductions and matrix products.

use super::Builder;
use super::elementwise::at_least_float;
use super::shape::axis_set;
use crate::error::{Result, ensure};
use crate::ir::{Axes, Binary, DType, Dim, Op, Reduction, Value, show_shape};

impl Builder {
    /// The sum over these axes, or all. As in MLX, `bool` and narrow integers widen to 32 bits.
    pub fn sum(&mut self, x: Value, axes: Option<&[i64]>, keepdims: bool) -> Result<Value> {
        self.reduce(Reduction::Sum, x, axes, keepdims)
    }

    /// The product over these axes, or all. It widens as a sum does.
    pub fn prod(&mut self, x: Value, axes: Option<&[i64]>, keepdims: bool) -> Result<Value> {
        self.reduce(Reduction::Prod, x, axes, keepdims)
    }

    /// Whether some element along these axes, or all, is not zero.
    pub fn any(&mut self, x: Value, axes: Option<&[i64]>, keepdims: bool) -> Result<Value> {
        self.reduce_truths(Reduction::Max, x, axes, keepdims)
    }

    /// Whether no element along these axes, or all, is zero.
    pub fn all(&mut self, x: Value, axes: Option<&[i64]>, keepdims: bool) -> Result<Value> {
        self.reduce_truths(Reduction::Min, x, axes, keepdims)
    }

    /// The greatest element along these axes, or all. None of them may be empty.
    pub fn max(&mut self, x: Value, axes: Option<&[i64]>, keepdims: bool) -> Result<Value> {
        self.reduce(Reduction::Max, x, axes, keepdims)
    }

    /// The least element along these axes, or all. None of them may be empty.
    pub fn min(&mut self, x: Value, axes: Option<&[i64]>, keepdims: bool) -> Result<Value> {
        self.reduce(Reduction::Min, x, axes, keepdims)
    }

    /// The mean over these axes, or all. It is computed in at least `float32`.
    pub fn mean(&mut self, x: Value, axes: Option<&[i64]>, keepdims: bool) -> Result<Value> {
        self.op(|b| {
            let ty = b.type_of(x)?;
            let reduced = axis_set(axes, ty.rank())?;
            let count = reduced.iter().fold(Dim::ONE, |count, axis| count * &ty.shape[axis]);
            let wide = b.cast(x, ty.dtype.promote(DType::Float32))?;
            let total = b.sum(wide, axes, keepdims)?;
            let mean = b.binary(Binary::Divide, total, count)?;
            b.cast(mean, at_least_float(ty.dtype))
        })
    }

    fn reduce(
        &mut self,
        kind: Reduction,
        x: Value,
        axes: Option<&[i64]>,
        keepdims: bool,
    ) -> Result<Value> {
        self.op(|b| {
            let ty = b.type_of(x)?;
            let axes = axis_set(axes, ty.rank())?;
            let reduced = if kind == Reduction::Sum {
                b.summed(x, axes)?
            } else if kind == Reduction::Prod {
                let x = b.accumulable(x)?;
                let x = b.never_empty(kind, x, axes)?;
                b.push(Op::Reduce { kind, axes }, &[x])?
            } else {
                for axis in axes.iter() {
                    b.need(ty.shape[axis].at_least(1), || {
                        format!("`{}` needs axis {axis} of {ty} not to be empty", kind.name())
                    })?;
                }
                b.push(Op::Reduce { kind, axes }, &[x])?
            };
            if keepdims { Ok(reduced) } else { b.without_axes(reduced, axes) }
        })
    }

    fn reduce_truths(
        &mut self,
        kind: Reduction,
        x: Value,
        axes: Option<&[i64]>,
        keepdims: bool,
    ) -> Result<Value> {
        self.op(|b| {
            let truths = b.cast(x, DType::Bool)?;
            let truths = b.never_empty(kind, truths, axis_set(axes, b.ty(x).rank())?)?;
            b.reduce(kind, truths, axes, keepdims)
        })
    }

    /// `x`, with the reduction's identity added along those of the axes that may be empty.
    fn never_empty(&mut self, kind: Reduction, x: Value, axes: Axes) -> Result<Value> {
        let ty = self.ty(x).clone();
        let may_be_empty = |axis| axes.contains(axis) && !ty.shape[axis].at_least(1).proved();
        if !axes.iter().any(may_be_empty) {
            return Ok(x);
        }
        let width = |axis| (Dim::ZERO, Dim::from(i64::from(may_be_empty(axis))));
        let widths = (0..ty.rank()).map(width).collect();
        self.push(Op::Pad { widths, value: kind.identity(ty.dtype) }, &[x])
    }

    /// `x` in the dtype of its sum and its product.
    fn accumulable(&mut self, x: Value) -> Result<Value> {
        let dtype = match self.ty(x).dtype {
            DType::Bool | DType::Int8 | DType::Int16 => DType::Int32,
            DType::Uint8 | DType::Uint16 => DType::Uint32,
            dtype => dtype,
        };
        self.cast(x, dtype)
    }

    /// The sum, with its axes kept.
    pub(super) fn summed(&mut self, x: Value, axes: Axes) -> Result<Value> {
        let x = self.accumulable(x)?;
        self.push(Op::Reduce { kind: Reduction::Sum, axes }, &[x])
    }

    /// The matrix product, with NumPy's rules for vectors and for batch axes.
    pub fn matmul(&mut self, left: Value, right: Value) -> Result<Value> {
        self.op(|b| {
            let (left_ty, right_ty) = (b.type_of(left)?, b.type_of(right)?);
            let misfit = || {
                let (left, right) = (show_shape(&left_ty.shape), show_shape(&right_ty.shape));
                format!("`matmul` cannot multiply shapes {left} and {right}")
            };
            ensure!(left_ty.rank() > 0 && right_ty.rank() > 0, "{}", misfit());
            let (left_batch, rows, inner) = match &left_ty.shape[..] {
                [batch @ .., rows, inner] => (batch, Some(rows), inner),
                vector => (&[][..], None, &vector[0]),
            };
            let (right_batch, right_inner, columns) = match &right_ty.shape[..] {
                [batch @ .., inner, columns] => (batch, inner, Some(columns)),
                vector => (&[][..], &vector[0], None),
            };
            b.need(inner.equals(right_inner), misfit)?;
            let batch = b.common_shape(left_batch, right_batch)?;

            let dtype = left_ty.dtype.promote(right_ty.dtype);
            let mut matrices = |x, own: &[Dim], batch: &[Dim], matrix: [&Dim; 2]| {
                let matrix = matrix.map(Dim::clone);
                let x = b.cast(x, dtype)?;
                let x = b.reshaped(x, &[own, &matrix].concat())?;
                b.stretch(x, &[batch, &matrix].concat())
            };
            let one = Dim::ONE;
            let left = matrices(left, left_batch, &batch, [rows.unwrap_or(&one), inner])?;
            let shared = if right_batch.is_empty() { right_batch } else { &batch };
            let right = matrices(right, right_batch, shared, [inner, columns.unwrap_or(&one)])?;
            let product = match dtype.is_inexact() {
                true => b.push(Op::Matmul, &[left, right])?,
                false => b.integer_matmul(left, right)?,
            };
            let shape: Vec<Dim> = batch.iter().chain(rows).chain(columns).cloned().collect();
            b.reshaped(product, &shape)
        })
    }

    /// MLX multiplies only floating-point matrices. The summed axis is kept.
    fn integer_matmul(&mut self, left: Value, right: Value) -> Result<Value> {
        let dtype = self.ty(left).dtype;
        let left = self.expand_dims(left, &[-1])?;
        let right = self.expand_dims(right, &[-3])?;
        let products = self.binary(Binary::Multiply, left, right)?;
        let total = self.summed(products, Axes::one(self.ty(products).rank() - 2))?;
        self.cast(total, dtype)
    }
}
