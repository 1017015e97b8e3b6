//! How far two results may differ; see "Floating point" in docs/format.md.

use crate::ir::{Binary, DType, Graph, Mode, Op, Reduction, Scalar, Tensor};

/// How many roundings a reordered sum may be off by.
const ROUNDINGS: f64 = 16.0;

/// What is forgiven. Dtypes, shapes, integers, NaNs and infinities always have to match.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Leeway {
    Nothing,
    SignOfZero,
    /// The sign of zero, and a difference up to this.
    Within(f64),
}

impl Leeway {
    /// For sums in another order, where these are all the values on the way to the result.
    /// The error of a sum goes with its terms, and not with what is left once they cancel.
    pub fn for_sums<'a>(values: impl IntoIterator<Item = &'a Tensor>) -> Leeway {
        let (mut epsilon, mut largest) = (0.0, 0.0);
        for tensor in values.into_iter().filter(|tensor| tensor.dtype().is_inexact()) {
            epsilon = epsilon_of(tensor.dtype()).max(epsilon);
            let finite = tensor.elements().flat_map(parts).filter(|part| part.is_finite());
            largest = finite.map(f64::abs).fold(largest, f64::max);
        }
        Leeway::Within(ROUNDINGS * epsilon * largest)
    }

    pub fn forgives(self, expected: Scalar, found: Scalar) -> bool {
        let allowed = match self {
            _ if expected == found => return true,
            _ if expected.integer().is_some() => return false,
            Leeway::Nothing => return false,
            Leeway::SignOfZero => 0.0,
            Leeway::Within(allowed) => allowed,
        };
        let near =
            |(a, b): (f64, f64)| a == b || (a.is_nan() && b.is_nan()) || (a - b).abs() <= allowed;
        parts(expected).into_iter().zip(parts(found)).all(near)
    }

    pub fn accepts(self, expected: &Tensor, found: &Tensor) -> bool {
        let same_type = expected.dtype() == found.dtype() && expected.shape() == found.shape();
        same_type && expected.elements().zip(found.elements()).all(|(a, b)| self.forgives(a, b))
    }
}

/// The real and the imaginary part.
pub(super) fn parts(number: Scalar) -> [f64; 2] {
    match number {
        Scalar::Complex(real, imaginary) => [real.into(), imaginary.into()],
        _ => [number.real(), 0.0],
    }
}

/// The relative error of one rounding.
pub(super) fn epsilon_of(dtype: DType) -> f64 {
    let digits = match dtype {
        DType::Bfloat16 => 8,
        DType::Float16 => 11,
        DType::Float64 => 53,
        _ => 24,
    };
    libm::ldexp(1.0, -digits)
}

/// Whether any op in the graph adds floats.
pub(super) fn has_float_sum(graph: &Graph) -> bool {
    graph.values().any(|value| graph.ty(value).dtype.is_inexact() && is_sum(&graph[value].op))
}

pub(super) fn is_sum(op: &Op) -> bool {
    matches!(
        op,
        Op::Binary(Binary::Add | Binary::Subtract)
            | Op::Update { mode: Mode::Inc, .. }
            | Op::Scatter { mode: Mode::Inc, .. }
            | Op::SliceGrad { .. }
            | Op::Reduce { kind: Reduction::Sum, .. }
            | Op::Cumsum { .. }
            | Op::Matmul
    )
}
