//! How far apart two results are, and how finely each dtype tells numbers apart.

use crate::ir::{Binary, DType, Mode, Op, Reduction, Scalar, Scan, Tensor};

/// Whether two arrays differ in no more than the signs of zeros.
pub(super) fn agree(a: &Tensor, b: &Tensor) -> bool {
    let same_type = a.dtype() == b.dtype() && a.shape() == b.shape();
    same_type && a.elements().zip(b.elements()).all(|(a, b)| distance(a, b) == 0.0)
}

/// Infinite between unequal integers, and where a NaN or an infinity comes or goes.
pub(super) fn distance(a: Scalar, b: Scalar) -> f64 {
    if a.integer().is_some() {
        return if a == b { 0.0 } else { f64::INFINITY };
    }
    let gap = |(a, b): (f64, f64)| match (a - b).abs() {
        _ if a == b || (a.is_nan() && b.is_nan()) => 0.0,
        gap if gap.is_nan() => f64::INFINITY,
        gap => gap,
    };
    parts(a).into_iter().zip(parts(b)).map(gap).sum()
}

/// The real and the imaginary part.
pub(super) fn parts(number: Scalar) -> [f64; 2] {
    match number {
        Scalar::Complex(real, imaginary) => [real.into(), imaginary.into()],
        _ => [number.real(), 0.0],
    }
}

/// The limits of a floating-point dtype.
#[derive(Clone, Copy)]
pub(super) struct Format {
    /// Binary digits.
    pub digits: i32,
    /// The exponents of the largest and the smallest number.
    pub most: i32,
    pub least: i32,
}

impl Format {
    pub fn of(dtype: DType) -> Format {
        let (digits, most, least) = match dtype {
            DType::Float16 => (11, 15, -24),
            DType::Bfloat16 => (8, 127, -133),
            DType::Float64 => (53, 1023, -1074),
            _ => (24, 127, -149),
        };
        Format { digits, most, least }
    }

    /// The relative error of one rounding.
    pub fn epsilon(self) -> f64 {
        libm::ldexp(1.0, -self.digits)
    }

    pub fn largest(self) -> f64 {
        libm::ldexp(2.0 - 2.0 * self.epsilon(), self.most)
    }

    pub fn smallest(self) -> f64 {
        libm::ldexp(1.0, self.least)
    }

    /// The error of rounding a number of this magnitude.
    pub fn rounding_of(self, magnitude: f64) -> f64 {
        if magnitude == 0.0 { 0.0 } else { (magnitude * self.epsilon()).max(self.smallest()) }
    }
}

pub(super) fn is_sum(op: &Op) -> bool {
    matches!(
        op,
        Op::Binary(Binary::Add | Binary::Subtract)
            | Op::Update { mode: Mode::Inc, .. }
            | Op::Scatter { mode: Mode::Inc, .. }
            | Op::SliceGrad { .. }
            | Op::Reduce { kind: Reduction::Sum, .. }
            | Op::Scan(Scan { kind: Reduction::Sum, .. })
            | Op::Matmul
    )
}
