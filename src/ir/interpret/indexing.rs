//! Updates, and reads through index arrays.

use super::arithmetic::binary;
use super::layout::{Region, agree_off, pick};
use crate::error::{Result, ensure};
use crate::ir::{Binary, Mode, Repeats, Scalar, Tensor, size};

/// `base`, with each element of `value` in turn set or added at `target(its position)`.
fn write(base: &Tensor, value: &Tensor, mode: Mode, target: impl Fn(usize) -> usize) -> Tensor {
    let (dtype, mut words) = (base.dtype(), base.words().to_vec());
    for (at, new) in value.elements().enumerate() {
        let word = &mut words[target(at)];
        *word = match mode {
            Mode::Set => new,
            Mode::Inc => {
                binary(Binary::Add, Scalar::from_word(*word, dtype), new, dtype).cast(dtype)
            }
        }
        .to_word();
    }
    Tensor::from_words(dtype, base.shape().to_vec(), words)
}

fn check_value(value: &Tensor, shape: &[usize]) -> Result<()> {
    ensure!(value.shape() == shape, "a value of shape {:?} cannot fill {shape:?}", value.shape());
    Ok(())
}

pub(super) fn update(base: &Tensor, value: &Tensor, region: &Region, mode: Mode) -> Result<Tensor> {
    check_value(value, &region.shape)?;
    Ok(write(base, value, mode, region.positions(base.shape())))
}

/// The position on an axis that an index names, counting from the end if it is negative.
fn position(index: Scalar, axis: usize, length: usize) -> Result<usize> {
    let (index, limit) = (index.integer().expect("indices are integers"), length as i128);
    ensure!(
        (-limit..limit).contains(&index),
        "index {index} is out of range for axis {axis} of length {length}"
    );
    Ok(index.rem_euclid(limit) as usize)
}

/// What `source[:, ..., :, i, j, ...]` names. The source is seen as `(outer, rows, inner)`, where
/// the rows are the indexed axes taken together.
struct Selection {
    shape: Vec<usize>,
    picked_rows: Vec<usize>,
    rows: usize,
    inner: usize,
}

impl Selection {
    fn new(source: &[usize], axis: usize, indices: &[&Tensor]) -> Result<Selection> {
        let (indexed, after) = source[axis..].split_at(indices.len());
        let mut picked_rows = vec![0; size(indices[0].shape())];
        for (offset, (index, &length)) in indices.iter().zip(indexed).enumerate() {
            ensure!(index.shape() == indices[0].shape(), "the index arrays differ in shape");
            for (row, element) in picked_rows.iter_mut().zip(index.elements()) {
                *row = *row * length + position(element, axis + offset, length)?;
            }
        }
        let shape = [&source[..axis], indices[0].shape(), after].concat();
        Ok(Selection { shape, picked_rows, rows: size(indexed), inner: size(after) })
    }

    /// The position in the source of the selected element at `at`.
    fn source(&self, at: usize) -> usize {
        let (block, inner) = (at / self.inner, at % self.inner);
        let (outer, pick) = (block / self.picked_rows.len(), block % self.picked_rows.len());
        (outer * self.rows + self.picked_rows[pick]) * self.inner + inner
    }

    fn names_an_element_twice(&self) -> bool {
        let mut rows = self.picked_rows.clone();
        rows.sort_unstable();
        size(&self.shape) > 0 && rows.windows(2).any(|pair| pair[0] == pair[1])
    }
}

pub(super) fn gather(source: &Tensor, axis: usize, indices: &[&Tensor]) -> Result<Tensor> {
    let selection = Selection::new(source.shape(), axis, indices)?;
    pick(source, &selection.shape, |at| selection.source(at))
}

/// Where any value may win a set, the last one does.
pub(super) fn scatter(
    base: &Tensor,
    value: &Tensor,
    axis: usize,
    indices: &[&Tensor],
    mode: Mode,
    repeats: Repeats,
) -> Result<Tensor> {
    let selection = Selection::new(base.shape(), axis, indices)?;
    check_value(value, &selection.shape)?;
    ensure!(
        repeats != Repeats::Never || !selection.names_an_element_twice(),
        "an update that promises `:unique true` names an element twice"
    );
    Ok(write(base, value, mode, |at| selection.source(at)))
}

pub(super) fn take_along(source: &Tensor, index: &Tensor, axis: usize) -> Result<Tensor> {
    let (from, shape) = (source.shape(), index.shape());
    ensure!(agree_off(axis, from, shape), "indices of shape {shape:?} do not fit {from:?}");
    let positions = index.elements().map(|element| position(element, axis, from[axis]));
    let positions = positions.collect::<Result<Vec<usize>>>()?;
    let inner = size(&shape[axis + 1..]);
    pick(source, shape, |at| {
        let outer = at / inner / shape[axis];
        (outer * from[axis] + positions[at]) * inner + at % inner
    })
}
