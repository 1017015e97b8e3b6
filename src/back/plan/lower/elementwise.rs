//! Elementwise ops. The `lower_` functions give NumPy's meaning; the others make one MLX call.

use super::Lowering;
use crate::back::plan::{Call, StepId};
use crate::ir::{Binary, DType, Dim, Scalar, Type, Unary};
use crate::mlx::Hazard;

impl Lowering<'_> {
    fn elementwise(&mut self, call: Call, operands: &[StepId], dtype: DType) -> StepId {
        let first = self.ty(operands[0]);
        if operands.iter().all(|&x| self.ty(x).rank() == 0 || self.ty(x).shape == first.shape)
            && first.rank() > 0
        {
            return self.push(call, operands, first.with_dtype(dtype));
        }
        let rank = operands.iter().map(|&x| self.ty(x).rank()).max().unwrap_or(0);
        let length = |from_end: usize| {
            let mut lengths =
                operands.iter().filter_map(|&x| self.ty(x).shape.iter().nth_back(from_end));
            lengths.find(|length| !length.is(1)).cloned().unwrap_or(Dim::ONE)
        };
        let ty = Type::new(dtype, (0..rank).rev().map(length));
        self.push(call, operands, ty)
    }

    pub(super) fn unary(&mut self, op: Unary, x: StepId) -> StepId {
        let dtype = match (op, self.ty(x).dtype) {
            (Unary::Abs, DType::Complex64) => DType::Float32,
            (_, dtype) => dtype,
        };
        self.elementwise(Call::Unary(op), &[x], dtype)
    }

    pub(super) fn binary(&mut self, op: Binary, a: StepId, b: StepId) -> StepId {
        let dtype = if op.is_comparison() { DType::Bool } else { self.ty(a).dtype };
        self.elementwise(Call::Binary(op), &[a, b], dtype)
    }

    /// `x op number`, in the dtype of `x`.
    pub(super) fn with(&mut self, x: StepId, op: Binary, number: impl Into<Scalar>) -> StepId {
        let number = self.scalar(number, self.ty(x).dtype);
        self.binary(op, x, number)
    }

    pub(super) fn select(&mut self, test: StepId, yes: StepId, no: StepId) -> StepId {
        self.elementwise(Call::Where, &[test, yes, no], self.ty(yes).dtype)
    }

    pub(super) fn cast(&mut self, x: StepId, dtype: DType) -> StepId {
        match self.literal(x) {
            _ if self.ty(x).dtype == dtype => x,
            Some(value) => self.scalar(value, dtype),
            None => self.elementwise(Call::AsType, &[x], dtype),
        }
    }

    pub(super) fn lower_cast(&mut self, x: StepId, dtype: DType) -> StepId {
        let from = self.ty(x).dtype;
        if (from, dtype) == (DType::Complex64, DType::Bool)
            && self.target.has(Hazard::ComplexToBool)
        {
            let nonzero = self.with(x, Binary::NotEqual, 0);
            return self.avoids(Hazard::ComplexToBool, nonzero);
        }
        self.cast(x, dtype)
    }

    pub(super) fn lower_unary(&mut self, op: Unary, x: StepId) -> StepId {
        use Unary::*;
        let dtype = self.ty(x).dtype;
        match op {
            Floor | Ceil | Trunc if !dtype.is_inexact() => x,
            Abs if dtype.is_unsigned() || dtype == DType::Bool => x,
            Sign if dtype.is_float() => {
                let (is_nan, sign) = (self.binary(Binary::NotEqual, x, x), self.unary(Sign, x));
                let sign = self.select(is_nan, x, sign);
                self.avoids(Hazard::SignNan, sign)
            }
            Exp | Sigmoid | Sin | Cos
                if dtype == DType::Float64 && self.meets(Hazard::Float64AsFloat32, dtype) =>
            {
                let precise = self.in_double_precision(op, x);
                self.avoids(Hazard::Float64AsFloat32, precise)
            }
            _ => self.unary(op, x),
        }
    }

    /// `exp`, `sigmoid`, `sin` or `cos`, from functions that MLX does compute in float64.
    fn in_double_precision(&mut self, op: Unary, x: StepId) -> StepId {
        use Binary::*;
        let one = self.scalar(1, DType::Float64);
        match op {
            Unary::Exp | Unary::Sigmoid => {
                let size = self.unary(Unary::Abs, x);
                let grown = self.unary(Unary::Expm1, size);
                let grown = self.binary(Add, grown, one);
                let shrunk = self.binary(Divide, one, grown);
                let negative = self.with(x, Less, 0);
                if op == Unary::Exp {
                    return self.select(negative, shrunk, grown);
                }
                let top = self.select(negative, shrunk, one);
                let bottom = self.binary(Add, shrunk, one);
                self.binary(Divide, top, bottom)
            }
            _ => {
                let half = self.with(x, Multiply, 0.5);
                let tangent = self.push(Call::Tan, &[half], self.ty(x).clone());
                let square = self.unary(Unary::Square, tangent);
                let top = match op {
                    Unary::Sin => self.with(tangent, Multiply, 2),
                    _ => self.binary(Subtract, one, square),
                };
                let bottom = self.binary(Add, square, one);
                self.binary(Divide, top, bottom)
            }
        }
    }

    pub(super) fn lower_binary(&mut self, op: Binary, a: StepId, b: StepId) -> StepId {
        use Binary::*;
        let dtype = self.ty(a).dtype;
        match op {
            Add | Maximum if dtype == DType::Bool => self.binary(LogicalOr, a, b),
            Multiply | Minimum if dtype == DType::Bool => self.binary(LogicalAnd, a, b),
            FloorDivide | Remainder => self.divide(op, a, b),
            Power => self.power(a, b),
            _ => self.binary(op, a, b),
        }
    }

    fn power(&mut self, base: StepId, exponent: StepId) -> StepId {
        let (dtype, known) = (self.ty(base).dtype, self.literal(exponent));
        if known == Some(Scalar::from(2).cast(dtype)) {
            return self.unary(Unary::Square, base);
        }
        let may_be_negative = dtype.is_signed() && known.is_none_or(|known| known.real() < 0.0);
        if !may_be_negative || !self.target.has(Hazard::IntNegativePower) {
            return self.binary(Binary::Power, base, exponent);
        }
        let clamped = self.with(exponent, Binary::Maximum, 0);
        let power = self.binary(Binary::Power, base, clamped);
        let (negative, zero) = (self.with(exponent, Binary::Less, 0), self.scalar(0, dtype));
        let power = self.select(negative, zero, power);
        self.avoids(Hazard::IntNegativePower, power)
    }
}
