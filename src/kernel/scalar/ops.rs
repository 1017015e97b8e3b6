//! The elementwise ops, with the reference interpreter's meaning. Ops on halves do not round.

use super::prelude;
use super::values::{computed_as, convert, literal, suffix, value_type};
use crate::ir::{Binary, DType, Op, Unary};
use crate::kernel::Dialect;

/// `op` must accept `dtype`, which is the operand's.
pub(crate) fn unary(op: Unary, dtype: DType, x: &str) -> String {
    use Unary::*;
    let is_complex = dtype == DType::Complex64;
    match op {
        LogicalNot => format!("{x} ^ 1"),
        Negative if dtype.is_integer() => wrapping(dtype, "0", "-", x),
        Negative if !is_complex => format!("-{x}"),
        Square => binary(Binary::Multiply, dtype, x, x),
        Abs if dtype == DType::Bool || dtype.is_unsigned() => x.to_owned(),
        Sign if dtype.is_unsigned() => format!("{x} != 0"),
        Sign if dtype.is_signed() => format!("({})(({x} > 0) - ({x} < 0))", value_type(dtype)),
        Floor | Ceil | Trunc | Round if !dtype.is_inexact() => x.to_owned(),
        Invert => convert(computed_as(dtype), dtype, &format!("~{x}")),
        Real => format!("{x}.re"),
        Imag => format!("{x}.im"),
        Negative | Abs | Sign | Conjugate | Floor | Ceil | Trunc | Round | Sqrt | Rsqrt | Exp
        | Expm1 | Log | Log1p | Log2 | Log10 | Sin | Cos | Tan | Sinh | Cosh | Tanh | Arcsin
        | Arccos | Arctan | Arcsinh | Arccosh | Arctanh | Sigmoid | Erf | Erfinv => {
            call(op.name(), dtype, x)
        }
    }
}

/// `op` must accept `dtype`, which is that of both operands.
pub(crate) fn binary(op: Binary, dtype: DType, a: &str, b: &str) -> String {
    use Binary::*;
    let is_bool = dtype == DType::Bool;
    let function = |name| call(name, dtype, &format!("{a}, {b}"));
    // C has no operators for the complex struct.
    let operator = |name| match dtype {
        DType::Complex64 => function(name),
        _ => format!("{a} {} {b}", op.name()),
    };
    match op {
        BitwiseXor => format!("{a} ^ {b}"),
        LogicalOr | BitwiseOr => format!("{a} | {b}"),
        LogicalAnd | BitwiseAnd => format!("{a} & {b}"),
        Add | Maximum if is_bool => binary(LogicalOr, dtype, a, b),
        Multiply | Minimum if is_bool => binary(LogicalAnd, dtype, a, b),
        Add | Subtract | Multiply if dtype.is_integer() => wrapping(dtype, a, op.name(), b),
        Maximum if dtype.is_integer() => format!("{a} > {b} ? {a} : {b}"),
        Minimum if dtype.is_integer() => format!("{a} < {b} ? {a} : {b}"),
        Add => operator("add"),
        Subtract => operator("subtract"),
        Multiply => operator("multiply"),
        Divide => operator("divide"),
        Less => operator("less"),
        LessEqual => operator("less_equal"),
        Greater => operator("greater"),
        GreaterEqual => operator("greater_equal"),
        Equal => operator("equal"),
        NotEqual => operator("not_equal"),
        FloorDivide => function("floor_divide"),
        Remainder => function("remainder"),
        Power => small_power(dtype, a, b).unwrap_or_else(|| function("power")),
        Maximum | Minimum | Arctan2 | Logaddexp | LeftShift | RightShift => function(op.name()),
    }
}

/// `yes` where the truth value `test` holds, and else `no`. It evaluates both.
pub(crate) fn select(dtype: DType, test: &str, yes: &str, no: &str) -> String {
    call("select", dtype, &format!("{test}, {yes}, {no}"))
}

/// A call of the prelude's function. A narrow integer is computed in 32 bits, and then wraps.
fn call(name: &str, dtype: DType, operands: &str) -> String {
    convert(computed_as(dtype), dtype, &format!("{name}_{}({operands})", suffix(dtype)))
}

/// Arithmetic that could overflow a signed type is done unsigned, as NVRTC has no `-fwrapv`.
fn wrapping(dtype: DType, a: &str, operator: &str, b: &str) -> String {
    let ty = value_type(dtype);
    match (dtype, operator) {
        (DType::Uint32 | DType::Uint64, _) => format!("{a} {operator} {b}"),
        (DType::Int64, _) => format!("({ty})((unsigned long){a} {operator} {b})"),
        (DType::Int32, _) | (DType::Uint16, "*") => format!("({ty})((unsigned){a} {operator} {b})"),
        _ => format!("({ty})({a} {operator} {b})"),
    }
}

/// A literal power that one or two operations give about as accurately as `pow` does.
fn small_power(dtype: DType, base: &str, exponent: &str) -> Option<String> {
    let is = |value: i32| exponent == literal(value.into(), dtype);
    if is(2) {
        Some(unary(Unary::Square, dtype, base))
    } else if is(3) && dtype.is_float() {
        Some(format!("{base} * {base} * {base}"))
    } else if is(-1) && dtype.is_float() {
        Some(format!("1 / {base}"))
    } else {
        None
    }
}

/// Whether the op on this dtype computes in `float64`, as most complex functions do.
pub(crate) fn needs_doubles(op: &Op, dtype: DType) -> bool {
    let expression = match *op {
        Op::Unary(op) if dtype == DType::Complex64 => unary(op, dtype, "a"),
        Op::Binary(op) if dtype == DType::Complex64 => binary(op, dtype, "a", "b"),
        _ => return dtype == DType::Float64,
    };
    prelude(Dialect::Metal, &expression).contains("double")
}
