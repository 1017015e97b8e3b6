//! A subscript taken apart: a window, a reshape of it, and the arrays that pick from that view.

use super::Index;
use crate::error::{Error, Result, ensure};
use crate::front::builder::{Builder, shape::check_rank};
use crate::ir::{DType, Dim, Range, Tensor, Value, Window, element_count, same_shape, show_shape};

/// The most elements to compute in order to find a constant mask.
const MASK_BUDGET: i64 = 1 << 26;

/// An array in a subscript.
#[derive(Clone, Copy)]
pub(super) enum Pick {
    /// Positions along one axis.
    Positions(Value),
    /// A mask that depends on the call. Its rank is at least 1.
    Mask(Value),
}

pub(super) struct Selection {
    pub window: Window,
    /// The window's shape without the axes of integers, and with the new axes.
    pub view: Vec<Dim>,
    /// The order of the view's axes that puts the picked ones side by side.
    pub order: Vec<usize>,
    /// The first picked axis in that order.
    pub axis: usize,
    pub picks: Vec<Pick>,
    /// Where NumPy puts the axes of the index arrays: at `axis`, or first.
    pub place: usize,
    /// Whether it is plain that no element is named twice.
    pub is_unique: bool,
}

/// The parts of a [`Selection`] while they are collected.
#[derive(Default)]
struct Parts {
    ranges: Vec<Range>,
    view: Vec<Dim>,
    picks: Vec<Pick>,
    picked_axes: Vec<usize>,
    may_repeat: bool,
}

impl Parts {
    fn keep(&mut self, range: Range) {
        self.view.push(range.count.clone());
        self.ranges.push(range);
    }

    fn keep_picked(&mut self, length: &Dim) {
        self.picked_axes.push(self.view.len());
        self.keep(Range::whole(length));
    }
}

impl Builder {
    pub(super) fn selection(&mut self, x: Value, subscript: &[Index]) -> Result<Selection> {
        let shape = self.type_of(x)?.shape;
        let spare = self.spare_axes(&shape, subscript)?;
        let mut parts = Parts::default();
        for item in subscript {
            let axis = parts.ranges.len();
            match item {
                Index::Int(index) => parts.ranges.push(self.position(index, &shape[axis], axis)?),
                Index::Slice { start, stop, step } => {
                    parts.keep(self.range([start, stop, step], &shape[axis])?);
                }
                Index::Ellipsis => {
                    shape[axis..][..spare].iter().for_each(|n| parts.keep(Range::whole(n)));
                }
                Index::NewAxis => parts.view.push(Dim::ONE),
                Index::Array(mask) if self.ty(*mask).dtype == DType::Bool => {
                    self.add_mask(&mut parts, *mask, &shape[axis..][..self.ty(*mask).rank()])?;
                }
                Index::Array(index) => {
                    parts.may_repeat |= !element_count(&self.ty(*index).shape).is(1);
                    parts.picks.push(Pick::Positions(*index));
                    parts.keep_picked(&shape[axis]);
                }
            }
            check_rank(parts.view.len())?;
        }
        shape[parts.ranges.len()..].iter().for_each(|length| parts.keep(Range::whole(length)));

        let Parts { ranges, view, picks, picked_axes, may_repeat } = parts;
        let side_by_side = picked_axes.windows(2).all(|pair| pair[0] + 1 == pair[1]);
        let mut order: Vec<usize> = (0..view.len()).collect();
        if !side_by_side {
            order.sort_by_key(|axis| !picked_axes.contains(axis));
        }
        let axis = picked_axes.first().copied().filter(|_| side_by_side).unwrap_or(0);
        let place = if arrays_are_separated(subscript) { 0 } else { axis };
        let window = ranges.into_iter().collect();
        Ok(Selection { window, view, order, axis, picks, place, is_unique: !may_repeat })
    }

    /// Checks the kinds of the items, and counts the axes that they leave.
    fn spare_axes(&self, shape: &[Dim], subscript: &[Index]) -> Result<usize> {
        let mut named = 0;
        for item in subscript {
            named += match item {
                Index::Int(_) | Index::Slice { .. } => 1,
                Index::Ellipsis | Index::NewAxis => 0,
                Index::Array(array) => {
                    let ty = self.type_of(*array)?;
                    let dtype = ty.dtype;
                    ensure!(
                        !dtype.is_inexact(),
                        "an index must be an integer or bool, not {dtype}"
                    );
                    if dtype == DType::Bool { ty.rank() } else { 1 }
                }
            };
        }
        let ellipses = subscript.iter().filter(|item| **item == Index::Ellipsis).count();
        ensure!(ellipses <= 1, "a subscript can have only one `...`");
        shape.len().checked_sub(named).ok_or_else(|| {
            let shape = show_shape(shape);
            Error::new(format!("too many indices: the subscript names {named} axes of {shape}"))
        })
    }

    fn add_mask(&mut self, parts: &mut Parts, mut mask: Value, lengths: &[Dim]) -> Result<()> {
        let own = self.ty(mask).shape.clone();
        self.need_index(same_shape(&own, lengths), || {
            let (own, lengths) = (show_shape(&own), show_shape(lengths));
            format!("a mask of shape {own} does not match axes of lengths {lengths}")
        })?;
        lengths.iter().for_each(|length| parts.keep_picked(length));
        if lengths.is_empty() {
            // A mask of rank 0 picks from a new axis.
            parts.picked_axes.push(parts.view.len());
            parts.view.push(Dim::ONE);
            mask = self.reshaped(mask, &[Dim::ONE])?;
        }
        match self.constant(mask, MASK_BUDGET)? {
            None => parts.picks.push(Pick::Mask(mask)),
            Some(mask) => {
                for positions in nonzero(&mask)? {
                    parts.picks.push(Pick::Positions(self.array(positions)?));
                }
            }
        }
        Ok(())
    }

    /// The window of `x`, reshaped and transposed so that the arrays can pick from it.
    pub(super) fn view(&mut self, x: Value, selection: &Selection) -> Result<Value> {
        let window = self.sliced(x, &selection.window)?;
        let view = self.reshaped(window, &selection.view)?;
        self.transposed(view, &selection.order)
    }
}

impl Selection {
    /// The index arrays, unless there is a mask that depends on the call.
    pub fn positions(&self) -> Option<Vec<Value>> {
        let positions = |pick: &Pick| match pick {
            Pick::Positions(index) => Some(*index),
            Pick::Mask(_) => None,
        };
        self.picks.iter().map(positions).collect()
    }

    /// The order that takes the axes of a gather's result, of this rank, to NumPy's.
    pub fn numpy_order(&self, rank: usize, index_rank: usize) -> Vec<usize> {
        let mut order: Vec<usize> = (0..rank).collect();
        order[self.place..self.axis + index_rank].rotate_right(index_rank);
        order
    }
}

/// Whether anything stands between the arrays, among which NumPy counts the integers here.
fn arrays_are_separated(subscript: &[Index]) -> bool {
    let is_array = |item: &Index| matches!(item, Index::Int(_) | Index::Array(_));
    let runs = subscript.chunk_by(|a, b| is_array(a) == is_array(b));
    runs.filter(|run| is_array(&run[0])).count() > 1
}

/// For each axis of the mask, where along it the true elements are.
fn nonzero(mask: &Tensor) -> Result<Vec<Tensor>> {
    let true_ones = mask.elements().enumerate().filter(|(_, element)| !element.is_zero());
    let flat: Vec<usize> = true_ones.map(|(position, _)| position).collect();
    let along = |axis: usize| {
        let stride: usize = mask.shape()[axis + 1..].iter().product();
        let positions = flat.iter().map(|position| (position / stride % mask.shape()[axis]) as u64);
        Tensor::new(DType::Int32, &[flat.len()], positions)
    };
    (0..mask.shape().len()).map(along).collect()
}
