//! Elementwise ops. The `lower_` functions give NumPy's meaning; the others make one MLX call.

use super::Lowering;
use crate::ir::{Binary, DType, Dim, Scalar, Type, Unary};
use crate::mlx::Hazard;
use crate::schedule::{Call, StepId};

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
        self.elementwise(Call::Unary(op), &[x], op.result_dtype(self.ty(x).dtype))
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
            Floor | Ceil | Trunc | Round if !dtype.is_inexact() => x,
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
            // Each base gets an operand of its own. A factor would make `log2(8)` inexact.
            Log2 | Log10 if self.target.has(Hazard::LogBasesMerged) => {
                let identity = if op == Log2 { Binary::Maximum } else { Binary::Minimum };
                let own = self.binary(identity, x, x);
                let own = self.avoids(Hazard::LogBasesMerged, own);
                self.unary(op, own)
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
                let tangent = self.unary(Unary::Tan, half);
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
            LeftShift | RightShift => self.shift(op, a, b),
            Logaddexp if dtype == DType::Float64 && self.meets(Hazard::Float64AsFloat32, dtype) => {
                let precise = self.logaddexp_in_double_precision(a, b);
                self.avoids(Hazard::Float64AsFloat32, precise)
            }
            _ => self.binary(op, a, b),
        }
    }

    fn logaddexp_in_double_precision(&mut self, a: StepId, b: StepId) -> StepId {
        use Binary::*;
        let (high, low) = (self.binary(Maximum, a, b), self.binary(Minimum, a, b));
        // Equal infinities have no difference.
        let (are_equal, zero) = (self.binary(Equal, a, b), self.scalar(0, DType::Float64));
        let gap = self.binary(Subtract, low, high);
        let gap = self.select(are_equal, zero, gap);
        let ratio = self.in_double_precision(Unary::Exp, gap);
        let excess = self.unary(Unary::Log1p, ratio);
        self.binary(Add, high, excess)
    }

    fn shift(&mut self, op: Binary, x: StepId, count: StepId) -> StepId {
        let dtype = self.ty(x).dtype;
        let most = 8 * dtype.bytes() as i32 - 1;
        let known = self.literal(count).and_then(Scalar::integer);
        let is_safe = known.is_some_and(|count| (0..=most.into()).contains(&count));
        if is_safe || !self.target.has(Hazard::ShiftOutOfRange) {
            return self.binary(op, x, count);
        }
        let masked = self.with(count, Binary::BitwiseAnd, most);
        let is_in_range = self.binary(Binary::Equal, masked, count);
        let shifted = self.binary(op, x, masked);
        let emptied = match op {
            Binary::RightShift if dtype.is_signed() => self.with(x, op, most),
            _ => self.scalar(0, dtype),
        };
        let result = self.select(is_in_range, shifted, emptied);
        self.avoids(Hazard::ShiftOutOfRange, result)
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
