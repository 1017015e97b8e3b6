//! Data as Python source.

use crate::ir::{DType, Scalar, Tensor};

/// A string literal of printable ASCII.
pub(super) fn string(text: &str) -> String {
    let escaped = text.chars().map(|c| match c {
        '"' | '\\' => format!("\\{c}"),
        ' '..='~' => c.into(),
        '\0'..='\u{ffff}' => format!("\\u{:04x}", u32::from(c)),
        _ => format!("\\U{:08x}", u32::from(c)),
    });
    format!("\"{}\"", escaped.collect::<String>())
}

pub(super) fn tuple(items: &[String]) -> String {
    format!("({}{})", items.join(", "), if items.len() == 1 { "," } else { "" })
}

pub(super) fn dtype(dtype: DType) -> String {
    if dtype == DType::Bool { "mx.bool_".into() } else { format!("mx.{dtype}") }
}

/// The shortest text that MLX reads as this value of this dtype.
pub(super) fn number(value: Scalar, dtype: DType) -> String {
    match value {
        Scalar::Bool(value) => if value { "True" } else { "False" }.into(),
        // MLX reads a Python int as an int64, and then converts it.
        Scalar::Int(value) if dtype == DType::Uint64 => (value as i64).to_string(),
        Scalar::Int(value) => value.to_string(),
        Scalar::Float(value) => float(value, dtype == DType::Float64),
        Scalar::Complex(real, imaginary) => {
            format!("complex({}, {})", float(real.into(), false), float(imaginary.into(), false))
        }
    }
}

fn float(value: f64, is_double: bool) -> String {
    if value.is_nan() {
        return "mx.nan".into();
    }
    if value.is_infinite() {
        return if value < 0.0 { "-mx.inf" } else { "mx.inf" }.into();
    }
    // Python reads a double, which MLX rounds again.
    let short = format!("{:?}", value as f32);
    let survives = short.parse::<f64>().is_ok_and(|read| f64::from(read as f32) == value);
    if survives && !is_double { short } else { format!("{value:?}") }
}

/// The elements as nested lists. There must be some.
pub(super) fn nested_lists(tensor: &Tensor) -> String {
    let mut items: Vec<String> = tensor.elements().map(|x| number(x, tensor.dtype())).collect();
    for &length in tensor.shape().iter().rev() {
        items = items.chunks(length).map(|row| format!("[{}]", row.join(", "))).collect();
    }
    items.concat()
}
