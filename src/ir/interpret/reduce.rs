//! Reductions, running sums and matrix products.

use num_complex::Complex64;

use super::arithmetic::{binary, widen};
use super::layout::{by_axis, tabulate};
use crate::error::{Result, ensure};
use crate::ir::{Axes, Binary, DType, Reduction, Scalar, Tensor, size};

/// The sum in the widest type of its kind; the caller rounds it.
fn sum(dtype: DType, terms: impl Iterator<Item = Scalar>) -> Scalar {
    if dtype.is_inexact() {
        narrow(dtype, terms.map(widen).sum())
    } else {
        Scalar::Int(terms.filter_map(Scalar::integer).fold(0, i128::wrapping_add))
    }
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
        let choose = match kind {
            Reduction::Sum => return sum(dtype, elements),
            Reduction::Max => Binary::Maximum,
            Reduction::Min => Binary::Minimum,
        };
        elements.fold(x.element(corner), |best, next| binary(choose, best, next, dtype))
    })
}

/// Rounds after each step, as NumPy does.
pub(super) fn cumsum(x: &Tensor, axis: usize, reverse: bool) -> Tensor {
    let (dtype, mut words) = (x.dtype(), x.words().to_vec());
    let (length, inner) = (x.shape()[axis], size(&x.shape()[axis + 1..]));
    for step in (0..words.len()).filter(|step| step / inner % length > 0) {
        let at = if reverse { x.words().len() - 1 - step } else { step };
        let so_far = Scalar::from_word(words[if reverse { at + inner } else { at - inner }], dtype);
        words[at] = binary(Binary::Add, so_far, x.element(at), dtype).cast(dtype).to_word();
    }
    Tensor::from_words(dtype, x.shape().to_vec(), words)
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
