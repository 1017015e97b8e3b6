//! Row-major positions, and the ops that only move elements.

use smallvec::SmallVec;

use crate::error::{Error, Result, ensure};
use crate::ir::{Axes, DType, Dim, Range, Scalar, Sizes, Tensor, size};

/// The most elements in one array. Each takes eight bytes here.
const MAX_ELEMENTS: usize = 1 << 28;

type Strides = SmallVec<[usize; 8]>;

pub(super) fn integer(dim: &Dim, sizes: &Sizes) -> Result<i64> {
    let value = dim.known().or_else(|| dim.eval(sizes));
    value.ok_or_else(|| Error::new(format!("the value of `{dim}` is not known")))
}

pub(super) fn length(dim: &Dim, sizes: &Sizes) -> Result<usize> {
    let value = integer(dim, sizes)?;
    usize::try_from(value).map_err(|_| Error::new(format!("a length cannot be {value}")))
}

pub(super) fn lengths(dims: &[Dim], sizes: &Sizes) -> Result<Vec<usize>> {
    dims.iter().map(|dim| length(dim, sizes)).collect()
}

/// Fails if an array of this shape is too large to hold, or to find positions in.
fn check_size(shape: &[usize]) -> Result<()> {
    let extent = shape.iter().try_fold(1usize, |size, &length| size.checked_mul(length.max(1)));
    ensure!(
        extent.is_some() && size(shape) <= MAX_ELEMENTS,
        "the shape {shape:?} is above the interpreter's limit of {MAX_ELEMENTS} elements"
    );
    Ok(())
}

/// The array that has `word_at(position)` at each position.
fn tabulate_words(
    dtype: DType,
    shape: &[usize],
    word_at: impl FnMut(usize) -> u64,
) -> Result<Tensor> {
    check_size(shape)?;
    let mut words = Vec::new();
    let has_room = words.try_reserve_exact(size(shape)).is_ok();
    ensure!(has_room, "there is no memory for an array of shape {shape:?}");
    words.extend((0..size(shape)).map(word_at));
    Ok(Tensor::from_words(dtype, shape.to_vec(), words))
}

/// The array that has `element_at(position)`, converted to `dtype`, at each position.
pub(super) fn tabulate(
    dtype: DType,
    shape: &[usize],
    mut element_at: impl FnMut(usize) -> Scalar,
) -> Result<Tensor> {
    tabulate_words(dtype, shape, |at| element_at(at).cast(dtype).to_word())
}

pub(super) fn full(dtype: DType, shape: &[usize], value: Scalar) -> Result<Tensor> {
    let word = value.cast(dtype).to_word();
    tabulate_words(dtype, shape, |_| word)
}

/// The array that has the element of `x` from `source(position)` at each position.
pub(super) fn pick(x: &Tensor, shape: &[usize], source: impl Fn(usize) -> usize) -> Result<Tensor> {
    tabulate_words(x.dtype(), shape, |at| x.words()[source(at)])
}

/// The index on each axis of the element at `position`, as `(axis, index)`.
pub(super) fn coordinates(
    shape: &[usize],
    mut position: usize,
) -> impl Iterator<Item = (usize, usize)> {
    shape.iter().enumerate().rev().map(move |(axis, &length)| {
        let index = position % length;
        position /= length;
        (axis, index)
    })
}

fn strides(shape: &[usize]) -> Strides {
    (0..shape.len()).map(|axis| size(&shape[axis + 1..])).collect()
}

/// Maps positions in `from` to positions in `to`, of one rank, by `index_for(axis, index)`.
pub(super) fn by_axis(
    from: &[usize],
    to: &[usize],
    index_for: impl Fn(usize, usize) -> usize,
) -> impl Fn(usize) -> usize {
    let strides = strides(to);
    move |at| coordinates(from, at).map(|(axis, k)| index_for(axis, k) * strides[axis]).sum()
}

pub(super) fn broadcast(x: &Tensor, shape: &[usize]) -> Result<Tensor> {
    let from = x.shape();
    let fits = from.len() == shape.len() && from.iter().zip(shape).all(|(a, b)| a == b || *a == 1);
    ensure!(fits, "cannot broadcast {from:?} to {shape:?}");
    pick(x, shape, by_axis(shape, from, |axis, k| if from[axis] == 1 { 0 } else { k }))
}

pub(super) fn reshape(x: &Tensor, shape: &[usize]) -> Result<Tensor> {
    ensure!(size(shape) == size(x.shape()), "cannot reshape {:?} to {shape:?}", x.shape());
    pick(x, shape, |at| at)
}

pub(super) fn transpose(x: &Tensor, order: &[usize]) -> Result<Tensor> {
    let shape: Vec<usize> = order.iter().map(|&axis| x.shape()[axis]).collect();
    let strides = strides(x.shape());
    pick(x, &shape, |at| coordinates(&shape, at).map(|(axis, k)| k * strides[order[axis]]).sum())
}

pub(super) fn flip(x: &Tensor, axes: Axes) -> Result<Tensor> {
    let shape = x.shape();
    let mirrored = |axis, k| if axes.contains(axis) { shape[axis] - 1 - k } else { k };
    pick(x, shape, by_axis(shape, shape, mirrored))
}

pub(super) fn roll(x: &Tensor, along: usize, shift: i64) -> Result<Tensor> {
    let shape = x.shape();
    let back = |k: usize| (k as i128 - i128::from(shift)).rem_euclid(shape[along] as i128) as usize;
    pick(x, shape, by_axis(shape, shape, |axis, k| if axis == along { back(k) } else { k }))
}

pub(super) fn strided(x: &Tensor, shape: &[usize], strides: &[i64], offset: i64) -> Result<Tensor> {
    check_size(shape)?;
    let source = |at| {
        let steps = coordinates(shape, at).map(|(axis, k)| k as i128 * i128::from(strides[axis]));
        i128::from(offset) + steps.sum::<i128>()
    };
    let count = x.words().len();
    let is_inside = (0..size(shape)).all(|at| (0..count as i128).contains(&source(at)));
    ensure!(is_inside, "`as_strided` reads outside an array of {count} elements");
    pick(x, shape, |at| source(at) as usize)
}

/// A window with the numbers of one call, which lies inside its array.
pub(super) struct Region {
    pub shape: Vec<usize>,
    starts_and_steps: SmallVec<[(i64, i64); 8]>,
}

impl Region {
    pub fn new(window: &[Range], within: &[usize], sizes: &Sizes) -> Result<Region> {
        let mut region = Region { shape: Vec::new(), starts_and_steps: SmallVec::new() };
        for (range, &limit) in window.iter().zip(within) {
            let (start, step) = (integer(&range.start, sizes)?, integer(&range.step, sizes)?);
            let count = length(&range.count, sizes)?;
            let last = i128::from(start) + i128::from(step) * (count as i128 - 1);
            let inside = |position: i128| (0..limit as i128).contains(&position);
            ensure!(step != 0, "a slice step cannot be zero");
            ensure!(
                count == 0 || (inside(start.into()) && inside(last)),
                "the positions from {start} to {last} are out of range for an axis of length {limit}"
            );
            region.shape.push(count);
            region.starts_and_steps.push((start, step));
        }
        Ok(region)
    }

    /// Maps positions in the region to positions in its array.
    pub fn positions(&self, within: &[usize]) -> impl Fn(usize) -> usize {
        by_axis(&self.shape, within, |axis, k| {
            let (start, step) = self.starts_and_steps[axis];
            (start + step * k as i64) as usize
        })
    }
}

/// Writes `part` into the words of an array of shape `whole`, shifted by `offset(axis)`.
fn place(words: &mut [u64], whole: &[usize], part: &Tensor, offset: impl Fn(usize) -> usize) {
    let target = by_axis(part.shape(), whole, |axis, k| k + offset(axis));
    for (at, &word) in part.words().iter().enumerate() {
        words[target(at)] = word;
    }
}

pub(super) fn pad(x: &Tensor, widths: &[(usize, usize)], value: Scalar) -> Result<Tensor> {
    let padded = |(&length, &(before, after)): (&usize, &(usize, usize))| {
        length.saturating_add(before).saturating_add(after)
    };
    let shape: Vec<usize> = x.shape().iter().zip(widths).map(padded).collect();
    check_size(&shape)?;
    let mut words = vec![value.cast(x.dtype()).to_word(); size(&shape)];
    place(&mut words, &shape, x, |axis| widths[axis].0);
    Ok(Tensor::from_words(x.dtype(), shape, words))
}

/// Whether two shapes differ at most on `axis`.
pub(super) fn agree_off(axis: usize, a: &[usize], b: &[usize]) -> bool {
    a.len() == b.len() && (0..a.len()).all(|other| other == axis || a[other] == b[other])
}

pub(super) fn concatenate(parts: &[&Tensor], along: usize) -> Result<Tensor> {
    let mut shape = parts[0].shape().to_vec();
    for part in &parts[1..] {
        let other = part.shape();
        ensure!(agree_off(along, &shape, other), "cannot concatenate {shape:?} and {other:?}");
        shape[along] = shape[along].saturating_add(other[along]);
    }
    check_size(&shape)?;
    let (mut words, mut start) = (vec![0; size(&shape)], 0);
    for part in parts {
        place(&mut words, &shape, part, |axis| if axis == along { start } else { 0 });
        start += part.shape()[along];
    }
    Ok(Tensor::from_words(parts[0].dtype(), shape, words))
}
