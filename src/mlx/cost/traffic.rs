//! What it takes to read or write a value in its layout.

use super::work::{Kind, Work};
use crate::ir::Axes;
use crate::mlx::Layout;
use crate::mlx::layout::is_dense;

/// Memory moves in lines of this many bytes, however few of them a strided view wants.
pub(crate) const LINE: f64 = 64.0;

/// A line that no prefetch has foreseen takes as long as this many that are streamed.
const UNFORESEEN: f64 = 4.0;

/// The bytes that could be streamed while `count` places are picked at random from `whole` bytes.
pub(crate) fn picked_bytes(count: f64, whole: f64) -> f64 {
    UNFORESEEN * whole.min(count * LINE)
}

impl Layout {
    pub fn elements(&self) -> f64 {
        self.axes.iter().map(|axis| axis.length as f64).product()
    }

    pub(super) fn length(&self, axis: usize) -> f64 {
        self.axes[axis].length as f64
    }

    pub(super) fn last_length(&self) -> f64 {
        self.axes.last().map_or(1.0, |axis| axis.length as f64)
    }

    /// How many elements there are for one index of this axis and of those before it.
    pub(super) fn elements_after(&self, axis: usize) -> f64 {
        self.axes[axis + 1..].iter().map(|axis| axis.length as f64).product()
    }

    /// Whether MLX has a vector loop for a reduction over these axes. Otherwise a CPU finds each
    /// element by itself, and a GPU copies them first.
    pub(super) fn is_quick_to_reduce(&self, axes: Axes) -> bool {
        let mut in_memory = self.without_repeats().axes;
        in_memory.sort_by_key(|axis| axis.stride);
        is_dense(in_memory.iter())
            || axes.iter().any(|k| self.axes[k].stride == 1 && self.axes[k].length > 1)
    }

    /// Whether a product takes the last two axes without a copy: by rows or by columns, with no gap.
    pub fn is_matrix(&self) -> bool {
        let last = || self.axes.iter().rev().take(2);
        (is_dense(last()) || is_dense(last().rev())) && !self.is_reversed()
    }

    /// The bytes that hold the distinct elements.
    pub fn stored_bytes(&self) -> f64 {
        let stored = self.axes.iter().filter(|axis| !axis.is_repeated());
        stored.map(|axis| axis.length as f64).product::<f64>() * self.item_bytes as f64
    }

    fn traverse(&self, bytes: Kind) -> Work {
        let stretches = self.stretches();
        let gaps = stretches.iter().map(|axis| axis.stride.unsigned_abs()).filter(|&gap| gap > 0);
        let waste = (gaps.min().unwrap_or(1) as f64).min(LINE / self.item_bytes as f64);
        let work = Work::of(bytes, self.stored_bytes() * waste);
        let Some(inner) = stretches.first() else { return work };
        let strided = if inner.stride == 0 || inner.stride == 1 { 0.0 } else { self.elements() };
        let rows = if stretches.len() > 1 { self.elements() / inner.length as f64 } else { 0.0 };
        work.and(Kind::Strided, strided).and(Kind::Rows, rows)
    }

    pub fn read(&self) -> Work {
        self.traverse(Kind::BytesRead)
    }

    /// A kernel that writes every element.
    pub fn write(&self) -> Work {
        self.traverse(Kind::BytesWritten).and(Kind::Kernels, 1.0)
    }

    /// The further work of an op that reads only dense arrays.
    pub(super) fn packing(&self) -> Work {
        let dense = self.made_dense();
        if self.read() == dense.read() { Work::default() } else { dense.write() + dense.read() }
    }

    /// A kernel that copies the value into a dense array.
    pub fn copy(&self) -> Work {
        self.read()
            .and(Kind::BytesWritten, self.elements() * self.item_bytes as f64)
            .and(Kind::Kernels, 1.0)
    }
}
