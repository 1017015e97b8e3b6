//! Reductions, scans, sorts and matrix products.

use num_complex::Complex64;

use super::arithmetic::{binary, widen};
use super::layout::{by_axis, tabulate};
use crate::error::{Result, ensure};
use crate::ir::{Axes, Binary, DType, Reduction, Scalar, Scan, Sort, Tensor, size};

/// The sum in the widest type of its kind; the caller rounds it.
fn sum(dtype: DType, terms: impl Iterator<Item = Scalar>) -> Scalar {
    if dtype.is_inexact() {
        narrow(dtype, terms.map(widen).sum())
    } else {
        Scalar::Int(terms.filter_map(Scalar::integer).fold(0, i128::wrapping_add))
    }
}

/// As [`sum`], for the product.
fn product(dtype: DType, factors: impl Iterator<Item = Scalar>) -> Scalar {
    let wide = if dtype.is_float() { DType::Float64 } else { dtype };
    let times = |so_far, next| binary(Binary::Multiply, so_far, next, wide).cast(wide);
    factors.reduce(times).unwrap_or(Reduction::Prod.identity(dtype))
}

fn narrow(dtype: DType, total: Complex64) -> Scalar {
    match dtype {
        DType::Complex64 => Scalar::Complex(total.re as f32, total.im as f32),
        _ => Scalar::Float(total.re),
    }
}

pub(super) fn reduce(x: &Tensor, kind: Reduction, axes: Axes) -> Result<Tensor> {
    let (dtype, from) = (x.dtype(), x.shape());
    let only = |reduced: bool| -> Vec<usize> {
        let length = |axis| if axes.contains(axis) == reduced { from[axis] } else { 1 };
        (0..from.len()).map(length).collect()
    };
    let (kept, group) = (only(false), only(true));
    let count = size(&group);
    ensure!(count > 0 || kind == Reduction::Sum, "`{}` of no elements has no value", kind.name());
    let (corner, offset) = (by_axis(&kept, from, |_, k| k), by_axis(&group, from, |_, k| k));
    tabulate(dtype, &kept, |at| {
        let corner = corner(at);
        let elements = (0..count).map(|k| x.element(corner + offset(k)));
        let choose = |best, next| binary(kind.step(), best, next, dtype);
        match kind {
            Reduction::Sum => sum(dtype, elements),
            Reduction::Prod => product(dtype, elements),
            Reduction::Max | Reduction::Min => elements.fold(x.element(corner), choose),
        }
    })
}

/// Rounds after each step, as NumPy does.
pub(super) fn scan(x: &Tensor, Scan { kind, axis, reverse, exclusive }: Scan) -> Tensor {
    let (dtype, mut words) = (x.dtype(), x.words().to_vec());
    let (length, inner) = (x.shape()[axis], size(&x.shape()[axis + 1..]));
    for step in 0..words.len() {
        let at = if reverse { words.len() - 1 - step } else { step };
        let before = || if reverse { at + inner } else { at - inner };
        let extended = |next| {
            let so_far = Scalar::from_word(words[before()], dtype);
            binary(kind.step(), so_far, x.element(next), dtype).cast(dtype)
        };
        let result = match (step / inner % length, exclusive) {
            (0, false) => continue,
            (0, true) => kind.identity(dtype),
            (1, true) => x.element(before()),
            (_, false) => extended(at),
            (_, true) => extended(before()),
        };
        words[at] = result.to_word();
    }
    Tensor::from_words(dtype, x.shape().to_vec(), words)
}

pub(super) fn sort(x: &Tensor, sort: &Sort, places: std::ops::Range<usize>) -> Result<Tensor> {
    let (length, inner) = (x.shape()[sort.axis], size(&x.shape()[sort.axis + 1..]));
    ensure!(places.end <= length, "`{}` of {length} elements has no {places:?}", sort.name());
    let mut shape = x.shape().to_vec();
    shape[sort.axis] = places.len();
    let place = |row: usize, k: usize| (row / inner * length + k) * inner + row % inner;
    let order = |row: usize| {
        let mut order: Vec<usize> = (0..length).collect();
        order.sort_by(|&a, &b| {
            let (a, b) = (x.element(place(row, a)), x.element(place(row, b)));
            let of_floats = a
                .real()
                .partial_cmp(&b.real())
                .unwrap_or(a.real().is_nan().cmp(&b.real().is_nan()));
            a.integer().cmp(&b.integer()).then(of_floats)
        });
        order
    };
    let orders: Vec<Vec<usize>> = (0..size(&shape) / places.len().max(1)).map(order).collect();
    tabulate(if sort.positions { DType::Uint32 } else { x.dtype() }, &shape, |at| {
        let row = at / inner / places.len() * inner + at % inner;
        let k = orders[row][places.start + at / inner % places.len()];
        if sort.positions { Scalar::Int(k as i128) } else { x.element(place(row, k)) }
    })
}

pub(super) fn matmul(a: &Tensor, b: &Tensor) -> Result<Tensor> {
    let (left, right) = (a.shape(), b.shape());
    let (rows, depth) = (left[left.len() - 2], left[left.len() - 1]);
    let (batch_axes, columns) = (&right[..right.len() - 2], right[right.len() - 1]);
    let fits = left.starts_with(batch_axes) && right[batch_axes.len()] == depth;
    ensure!(fits, "cannot multiply matrices of shapes {left:?} and {right:?}");
    let shape = [&left[..left.len() - 1], &[columns]].concat();
    tabulate(a.dtype(), &shape, |at| {
        let (row, column) = (at / columns, at % columns);
        let batch = if batch_axes.is_empty() { 0 } else { row / rows };
        let products = (0..depth).map(|k| {
            let in_b = (batch * depth + k) * columns + column;
            widen(a.element(row * depth + k)) * widen(b.element(in_b))
        });
        narrow(a.dtype(), products.sum())
    })
}
