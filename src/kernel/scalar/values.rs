//! The types that hold an element, its literals, and the conversions between them.

use crate::ir::DType::{self, *};
use crate::ir::Scalar;

/// The type of a buffer's element. A `long` has 64 bits wherever kernels run.
pub(crate) fn storage_type(dtype: DType) -> &'static str {
    match dtype {
        Bool | Uint8 => "unsigned char",
        Uint16 | Float16 | Bfloat16 => "unsigned short",
        Uint32 => "unsigned",
        Uint64 => "unsigned long",
        Int8 => "signed char",
        Int16 => "short",
        Int32 => "int",
        Int64 => "long",
        Float32 => "float",
        Float64 => "double",
        Complex64 => "complex64",
    }
}

/// The type of a variable. A truth value is an `int` that is 0 or 1.
pub(crate) fn value_type(dtype: DType) -> &'static str {
    storage_type(held_as(dtype))
}

fn held_as(dtype: DType) -> DType {
    match dtype {
        Bool => Int32,
        Float16 | Bfloat16 => Float32,
        _ => dtype,
    }
}

/// The dtype in which C does arithmetic on this one.
pub(super) fn computed_as(dtype: DType) -> DType {
    match dtype {
        Uint8 | Uint16 => Uint32,
        Int8 | Int16 => Int32,
        _ => held_as(dtype),
    }
}

/// How the names of the prelude's functions for this dtype end.
pub(super) fn suffix(dtype: DType) -> &'static str {
    match dtype {
        Uint8 | Uint16 | Uint32 => "u32",
        Uint64 => "u64",
        Bool | Int8 | Int16 | Int32 => "i32",
        Int64 => "i64",
        Float16 | Bfloat16 | Float32 => "f32",
        Float64 => "f64",
        Complex64 => "c64",
    }
}

/// The value of a buffer's element, which may be a subscript such as `x[i]`.
pub(crate) fn load(dtype: DType, stored: &str) -> String {
    match dtype {
        Bool => format!("{stored} != 0"),
        Float16 | Bfloat16 => format!("load_{dtype}({stored})"),
        _ => stored.to_owned(),
    }
}

/// What to assign to a buffer's element. It rounds a half. The value may be any expression.
pub(crate) fn store(dtype: DType, value: &str) -> String {
    if dtype.is_half() { format!("store_{dtype}({value})") } else { value.to_owned() }
}

/// The value at the dtype's own precision, which an op on halves exceeds. It may be any expression.
pub(crate) fn round(dtype: DType, value: &str) -> String {
    if dtype.is_half() { format!("round_{dtype}({value})") } else { value.to_owned() }
}

/// The value as an element of `dtype`, bit for bit. As in the IR, there is only one NaN.
pub(crate) fn literal(value: Scalar, dtype: DType) -> String {
    match value.cast(dtype) {
        Scalar::Bool(value) => u8::from(value).to_string(),
        Scalar::Int(value) => integer_literal(value, dtype),
        Scalar::Float(value) => float_literal(value, dtype),
        Scalar::Complex(re, im) => {
            let [re, im] = [re, im].map(|part| float_literal(part.into(), Float32));
            format!("make_c64({re}, {im})")
        }
    }
}

fn integer_literal(value: i128, dtype: DType) -> String {
    let ending = match dtype {
        Uint32 => "u",
        Uint64 => "ul",
        Int64 => "l",
        _ => "",
    };
    // C negates a positive literal, which for the lowest value has a wider type, or none.
    if value == i128::from(i32::MIN) || value == i128::from(i64::MIN) {
        format!("({}{ending} - 1)", value + 1)
    } else if value < 0 {
        format!("({value}{ending})")
    } else {
        format!("{value}{ending}")
    }
}

fn float_literal(value: f64, dtype: DType) -> String {
    let magnitude = match value.abs() {
        _ if value.is_nan() => return format!("NAN_{}", suffix(dtype).to_uppercase()),
        f64::INFINITY => format!("INF_{}", suffix(dtype).to_uppercase()),
        finite if dtype == Float64 => format!("{finite:?}"),
        finite => format!("{:?}f", finite as f32),
    };
    if value.is_sign_negative() { format!("(-{magnitude})") } else { magnitude }
}

/// As NumPy's `astype`. A cast to a half rounds, and only once. A float that is outside an
/// integer's range, or NaN, gives an unspecified value.
pub(crate) fn cast(from: DType, to: DType, x: &str) -> String {
    match (from, to) {
        _ if from == to => round(to, x),
        (Complex64, Bool) => format!("({x}.re != 0) | ({x}.im != 0)"),
        (Complex64, _) => cast(Float32, to, &format!("{x}.re")),
        (_, Complex64) => format!("make_c64({}, 0.0f)", cast(from, Float32, x)),
        (_, Bool) => format!("{x} != 0"),
        (Float64, Float16 | Bfloat16) | (Int32 | Uint32 | Int64 | Uint64, Bfloat16) => {
            round(to, &format!("narrow_to_odd_{}({x})", suffix(from)))
        }
        (_, Float16 | Bfloat16) => round(to, &cast(from, Float32, x)),
        _ if from.is_float() && to.is_integer() => {
            let wide = if to.bytes() < 4 { Int32 } else { to };
            convert(wide, to, &format!("{}_from_{}({x})", suffix(wide), suffix(from)))
        }
        _ => convert(from, to, x),
    }
}

/// C's own conversion, where the types differ.
pub(super) fn convert(from: DType, to: DType, x: &str) -> String {
    if held_as(from) == held_as(to) { x.to_owned() } else { format!("({}){x}", value_type(to)) }
}
