//! What an op costs in a kernel.

use crate::ir::{Binary, DType, Op, Unary};
use crate::kernel::Dialect;

/// A call of the C library, which takes one element at a time and keeps the loop from being vectorized.
const LIBRARY_CALL: f64 = 300.0;

/// About how many simple vector instructions an elementwise op takes for an element, where an
/// addition takes 1. `dtype` is that of the operands, or for `Where` of the result. Other ops
/// do no arithmetic on elements here, and take 0.
pub(crate) fn effort(op: &Op, dtype: DType, dialect: Dialect) -> f64 {
    match *op {
        Op::Unary(op) => unary(op, dtype, dialect),
        Op::Binary(op) => binary(op, dtype, dialect),
        Op::Cast(DType::Float16) if dialect == Dialect::C => 8.0,
        Op::Cast(to) if to.is_half() || dtype.is_float() && to.is_integer() => 4.0,
        _ if op.is_elementwise() => 1.0,
        _ => 0.0,
    }
}

fn unary(op: Unary, dtype: DType, dialect: Dialect) -> f64 {
    use Unary::*;
    let is_complex = dtype == DType::Complex64;
    let own = |steps| function(steps, dtype, dialect, true);
    let single = |steps| function(steps, dtype, dialect, false);
    match op {
        Square => binary(Binary::Multiply, dtype, dialect),
        Abs | Sign if is_complex => 40.0,
        Negative | Abs | Floor | Ceil | Trunc | Round | LogicalNot | Invert => 1.0,
        Real | Imag | Conjugate => 1.0,
        Sign => 4.0,
        Sqrt if !is_complex => 8.0,
        Sqrt => 80.0,
        Rsqrt => 14.0,
        Exp => own(20.0),
        Log | Expm1 | Sigmoid => own(28.0),
        Log1p | Sinh | Cosh | Tanh => own(32.0),
        Log2 | Log10 | Arcsin | Arccos | Arctan | Erf => single(32.0),
        Arcsinh | Arccosh | Arctanh | Erfinv => single(60.0),
        Sin | Cos | Tan if dialect != Dialect::C => single(32.0),
        Sin | Cos => single(80.0),
        Tan => single(120.0),
    }
}

fn binary(op: Binary, dtype: DType, dialect: Dialect) -> f64 {
    use Binary::*;
    let is_complex = dtype == DType::Complex64;
    match op {
        Add | Subtract | LogicalAnd | LogicalOr | BitwiseAnd | BitwiseOr | BitwiseXor => 1.0,
        LeftShift | RightShift => 3.0,
        Arctan2 => function(40.0, dtype, dialect, false),
        Logaddexp => function(60.0, dtype, dialect, true),
        Multiply if is_complex => 16.0,
        Divide if is_complex => 60.0,
        Less | LessEqual | Greater | GreaterEqual | Equal | NotEqual if is_complex => 6.0,
        Multiply | Less | LessEqual | Greater | GreaterEqual | Equal | NotEqual => 1.0,
        Maximum | Minimum if dtype.is_inexact() => 4.0,
        Maximum | Minimum => 1.0,
        Divide => 6.0,
        FloorDivide | Remainder if dtype.is_integer() && dtype.bytes() < 8 => 30.0,
        FloorDivide | Remainder | Power if dtype.is_integer() => 100.0,
        FloorDivide | Remainder | Power => function(120.0, dtype, dialect, false),
    }
}

/// A function that takes `steps` in `float32`. `has_double` says whether the C prelude has a
/// `float64` form of its own.
fn function(steps: f64, dtype: DType, dialect: Dialect, has_double: bool) -> f64 {
    match (dtype, dialect) {
        (DType::Complex64, _) => 3.0 * function(steps, DType::Float64, dialect, false),
        (DType::Float64, Dialect::C) if !has_double => LIBRARY_CALL,
        (DType::Float64, _) => 2.0 * steps,
        _ => steps,
    }
}
