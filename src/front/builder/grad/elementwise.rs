//! Derivatives of the elementwise ops. In each, `y` is the op's result and `g` its cotangent.

use std::f64::consts::{FRAC_2_SQRT_PI, LN_2, LN_10};

use crate::error::Result;
use crate::front::builder::Builder;
use crate::ir::Binary::{self, *};
use crate::ir::Unary::{self, *};
use crate::ir::{DType, Op, Scalar, Value};

impl Builder {
    /// The cotangent of `x`, unless it is zero.
    pub(super) fn pull_back_unary(
        &mut self,
        op: Unary,
        x: Value,
        y: Value,
        g: Value,
    ) -> Result<Option<Value>> {
        let slope = match op {
            Sign | Floor | Ceil | Trunc | Round | LogicalNot | Invert => return Ok(None),
            Real => return self.cast(g, DType::Complex64).map(Some),
            Imag => return self.binary(Multiply, g, Scalar::Complex(0.0, -1.0)).map(Some),
            Conjugate => return self.unary(Conjugate, g).map(Some),
            Log2 | Log10 => {
                let scaled = self.binary(Multiply, x, if op == Log2 { LN_2 } else { LN_10 })?;
                return self.binary(Divide, g, scaled).map(Some);
            }
            Arctan | Arctanh => {
                let square = self.unary(Square, x)?;
                let divisor = self.binary(if op == Arctan { Add } else { Subtract }, 1, square)?;
                return self.binary(Divide, g, divisor).map(Some);
            }
            Negative => return self.unary(Negative, g).map(Some),
            Log => return self.binary(Divide, g, x).map(Some),
            Log1p => {
                let sum = self.binary(Add, x, 1)?;
                return self.binary(Divide, g, sum).map(Some);
            }
            Sqrt => {
                let twice = self.binary(Multiply, 2, y)?;
                return self.binary(Divide, g, twice).map(Some);
            }
            Abs if self.ty(x).dtype == DType::Complex64 => {
                let divisor = self.one_in_place_of_zero(x)?;
                self.binary(Divide, y, divisor)?
            }
            Abs => self.unary(Sign, x)?,
            Square => self.binary(Multiply, 2, x)?,
            Exp => y,
            Expm1 => self.unary(Exp, x)?,
            Rsqrt => {
                let ratio = self.binary(Divide, y, x)?;
                self.binary(Multiply, -0.5, ratio)?
            }
            Sin => self.unary(Cos, x)?,
            Cos => {
                let sine = self.unary(Sin, x)?;
                self.unary(Negative, sine)?
            }
            Sinh => self.unary(Cosh, x)?,
            Cosh => self.unary(Sinh, x)?,
            Tanh => {
                let square = self.unary(Square, y)?;
                self.binary(Subtract, 1, square)?
            }
            Sigmoid => {
                let rest = self.binary(Subtract, 1, y)?;
                self.binary(Multiply, y, rest)?
            }
            Erf => {
                let square = self.unary(Square, x)?;
                let exponent = self.unary(Negative, square)?;
                let bell = self.unary(Exp, exponent)?;
                self.binary(Multiply, FRAC_2_SQRT_PI, bell)?
            }
            Erfinv => {
                let square = self.unary(Square, y)?;
                let grown = self.unary(Exp, square)?;
                self.binary(Multiply, FRAC_2_SQRT_PI.recip(), grown)?
            }
            Tan => {
                let square = self.unary(Square, y)?;
                self.binary(Add, 1, square)?
            }
            Arcsin | Arccos | Arcsinh | Arccosh => {
                let square = self.unary(Square, x)?;
                let radicand = match op {
                    Arcsinh => self.binary(Add, square, 1)?,
                    Arccosh => self.binary(Subtract, square, 1)?,
                    _ => self.binary(Subtract, 1, square)?,
                };
                let slope = self.unary(Rsqrt, radicand)?;
                if op == Arccos { self.unary(Negative, slope)? } else { slope }
            }
        };
        self.binary(Multiply, g, slope).map(Some)
    }

    /// The cotangent of the operand at `position`, unless it is zero.
    pub(super) fn pull_back_binary(
        &mut self,
        op: Binary,
        operands: &[Value],
        position: usize,
        y: Value,
        g: Value,
    ) -> Result<Option<Value>> {
        let (a, b) = (operands[0], operands[1]);
        let (own, other) = (operands[position], operands[1 - position]);
        Ok(Some(match (op, position) {
            (FloorDivide | LogicalAnd | LogicalOr, _) => return Ok(None),
            (Less | LessEqual | Greater | GreaterEqual | Equal | NotEqual, _) => return Ok(None),
            (BitwiseAnd | BitwiseOr | BitwiseXor | LeftShift | RightShift, _) => return Ok(None),
            (Add, _) | (Subtract | Remainder, 0) => g,
            (Subtract, _) => self.unary(Negative, g)?,
            (Multiply, _) => self.binary(Multiply, g, other)?,
            (Divide, 0) => self.binary(Divide, g, b)?,
            (Divide, _) => {
                let scaled = self.binary(Divide, g, b)?;
                self.negated_product(scaled, y)?
            }
            (Remainder, _) => {
                let quotient = self.binary(FloorDivide, a, b)?;
                self.negated_product(g, quotient)?
            }
            (Power, 0) => return self.pull_back_base(a, b, g),
            (Power, _) => {
                let base = self.one_in_place_of_zero(a)?;
                let log = self.unary(Log, base)?;
                let slope = self.binary(Multiply, y, log)?;
                self.binary(Multiply, g, slope)?
            }
            (Arctan2, _) => {
                let squares = [self.unary(Square, a)?, self.unary(Square, b)?];
                let norm = self.binary(Add, squares[0], squares[1])?;
                let slope = self.binary(Divide, other, norm)?;
                match position {
                    0 => self.binary(Multiply, g, slope)?,
                    _ => self.negated_product(g, slope)?,
                }
            }
            (Logaddexp, _) => {
                let lead = self.binary(Subtract, own, other)?;
                let share = self.unary(Sigmoid, lead)?;
                self.binary(Multiply, g, share)?
            }
            (Maximum | Minimum, _) => {
                let wins = self.binary(if op == Maximum { Greater } else { Less }, own, other)?;
                let ties = self.binary(Equal, a, b)?;
                let half = self.binary(Multiply, g, 0.5)?;
                let share = self.select(ties, half, 0)?;
                self.select(wins, g, share)?
            }
        }))
    }

    /// The cotangent of `a` in `a ** b`. It is zero where `b` is, even at `a = 0`.
    fn pull_back_base(&mut self, a: Value, b: Value, g: Value) -> Result<Option<Value>> {
        let power = match self.literal(b) {
            Some(0.0) => return Ok(None),
            Some(1.0) => return Ok(Some(g)),
            Some(2.0) => a,
            Some(exponent) => self.binary(Power, a, exponent - 1.0)?,
            None => {
                let zeros = [self.binary(Equal, a, 0)?, self.binary(Equal, b, 0)?];
                let both = self.binary(LogicalAnd, zeros[0], zeros[1])?;
                let base = self.select(both, 1, a)?;
                let lower = self.binary(Subtract, b, 1)?;
                self.binary(Power, base, lower)?
            }
        };
        let slope = self.binary(Multiply, b, power)?;
        self.binary(Multiply, g, slope).map(Some)
    }

    /// The value of a weak real number. No gradient can be asked with respect to one.
    fn literal(&self, x: Value) -> Option<f64> {
        match self.graph[x].op {
            _ if self.graph.is_distinct(x) => None,
            Op::Full { value: Scalar::Float(value), .. } => Some(value),
            Op::Full { value: Scalar::Complex(real, 0.0), .. } => Some(real.into()),
            _ => None,
        }
    }

    fn negated_product(&mut self, a: Value, b: Value) -> Result<Value> {
        let product = self.binary(Multiply, a, b)?;
        self.unary(Negative, product)
    }

    fn one_in_place_of_zero(&mut self, x: Value) -> Result<Value> {
        if self.literal(x).is_some_and(|value| value != 0.0) {
            return Ok(x);
        }
        let is_zero = self.binary(Equal, x, 0)?;
        self.select(is_zero, 1, x)
    }
}
