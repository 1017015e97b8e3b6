//! Arrays made from numbers.

use std::sync::Arc;

use super::operand::{convert, fits};
use super::{Builder, Operand};
use crate::error::{Result, bail, ensure};
use crate::ir::{Binary, DType, Dim, Op, Range, Scalar, Tensor, Type, Value};

impl Builder {
    /// An array of this type, filled with a number or with an array that broadcasts to it.
    pub fn full(&mut self, value: impl Into<Operand>, ty: Type) -> Result<Value> {
        let value = value.into();
        self.op(|b| {
            b.need_lengths(&ty.shape)?;
            b.need_broadcast(&b.operand_type(&value)?.shape, &ty.shape)?;
            b.coerce(&value, &ty)
        })
    }

    /// A constant.
    pub fn array(&mut self, tensor: Tensor) -> Result<Value> {
        self.push(Op::Constant(Arc::new(tensor)), &[])
    }

    /// The numbers from `start` up to `stop`, `step` apart. Each bound is a number or a [`Dim`].
    ///
    /// With no dtype, integers give `int32`, or `int64` if they need it, and floats give `float32`.
    pub fn arange(
        &mut self,
        start: impl Into<Operand>,
        stop: impl Into<Operand>,
        step: impl Into<Operand>,
        dtype: Option<DType>,
    ) -> Result<Value> {
        let bounds = [start.into(), stop.into(), step.into()];
        self.op(|b| {
            let mut natural = DType::Int32;
            for bound in &bounds {
                natural = natural.promote(b.operand_type(bound)?.dtype);
            }
            let dtype = dtype.unwrap_or(natural);
            match (bounds.each_ref().map(as_integer), bounds.each_ref().map(as_real)) {
                ([Some(start), Some(stop), Some(step)], _) => {
                    b.integer_arange(&start, &stop, &step, dtype)
                }
                (_, [Some(start), Some(stop), Some(step)]) => {
                    b.real_arange(start, stop, step, dtype)
                }
                _ => bail!(
                    "the bounds of `arange` must be real numbers, and whole ones if any of them \
                     depends on the call"
                ),
            }
        })
    }

    fn integer_arange(&mut self, start: &Dim, stop: &Dim, step: &Dim, to: DType) -> Result<Value> {
        self.need(!step.equals(0), || "the step of `arange` cannot be zero".into())?;
        let count = step.choose(steps_in(&(stop - start), step), steps_in(&(start - stop), &-step));
        let range = Range::new(start, step, count);
        let fit = |dtype| {
            let inside = fits(stop, dtype) | fits(&range.last(), dtype);
            (fits(&range.start, dtype) & inside) | range.count.equals(0)
        };
        let is_wide = matches!(to, DType::Uint32 | DType::Int64 | DType::Uint64)
            || (to != DType::Int32 && !fit(DType::Int32).proved());
        self.need(fit(to), || format!("`arange` from {start} to {stop} does not fit {to}"))?;
        let Range { start, step, count } = range;
        let dtype = if is_wide { DType::Int64 } else { DType::Int32 };
        let integers = self.push(Op::Arange { start, step, count, dtype }, &[])?;
        self.cast(integers, to)
    }

    /// As in NumPy, the spacing is that of the first two elements after rounding to the dtype.
    fn real_arange(&mut self, start: f64, stop: f64, step: f64, dtype: DType) -> Result<Value> {
        ensure!(step != 0.0, "the step of `arange` cannot be zero");
        let count = ((stop - start) / step).ceil();
        ensure!(count.is_finite() && step.is_finite(), "the bounds of `arange` must be finite");
        let first = convert(start.into(), dtype)?.real();
        let spacing = Scalar::from(start + step).cast(dtype).real() - first;
        let working = match dtype {
            DType::Float64 => dtype,
            _ if dtype.is_inexact() => DType::Float32,
            _ => DType::Int64,
        };
        let positions = self.positions(&Dim::from(count.max(0.0) as i64))?;
        let positions = self.cast(positions, working)?;
        let scaled =
            self.binary(Binary::Multiply, positions, Scalar::from(spacing).cast(working))?;
        let shifted = self.binary(Binary::Add, scaled, Scalar::from(first).cast(working))?;
        self.cast(shifted, dtype)
    }

    /// `0, 1, ..., count - 1` as `int32`.
    pub(super) fn positions(&mut self, count: &Dim) -> Result<Value> {
        let (start, step, dtype) = (Dim::ZERO, Dim::ONE, DType::Int32);
        self.push(Op::Arange { start, step, count: count.clone(), dtype }, &[])
    }
}

/// How many of `0, step, 2 * step, ...` lie below `span`, for a positive step.
pub(super) fn steps_in(span: &Dim, step: &Dim) -> Dim {
    ((span - 1).floor_div(step) + 1).positive_part()
}

fn as_integer(bound: &Operand) -> Option<Dim> {
    /// Up to here a double holds every integer.
    const EXACT: f64 = (1u64 << 53) as f64;
    match bound {
        Operand::Dim(dim) => Some(dim.clone()),
        Operand::Number(Scalar::Float(value)) => {
            (value.fract() == 0.0 && value.abs() <= EXACT).then(|| (*value as i64).into())
        }
        Operand::Number(number) => i64::try_from(number.integer()?).ok().map(Dim::from),
        Operand::Value(_) => None,
    }
}

fn as_real(bound: &Operand) -> Option<f64> {
    match bound {
        Operand::Dim(dim) => dim.known().map(|value| value as f64),
        Operand::Number(Scalar::Complex(..)) | Operand::Value(_) => None,
        Operand::Number(number) => Some(number.real()),
    }
}
