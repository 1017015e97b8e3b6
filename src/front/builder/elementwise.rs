//! Elementwise ops: promotion and broadcasting.

use super::{Builder, Operand};
use crate::error::{Result, ensure};
use crate::ir::{Binary, DType, Op, Scalar, Type, Unary, Value};

impl Builder {
    /// An elementwise op on one operand. `exp` and its like make `float32` of an integer.
    pub fn unary(&mut self, op: Unary, x: impl Into<Operand>) -> Result<Value> {
        let x = x.into();
        self.op(|b| {
            let ty = b.operand_type(&x)?;
            let op = match (op, ty.dtype) {
                (Unary::Invert, DType::Bool) => Unary::LogicalNot,
                (_, DType::Complex64) => op,
                (Unary::Real | Unary::Conjugate, _) => return b.coerce(&x, &ty),
                (Unary::Imag, _) => return b.filled(0, &ty),
                _ => op,
            };
            let (dtype, is_bool) = match op {
                Unary::LogicalNot => (DType::Bool, false),
                Unary::Negative => (ty.dtype, false),
                Unary::Sign | Unary::Square if ty.dtype == DType::Bool => (DType::Int8, true),
                _ if op.accepts(ty.dtype) => (ty.dtype, false),
                _ => (at_least_float(ty.dtype), false),
            };
            ensure!(op.accepts(dtype), "`{}` is not defined for {}", op.name(), ty.dtype);
            let x = b.coerce(&x, &ty.with_dtype(dtype))?;
            let result = b.push(Op::Unary(op), &[x])?;
            if is_bool { b.cast(result, DType::Bool) } else { Ok(result) }
        })
    }

    /// An elementwise op on two operands, which are promoted and broadcast.
    ///
    /// A weak integer outside the other operand's dtype is an error, except in comparisons and
    /// where the result is a float.
    pub fn binary(
        &mut self,
        op: Binary,
        a: impl Into<Operand>,
        b: impl Into<Operand>,
    ) -> Result<Value> {
        let (left, right) = (a.into(), b.into());
        if let (&Operand::Value(a), &Operand::Value(b)) = (&left, &right)
            && a.max(b).index() < self.graph.len()
            && self.ty(a) == self.ty(b)
            && op.accepts(self.ty(a).dtype)
        {
            return self.push(Op::Binary(op), &[a, b]);
        }
        self.op(|b| b.promoting_binary(op, &left, &right))
    }

    fn promoting_binary(&mut self, op: Binary, a: &Operand, b: &Operand) -> Result<Value> {
        use Binary::*;
        let common = self.common_dtype(a, b)?;
        let op = match (op, common) {
            (BitwiseAnd, DType::Bool) => LogicalAnd,
            (BitwiseOr, DType::Bool) => LogicalOr,
            (BitwiseXor, DType::Bool) => NotEqual,
            _ => op,
        };
        let shape =
            self.common_shape(&self.operand_type(a)?.shape, &self.operand_type(b)?.shape)?;
        let has_size = [a, b].iter().any(|x| matches!(x, Operand::Dim(_)));
        let via_integers = common == DType::Bool && matches!(op, FloorDivide | Remainder | Power);
        let dtype = match op {
            LogicalAnd | LogicalOr => DType::Bool,
            Divide | Arctan2 | Logaddexp => at_least_float(common),
            LeftShift | RightShift if common == DType::Bool => DType::Int8,
            _ if via_integers => DType::Int8,
            _ if op.is_comparison() && has_size => wide_enough_for_sizes(common),
            _ => common,
        };
        ensure!(op.accepts(dtype), "`{}` is not defined for {common}", op.name());
        let ty = Type { dtype, shape };
        if let Some(answer) = comparison_out_of_range(op, a, b, dtype) {
            return self.filled(answer, &ty.with_dtype(DType::Bool));
        }
        if let (Power, Operand::Number(Scalar::Int(exponent))) = (op, b) {
            let is_defined = *exponent >= 0 || dtype.is_inexact();
            ensure!(is_defined, "an integer cannot be raised to the negative power {exponent}");
        }
        let operands = [self.coerce(a, &ty)?, self.coerce(b, &ty)?];
        let result = self.push(Op::Binary(op), &operands)?;
        if via_integers { self.cast(result, common) } else { Ok(result) }
    }

    /// NumPy's `where`: `yes` where the condition is not zero, and `no` elsewhere.
    pub fn select(
        &mut self,
        condition: impl Into<Operand>,
        yes: impl Into<Operand>,
        no: impl Into<Operand>,
    ) -> Result<Value> {
        let (condition, yes, no) = (condition.into(), yes.into(), no.into());
        self.op(|b| {
            let dtype = b.common_dtype(&yes, &no)?;
            let shape =
                b.common_shape(&b.operand_type(&yes)?.shape, &b.operand_type(&no)?.shape)?;
            let shape = b.common_shape(&b.operand_type(&condition)?.shape, &shape)?;
            let ty = Type { dtype, shape };
            let condition = b.coerce(&condition, &ty.with_dtype(DType::Bool))?;
            let operands = [condition, b.coerce(&yes, &ty)?, b.coerce(&no, &ty)?];
            b.push(Op::Where, &operands)
        })
    }

    /// Converts each element. A weak number must fit the dtype.
    pub fn astype(&mut self, x: impl Into<Operand>, dtype: DType) -> Result<Value> {
        let x = x.into();
        self.op(|b| b.coerce(&x, &b.operand_type(&x)?.with_dtype(dtype)))
    }
}

pub(super) fn at_least_float(dtype: DType) -> DType {
    if dtype.is_inexact() { dtype } else { DType::Float32 }
}

/// The dtype in which to compare an array with a symbolic integer.
fn wide_enough_for_sizes(dtype: DType) -> DType {
    match dtype {
        DType::Int32 | DType::Uint64 => dtype,
        _ if dtype.is_integer() => DType::Int64,
        _ => dtype,
    }
}

/// The answer to a comparison with a number that lies beyond every value of the dtype.
fn comparison_out_of_range(op: Binary, a: &Operand, b: &Operand, dtype: DType) -> Option<bool> {
    let beyond = |x: &Operand| match x {
        Operand::Number(Scalar::Int(value)) if !Scalar::Int(*value).fits(dtype) => *value,
        _ => 0,
    };
    let (a, b) = Some((beyond(a), beyond(b))).filter(|pair| *pair != (0, 0))?;
    match op {
        Binary::Less => Some(a < b),
        Binary::LessEqual => Some(a <= b),
        Binary::Greater => Some(a > b),
        Binary::GreaterEqual => Some(a >= b),
        Binary::Equal => Some(a == b),
        Binary::NotEqual => Some(a != b),
        _ => None,
    }
}
