//! Whether two arrays agree, and where they first do not.

use super::{arithmetic::widen, layout::coordinates};
use crate::error::{Result, bail, ensure};
use crate::ir::{DType, Scalar, Tensor};

/// How alike two arrays must be. Dtypes, shapes, integers and truth values always match exactly.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Closeness {
    /// Every bit, except that all NaNs are one.
    Exact,
    /// Rounding and the sign of zero are forgiven. NaNs and infinities must match.
    Tolerant,
}

/// Fails with a description of the first difference, if there is one.
pub(crate) fn compare(expected: &Tensor, found: &Tensor, closeness: Closeness) -> Result<()> {
    let (dtype, shape) = (expected.dtype(), expected.shape());
    let same_type = dtype == found.dtype() && shape == found.shape();
    ensure!(same_type, "expected {}, found {}", expected.ty(), found.ty());
    let tolerance = tolerance(dtype).filter(|_| closeness == Closeness::Tolerant);
    let agree = |a, b| a == b || tolerance.is_some_and(|tolerance| is_close(a, b, tolerance));
    let Some(at) = expected.elements().zip(found.elements()).position(|(a, b)| !agree(a, b)) else {
        return Ok(());
    };
    let mut index: Vec<usize> = coordinates(shape, at).map(|(_, k)| k).collect();
    index.reverse();
    let (expected, found) = (show(expected.element(at), dtype), show(found.element(at), dtype));
    bail!("at {index:?}: expected {expected}, found {found}")
}

/// The error allowed, relative to one plus the magnitude: that of a short computation.
fn tolerance(dtype: DType) -> Option<f64> {
    match dtype {
        DType::Bfloat16 => Some(4e-2),
        DType::Float16 => Some(5e-3),
        DType::Float32 | DType::Complex64 => Some(1e-4),
        DType::Float64 => Some(1e-9),
        _ => None,
    }
}

fn is_close(a: Scalar, b: Scalar, tolerance: f64) -> bool {
    let (a, b) = (widen(a), widen(b));
    let finite = [a.re, a.im, b.re, b.im].into_iter().filter(|part| part.is_finite());
    let allowed = tolerance * (1.0 + finite.map(f64::abs).fold(0.0, f64::max));
    let near = |a: f64, b: f64| a == b || (a.is_nan() && b.is_nan()) || (a - b).abs() <= allowed;
    near(a.re, b.re) && near(a.im, b.im)
}

fn show(element: Scalar, dtype: DType) -> String {
    match element {
        Scalar::Bool(value) => value.to_string(),
        Scalar::Int(value) => value.to_string(),
        Scalar::Float(value) if dtype == DType::Float64 => format!("{value:?}"),
        Scalar::Float(value) => format!("{:?}", value as f32),
        Scalar::Complex(re, im) => format!("{re:?}{im:+?}j"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn row(dtype: DType, elements: &[f64]) -> Tensor {
        Tensor::new(dtype, &[1, elements.len()], elements.iter().copied()).unwrap()
    }

    /// Whether two numbers agree: exactly, and tolerantly.
    fn agree(dtype: DType, a: f64, b: f64) -> [bool; 2] {
        [Closeness::Exact, Closeness::Tolerant]
            .map(|closeness| compare(&row(dtype, &[a]), &row(dtype, &[b]), closeness).is_ok())
    }

    #[test]
    fn only_rounding_and_the_sign_of_zero_are_forgiven() {
        assert_eq!(agree(DType::Float32, f64::NAN, -f64::NAN), [true, true]);
        assert_eq!(agree(DType::Float32, 0.0, -0.0), [false, true]);
        assert_eq!(agree(DType::Float16, 1.0, 1.002), [false, true]);
        assert_eq!(agree(DType::Float32, 1.0, 1.002), [false, false]);
        assert_eq!(agree(DType::Float32, f64::NAN, 0.0), [false, false]);
        assert_eq!(agree(DType::Float32, f64::INFINITY, 3e38), [false, false]);
        assert_eq!(agree(DType::Float32, f64::INFINITY, f64::NEG_INFINITY), [false, false]);
        assert_eq!(agree(DType::Int32, 1e9, 1e9 + 1.0), [false, false]);
    }

    #[test]
    fn the_first_difference_is_named() {
        let expected = row(DType::Float32, &[1.0, 0.1, 3.0]);
        let report = |found| compare(&expected, &found, Closeness::Tolerant).unwrap_err();
        let wrong_value = report(row(DType::Float32, &[1.0, 2.0, 4.0]));
        assert_eq!(wrong_value.message(), "at [0, 1]: expected 0.1, found 2.0");
        let wrong_type = report(row(DType::Float16, &[1.0]));
        assert_eq!(wrong_type.message(), "expected float32 (1, 3), found float16 (1, 1)");
    }
}
