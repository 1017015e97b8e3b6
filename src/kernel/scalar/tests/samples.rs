//! The values that the ops are tried on.

use std::f64::consts::{FRAC_PI_2, PI};

use fastrand::Rng;

use super::harness::decode;
use crate::ir::{DType, Scalar, Tensor};

pub fn column(dtype: DType, values: impl IntoIterator<Item = Scalar>) -> Tensor {
    let words: Vec<u64> = values.into_iter().map(|value| value.cast(dtype).to_word()).collect();
    Tensor::from_words(dtype, vec![words.len()], words)
}

/// One or two columns: every combination of edge values, and then random ones.
pub fn operands(dtype: DType, arity: usize) -> Vec<Tensor> {
    let edges = edges(dtype);
    let mut columns = vec![edges.clone(); arity];
    if let [a, b] = &mut columns[..] {
        (*a, *b) = edges.iter().flat_map(|&a| edges.iter().map(move |&b| (a, b))).unzip();
    } else if dtype.is_float() {
        columns[0].extend(thresholds(dtype));
    }
    let mut rng = Rng::with_seed(11);
    let count = if dtype.is_float() && !dtype.is_half() { 2000 } else { 400 };
    for values in &mut columns {
        values.extend((0..count).map(|_| random(dtype, &mut rng)));
    }
    columns.into_iter().map(|values| column(dtype, values)).collect()
}

pub fn edges(dtype: DType) -> Vec<Scalar> {
    let signed = |values: &[f64]| values.iter().flat_map(|&x| [x, -x]).collect::<Vec<_>>();
    let values: Vec<Scalar> = if let Some(range) = dtype.integer_range() {
        let (low, high) = range.into_inner();
        let small = [-64, -7, -2, -1, 0, 1, 2, 3, 7, 8, 15, 16, 31, 32, 63, 64];
        [low, low + 1, high / 2, high - 1, high].into_iter().chain(small).map(Scalar::Int).collect()
    } else if dtype.is_float() {
        let infinity = Scalar::from(f64::INFINITY).to_bits(dtype);
        let least_normal = 1 << infinity.trailing_zeros();
        let extremes = [1, least_normal - 1, least_normal, infinity - 1, infinity];
        let extremes = extremes.map(|bits| decode(bits, dtype).real());
        let plain = [0.0, 0.1, 0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 16777215.0, 1e10];
        [signed(&extremes), signed(&plain), vec![f64::NAN]]
            .concat()
            .into_iter()
            .map(Into::into)
            .collect()
    } else if dtype == DType::Complex64 {
        let parts = [0.0, -0.0, 1.0, -2.0, 0.5, f32::INFINITY, f32::NEG_INFINITY, f32::NAN];
        parts.iter().flat_map(|&re| parts.map(|im| Scalar::Complex(re, im))).collect()
    } else {
        vec![false.into(), true.into()]
    };
    values.into_iter().map(|value| value.cast(dtype)).collect()
}

/// The neighbours of the points where a function overflows, underflows, or has a zero or a pole.
fn thresholds(dtype: DType) -> Vec<Scalar> {
    let (largest, least) = match dtype {
        DType::Float64 => (f64::MAX.ln(), 5e-324f64.ln()),
        _ => (f64::from(f32::MAX).ln(), f64::from(f32::from_bits(1)).ln()),
    };
    let ln2 = 2f64.ln();
    // The last is the float32 that is nearest to a multiple of pi / 2.
    let points = [1.0, largest, largest + ln2, least, least - ln2, FRAC_PI_2, PI, 7.729179e28];
    let limits = [7, 8, 15, 16, 23, 24, 31, 32, 52, 63, 64].map(|bits| 2f64.powi(bits));
    let around = |point: f64| {
        let bits = Scalar::from(point).to_bits(dtype);
        (bits - 3..=bits + 3).map(move |bits| decode(bits, dtype))
    };
    points.into_iter().chain(limits).flat_map(|x| [x, -x]).flat_map(around).collect()
}

fn random(dtype: DType, rng: &mut Rng) -> Scalar {
    let moderate = |rng: &mut Rng| (rng.f64() * 2.0 - 1.0) * 2f64.powi(rng.i32(-3..8));
    match dtype {
        _ if rng.u8(..3) == 0 => decode(rng.u64(..), dtype),
        DType::Complex64 => Scalar::Complex(moderate(rng) as f32, moderate(rng) as f32),
        _ if dtype.is_float() => moderate(rng).into(),
        _ => (rng.i64(..) >> rng.u32(..64)).into(),
    }
}
