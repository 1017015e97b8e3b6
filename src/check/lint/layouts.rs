//! The strides that MLX would give each value, and the unfused ops that misread them.

use rustc_hash::FxHashMap;

use super::spelled::Item;
use super::{Linter, Maker};
use crate::error::Span;
use crate::front::builder::Subscripted;
use crate::ir::{Axes, Mode, Op, Scan, Value};
use crate::mlx::layout::{Axis, is_dense};
use crate::mlx::{Hazard, Layout};

/// Metal's kernel for short rows is sound.
const SHORT_ROW: i64 = 64;

/// Metal's faulty kernel takes columns at least this long, if fewer than `FEW_COLUMNS` adjoin.
const LONG_COLUMN: i64 = 1024;
const FEW_COLUMNS: i64 = 32;

/// A value's layout in the ordinary call.
#[derive(Clone)]
pub(super) struct Placed {
    layout: Layout,
    /// The op that made a stride negative, if one is.
    pub reversed_by: Option<Value>,
}

impl Placed {
    pub fn blame(&self, linter: &Linter) -> Option<(Span, &'static str)> {
        Some((linter.span(self.reversed_by?)?, "this view has a negative stride"))
    }
}

impl Linter<'_> {
    /// Also gives the layout of each value. Arguments are taken to be row-major.
    pub(super) fn check_layouts(&self) -> Vec<Placed> {
        let reads = self.written.notes.subscripts.iter().filter(|each| each.write.is_none());
        let reads: FxHashMap<Value, &Subscripted> = reads.map(|each| (each.result, each)).collect();
        let mut placed: Vec<Placed> = Vec::with_capacity(self.graph.len());
        for value in self.graph.values() {
            let gathered = reads.get(&value).and_then(|read| self.gathered(read, &placed));
            let layout = gathered.or_else(|| self.inherited(value, &placed));
            let layout = layout.unwrap_or_else(|| self.dense(value));
            let is_reversed = layout.is_reversed() && layout.elements() > 0.0;
            let source = self.graph[value].operands.first();
            let earlier = source.and_then(|source| placed[source.index()].reversed_by);
            let reversed_by = is_reversed.then(|| earlier.unwrap_or(value));
            if self.is_needed[value.index()] {
                self.check_reader(value, &placed);
            }
            placed.push(Placed { layout, reversed_by });
        }
        placed
    }

    fn dense(&self, value: Value) -> Layout {
        Layout::dense_at(self.graph.ty(value), &|dim| self.size(dim))
    }

    /// The layout of a value that shares, or copies, that of an operand.
    fn inherited(&self, value: Value, placed: &[Placed]) -> Option<Layout> {
        let node = &self.graph[value];
        let layout = |operand: &Value| &placed[operand.index()].layout;
        let first = layout(node.operands.first()?);
        if self.is_alias(value) {
            return Some(first.clone());
        }
        // MLX pulls a cotangent back through a flip by writing it into zeros.
        if matches!(node.op, Op::Flip(_)) && self.makers[value.index()] == Maker::Gradient {
            return None;
        }
        // A set of every element is its value.
        if let Op::Update { window, mode: Mode::Set } = &node.op {
            let is_whole = self.shape(node.operands[1]) == self.shape(value)
                && window.is_forward().holds_for(&self.sizes);
            return is_whole.then(|| layout(&node.operands[1]).clone());
        }
        if node.op.is_elementwise() {
            let arrays =
                node.operands.iter().filter(|&&x| !matches!(self.graph[x].op, Op::Full { .. }));
            return Layout::common_column_major(arrays.map(layout)).cloned();
        }
        first.view(&node.op, self.graph.ty(value), &|dim| self.size(dim))
    }

    /// The layout of a read that MLX makes by a gather. It then slices the axes after the indices.
    fn gathered(&self, read: &Subscripted, placed: &[Placed]) -> Option<Layout> {
        let subscript = self.spelled_out(read)?;
        let gathered = subscript.gathered()?;
        let source = &placed[read.x.index()].layout;
        let (before, after) = subscript.items.split_at(gathered);
        let picked = before.iter().filter(|item| !matches!(item, Item::NewAxis)).count();
        let transposes = misgathers(source, 0..picked) && self.is_needed[read.result.index()];
        self.report_if(transposes, Hazard::TakeOfTranspose, read.result);

        let mut layout = self.dense(read.result);
        let first = layout.axes.len() - after.len() - subscript.unnamed;
        for (axis, item) in layout.axes[first..].iter_mut().zip(after) {
            if let Item::Slice(slice) = item {
                axis.stride = axis.stride.saturating_mul(slice.step);
            }
        }
        Some(layout)
    }

    fn check_reader(&self, value: Value, placed: &[Placed]) {
        let node = &self.graph[value];
        let Some(&x) = node.operands.first() else { return };
        let (source, from) = (&placed[x.index()], &placed[x.index()].layout);
        let is_own = self.makers[value.index()] == Maker::Op;
        match &node.op {
            Op::Reduce { axes, .. } => {
                if let Some(hazard) = self.misreduces(x, from, *axes) {
                    self.report(hazard, self.span(value), source.blame(self));
                }
                let mut empty_axes =
                    (0..from.axes.len()).filter(|&k| from.axes[k].length == 0).peekable();
                let sums_nothing =
                    empty_axes.peek().is_some() && empty_axes.all(|k| axes.contains(k));
                self.report_if(sums_nothing && from.is_column_major(), Hazard::EmptySum, value);
            }
            Op::Scan(Scan { axis, .. }) => {
                let Axis { length, stride } = from.axes[*axis];
                let count = from.axes.iter().map(|axis| axis.length).fold(1, i64::saturating_mul);
                let leaves_rest = from.is_row_major() && stride > 1 && count % stride != 0;
                self.report_if(length == 1 && leaves_rest, Hazard::CumsumUnitAxis, value);
            }
            Op::Matmul => {
                let misread = self.target.misread(&node.op, &self.graph.operand_types(value));
                let mut operands = node.operands.iter().map(|x| &placed[x.index()]);
                if let (Some(misread), Some(x)) =
                    (misread, operands.find(|x| flips_batch(&x.layout)))
                {
                    self.report(misread.hazard, self.span(value), x.blame(self));
                }
            }
            Op::Gather { axis } => {
                let picked = *axis..axis + node.operands.len() - 1;
                self.report_if(is_own && misgathers(from, picked), Hazard::TakeOfTranspose, value);
            }
            Op::Sort(_) | Op::Opaque { .. } => {
                if source.reversed_by.is_some() && from.axes.len() > 1 && sorts(&node.op) {
                    self.report(Hazard::SortFlippedRows, self.span(value), source.blame(self));
                }
            }
            Op::Input { .. } | Op::Full { .. } | Op::Constant(_) | Op::Size { .. } => {}
            Op::Arange { .. } | Op::Unary(_) | Op::Binary(_) | Op::Where | Op::Cast(_) => {}
            Op::Broadcast(_) | Op::Reshape(_) | Op::Transpose(_) | Op::Flip(_) | Op::Slice(_) => {}
            Op::Strided { .. } | Op::SliceGrad { .. } | Op::Update { .. } | Op::Scatter { .. } => {}
            Op::TakeAlong { .. } | Op::Pad { .. } | Op::Concatenate { .. } | Op::Roll { .. } => {}
        }
    }

    fn misreduces(&self, x: Value, from: &Layout, axes: Axes) -> Option<Hazard> {
        let long = || (0..from.axes.len()).filter(|&axis| from.axes[axis].length > 1);
        let kept_reversed =
            long().find(|&axis| !axes.contains(axis) && from.axes[axis].is_reversed())?;
        let last = long().rfind(|&axis| axes.contains(axis))?;
        let inner: Axes = long().filter(|&axis| axis > last).collect();
        if inner.is_empty() {
            return self.reduces_over(x, axes, SHORT_ROW).then_some(Hazard::RowSumFlipped);
        }
        let is_narrow = !self.reduces_over(x, inner, FEW_COLUMNS - 1);
        let is_long = self.reduces_over(x, axes, LONG_COLUMN - 1);
        (kept_reversed < last && is_narrow && is_long).then_some(Hazard::ColumnSumFlipped)
    }
}

/// Whether it is a stack of dense matrices, which a product reads in place, in reverse order.
fn flips_batch(layout: &Layout) -> bool {
    let (batch, matrix) = layout.axes.split_at(layout.axes.len() - 2);
    batch.iter().any(|axis| axis.is_reversed())
        && (is_dense(matrix.iter()) || is_dense(matrix.iter().rev()))
}

/// Whether the slices of a gather along these axes would be copied in column-major order.
fn misgathers(source: &Layout, picked: std::ops::Range<usize>) -> bool {
    let long = (0..source.axes.len()).filter(|&axis| source.axes[axis].length > 1);
    let (picked, kept): (Vec<usize>, Vec<usize>) = long.partition(|axis| picked.contains(axis));
    source.is_column_major() && kept.len() > 1 && picked.iter().all(|k| Some(k) > kept.last())
}

fn sorts(op: &Op) -> bool {
    let Op::Opaque { call, .. } = op else { return matches!(op, Op::Sort(_)) };
    ["sort", "partition", "topk"].iter().any(|name| call.name().ends_with(name))
}
