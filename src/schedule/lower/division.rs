//! `//` and `%` as NumPy has them.

use super::Lowering;
use crate::ir::Binary::{self, *};
use crate::ir::{DType, Scalar, Unary};
use crate::mlx::Hazard;
use crate::schedule::StepId;

impl Lowering<'_> {
    /// `op` is `//` or `%`.
    pub(super) fn divide(&mut self, op: Binary, a: StepId, b: StepId) -> StepId {
        let dtype = self.ty(a).dtype;
        if dtype.is_integer() {
            return self.divide_integers(op, a, b);
        }
        // NumPy divides halves in float32, and `//` rounds more than once.
        let widen =
            dtype.is_half() && (op == FloorDivide || self.target.has(Hazard::HalfRemainder));
        let [a, b] = [a, b].map(|x| if widen { self.cast(x, DType::Float32) } else { x });
        let (result, hazard) = match op {
            FloorDivide => (self.floor_divide_floats(a, b), Hazard::FloatFloorDivide),
            _ if widen => (self.remainder_of_floats(a, b), Hazard::HalfRemainder),
            _ => (self.remainder_of_floats(a, b), Hazard::RemainderZeroSign),
        };
        let result = self.cast(result, dtype);
        self.avoids(hazard, result)
    }

    fn divide_integers(&mut self, op: Binary, a: StepId, b: StepId) -> StepId {
        let dtype = self.ty(a).dtype;
        match self.literal(b).and_then(Scalar::integer) {
            Some(0 | -1) if op == Remainder => return self.scalar(0, dtype),
            Some(0 | -1) => return self.binary(Multiply, a, b),
            Some(_) => return self.divide_by_ordinary(op, a, b),
            None => {}
        }
        let mut special = self.with(b, Equal, 0);
        if dtype.is_signed() {
            let minus_one = self.with(b, Equal, -1);
            special = self.binary(LogicalOr, special, minus_one);
        }
        let one = self.scalar(1, dtype);
        let divisor = self.select(special, one, b);
        let mut result = self.divide_by_ordinary(op, a, divisor);
        if op == FloorDivide {
            // For the divisors 0 and -1, NumPy's quotient is the product.
            let product = self.binary(Multiply, a, b);
            result = self.select(special, product, result);
        }
        let traps = self.target.has(Hazard::IntDivideByZero);
        self.avoids(if traps { Hazard::IntDivideByZero } else { Hazard::IntDivideEdges }, result)
    }

    /// The divisor is neither 0 nor -1.
    fn divide_by_ordinary(&mut self, op: Binary, a: StepId, b: StepId) -> StepId {
        let (dtype, result) = (self.ty(a).dtype, self.binary(op, a, b));
        if op == Remainder || dtype.is_unsigned() || !self.target.has(Hazard::IntFloorDivide) {
            return result;
        }
        // `%` floors on every release, so this is right whichever way `//` rounded.
        let (multiple, remainder) =
            (self.binary(Multiply, result, b), self.binary(Remainder, a, b));
        let rest = self.binary(Subtract, a, multiple);
        let floored = self.binary(Equal, rest, remainder);
        let below = self.with(result, Subtract, 1);
        let result = self.select(floored, result, below);
        self.avoids(Hazard::IntFloorDivide, result)
    }

    /// `x * sign(of)`, for an `of` whose being NaN already shows in `x`.
    fn times_sign(&mut self, x: StepId, of: StepId) -> StepId {
        if self.literal(of).is_some_and(|of| of.real() > 0.0) {
            return x;
        }
        let sign = self.unary(Unary::Sign, of);
        self.binary(Multiply, x, sign)
    }

    fn remainder_of_floats(&mut self, a: StepId, b: StepId) -> StepId {
        let remainder = self.binary(Remainder, a, b);
        let size = self.unary(Unary::Abs, remainder);
        self.times_sign(size, b)
    }

    /// Takes off C's `fmod`, which is exact, so that the quotient is all but whole.
    fn floor_divide_floats(&mut self, a: StepId, b: StepId) -> StepId {
        let [top, bottom] = [a, b].map(|x| match self.literal(x) {
            Some(known) => self.scalar(known.real().abs(), self.ty(x).dtype),
            None => self.unary(Unary::Abs, x),
        });
        let size = self.binary(Remainder, top, bottom);
        let fmod = self.times_sign(size, a);
        let multiple = self.binary(Subtract, a, fmod);
        let toward_zero = self.binary(Divide, multiple, b);
        let relative = self.times_sign(fmod, b);
        let (opposite, lower) = (self.with(relative, Less, 0), self.with(toward_zero, Subtract, 1));
        let nearly = self.select(opposite, lower, toward_zero);

        let below = self.unary(Unary::Floor, nearly);
        let fraction = self.binary(Subtract, nearly, below);
        let (upward, above) = (self.with(fraction, Greater, 0.5), self.with(below, Add, 1));
        let rounded = self.select(upward, above, below);

        let quotient = self.binary(Divide, a, b);
        let (is_zero, signed_zero) =
            (self.with(nearly, Equal, 0), self.with(quotient, Multiply, 0));
        let result = self.select(is_zero, signed_zero, rounded);
        if self.literal(b).is_some_and(|b| !b.is_zero()) {
            return result;
        }
        let by_zero = self.with(b, Equal, 0);
        self.select(by_zero, quotient, result)
    }
}
