//! The strides that MLX would give each value, and the unfused ops that misread them.

use rustc_hash::FxHashMap;

use super::spelled::Item;
use super::{Linter, Maker};
use crate::error::Span;
use crate::front::builder::Subscripted;
use crate::ir::{Axes, Mode, Op, Opaque, Value};
use crate::mlx::Hazard;

/// Metal's kernel for short rows is sound.
const SHORT_ROW: i64 = 64;

/// Metal's faulty kernel takes columns at least this long, if fewer than `FEW_COLUMNS` adjoin.
const LONG_COLUMN: i64 = 1024;
const FEW_COLUMNS: i64 = 32;

/// The length and the stride of an axis.
type Axis = (i64, i64);

#[derive(Clone)]
pub(super) struct Layout {
    axes: Vec<Axis>,
    /// The op that made a stride negative, if one is.
    pub reversed_by: Option<Value>,
}

impl Layout {
    pub fn blame(&self, linter: &Linter) -> Option<(Span, &'static str)> {
        Some((linter.span(self.reversed_by?)?, "this view has a negative stride"))
    }

    /// Whether it is a stack of dense matrices, which a product reads in place, in reverse order.
    fn flips_batch(&self) -> bool {
        let (batch, matrix) = self.axes.split_at(self.axes.len() - 2);
        batch.iter().any(|&(n, stride)| n > 1 && stride < 0)
            && (is_dense(matrix.iter()) || is_dense(matrix.iter().rev()))
    }

    fn is_row_major(&self) -> bool {
        is_dense(self.axes.iter().rev())
    }

    /// Whether it is column-major, and not row-major as well.
    fn is_column_major(&self) -> bool {
        is_dense(self.axes.iter()) && !self.is_row_major()
    }
}

fn is_dense<'a>(innermost_first: impl Iterator<Item = &'a Axis>) -> bool {
    let next = |due: i64, &(n, stride): &Axis| (stride == due).then(|| due.saturating_mul(n));
    innermost_first.filter(|axis| axis.0 != 1).try_fold(1, next).is_some()
}

fn row_major(shape: &[i64]) -> Vec<Axis> {
    let stride = |axis: usize| shape[axis + 1..].iter().copied().fold(1, i64::saturating_mul);
    (0..shape.len()).map(|axis| (shape[axis], stride(axis))).collect()
}

/// The axes of a reshape that needs no copy.
fn reshaped(from: &[Axis], shape: &[i64]) -> Option<Vec<Axis>> {
    let mut runs: Vec<Axis> = Vec::new();
    for &(n, stride) in from.iter().filter(|axis| axis.0 != 1) {
        match runs.last_mut() {
            Some(run) if run.1 == stride.saturating_mul(n) => {
                *run = (run.0.checked_mul(n)?, stride)
            }
            _ => runs.push((n, stride)),
        }
    }
    runs.reverse();
    let split = |&n: &i64| {
        if n == 1 {
            return Some((1, 1));
        }
        let (length, stride) = runs.pop().filter(|run| run.0.checked_rem(n) == Some(0))?;
        runs.extend((length > n).then_some((length / n, stride)));
        Some((n, stride.saturating_mul(length / n)))
    };
    shape.iter().map(split).collect()
}

impl Linter<'_> {
    /// Also gives the layout of each value. Arguments are taken to be row-major.
    pub(super) fn check_layouts(&self) -> Vec<Layout> {
        let reads = self.written.notes.subscripts.iter().filter(|each| each.write.is_none());
        let reads: FxHashMap<Value, &Subscripted> = reads.map(|each| (each.result, each)).collect();
        let mut layouts: Vec<Layout> = Vec::with_capacity(self.graph.len());
        for value in self.graph.values() {
            let gathered = reads.get(&value).and_then(|read| self.gathered(read, &layouts));
            let axes = gathered.or_else(|| self.view(value, &layouts));
            let axes = axes.unwrap_or_else(|| row_major(&self.shape(value)));
            let is_reversed = axes.iter().any(|&(n, stride)| n > 1 && stride < 0)
                && axes.iter().all(|&(n, _)| n > 0);
            let source = self.graph[value].operands.first();
            let earlier = source.and_then(|source| layouts[source.index()].reversed_by);
            let reversed_by = is_reversed.then(|| earlier.unwrap_or(value));
            if self.is_needed[value.index()] {
                self.check_reader(value, &layouts);
            }
            layouts.push(Layout { axes, reversed_by });
        }
        layouts
    }

    /// The axes of a value that shares, or copies, the layout of an operand.
    fn view(&self, value: Value, layouts: &[Layout]) -> Option<Vec<Axis>> {
        let (node, shape) = (&self.graph[value], self.shape(value));
        let from = &layouts[node.operands.first()?.index()].axes;
        let scaled = |by: &dyn Fn(usize) -> i64| {
            let axes = shape.iter().zip(from).enumerate();
            Some(axes.map(|(k, (&n, from))| (n, from.1.saturating_mul(by(k)))).collect())
        };
        match &node.op {
            _ if self.is_alias(value) => Some(from.clone()),
            // MLX pulls a cotangent back through a flip by writing it into zeros.
            Op::Flip(_) if self.makers[value.index()] == Maker::Gradient => None,
            Op::Flip(axes) => scaled(&|axis| if axes.contains(axis) { -1 } else { 1 }),
            Op::Slice(window) => scaled(&|axis| self.size(&window[axis].step)),
            Op::Broadcast(_) => scaled(&|axis| i64::from(from[axis].0 == shape[axis])),
            Op::Transpose(order) => Some(order.iter().map(|&axis| from[axis]).collect()),
            Op::Reshape(_) => reshaped(from, &shape),
            Op::Update { window, mode: Mode::Set } => {
                let is_whole = self.shape(node.operands[1]) == shape
                    && window.is_forward().holds_for(&self.sizes);
                is_whole.then(|| layouts[node.operands[1].index()].axes.clone())
            }
            op if op.is_elementwise() => {
                let layouts = node.operands.iter().map(|operand| &layouts[operand.index()]);
                let is_full = |x: &Value| matches!(self.graph[*x].op, Op::Full { .. });
                let mut arrays = layouts.zip(&node.operands).filter(|(_, x)| !is_full(x));
                let (first, _) = arrays.next().filter(|(first, _)| first.is_column_major())?;
                arrays.all(|(other, _)| other.is_column_major()).then(|| first.axes.clone())
            }
            _ => None,
        }
    }

    /// The axes of a read that MLX makes by a gather. It then slices the axes after the indices.
    fn gathered(&self, read: &Subscripted, layouts: &[Layout]) -> Option<Vec<Axis>> {
        let subscript = self.spelled_out(read)?;
        let gathered = subscript.gathered()?;
        let source = &layouts[read.x.index()];
        let (before, after) = subscript.items.split_at(gathered);
        let picked = before.iter().filter(|item| !matches!(item, Item::NewAxis)).count();
        let transposes = misgathers(source, 0..picked) && self.is_needed[read.result.index()];
        self.report_if(transposes, Hazard::TakeOfTranspose, read.result);

        let mut axes = row_major(&self.shape(read.result));
        let first = axes.len() - after.len() - subscript.unnamed;
        for (axis, item) in axes[first..].iter_mut().zip(after) {
            if let Item::Slice(slice) = item {
                axis.1 = axis.1.saturating_mul(slice.step);
            }
        }
        Some(axes)
    }

    fn check_reader(&self, value: Value, layouts: &[Layout]) {
        let node = &self.graph[value];
        let Some(&x) = node.operands.first() else { return };
        let from = &layouts[x.index()];
        let is_own = self.makers[value.index()] == Maker::Op;
        match &node.op {
            Op::Reduce { axes, .. } => {
                if let Some(hazard) = self.misreduces(x, from, *axes) {
                    self.report(hazard, self.span(value), from.blame(self));
                }
                let mut empty_axes =
                    (0..from.axes.len()).filter(|&k| from.axes[k].0 == 0).peekable();
                let sums_nothing =
                    empty_axes.peek().is_some() && empty_axes.all(|k| axes.contains(k));
                self.report_if(sums_nothing && from.is_column_major(), Hazard::EmptySum, value);
            }
            Op::Cumsum { axis, .. } => {
                let (length, stride) = from.axes[*axis];
                let count = from.axes.iter().map(|axis| axis.0).fold(1, i64::saturating_mul);
                let leaves_rest = from.is_row_major() && stride > 1 && count % stride != 0;
                self.report_if(length == 1 && leaves_rest, Hazard::CumsumUnitAxis, value);
            }
            Op::Matmul => {
                // MLX folds the batch into the rows when the right operand is one matrix.
                let is_batch = self.shape(node.operands[1]).len() > 2;
                let mut operands = node.operands.iter().map(|x| &layouts[x.index()]);
                if let Some(x) = operands.find(|x| is_batch && x.flips_batch()) {
                    self.report(Hazard::MatmulFlippedBatch, self.span(value), x.blame(self));
                }
            }
            Op::Gather { axis } if is_own => {
                let picked = *axis..axis + node.operands.len() - 1;
                self.report_if(misgathers(from, picked), Hazard::TakeOfTranspose, value);
            }
            Op::Opaque { call, .. }
                if from.reversed_by.is_some() && from.axes.len() > 1 && sorts(call) =>
            {
                self.report(Hazard::SortFlippedRows, self.span(value), from.blame(self));
            }
            _ => {}
        }
    }

    fn misreduces(&self, x: Value, from: &Layout, axes: Axes) -> Option<Hazard> {
        let long = || (0..from.axes.len()).filter(|&axis| from.axes[axis].0 > 1);
        let kept_reversed = long().find(|&axis| !axes.contains(axis) && from.axes[axis].1 < 0)?;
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

/// Whether the slices of a gather along these axes would be copied in column-major order.
fn misgathers(source: &Layout, picked: std::ops::Range<usize>) -> bool {
    let long = (0..source.axes.len()).filter(|&axis| source.axes[axis].0 > 1);
    let (picked, kept): (Vec<usize>, Vec<usize>) = long.partition(|axis| picked.contains(axis));
    source.is_column_major() && kept.len() > 1 && picked.iter().all(|k| Some(k) > kept.last())
}

fn sorts(call: &Opaque) -> bool {
    ["sort", "partition", "topk"].iter().any(|name| call.name().ends_with(name))
}
