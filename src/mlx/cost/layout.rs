//! How a value lies in memory, and what it takes to read or write it that way.

use smallvec::SmallVec;

use super::work::{Kind, Work};
use crate::ir::{Dim, Op, Type, Window};

/// Memory moves in lines of this many bytes, however few of them a strided view wants.
const LINE: f64 = 32.0;

#[derive(Clone, Copy, Debug)]
struct Axis {
    length: f64,
    /// In elements.
    stride: f64,
}

#[derive(Clone, Debug)]
pub(crate) struct Layout {
    axes: SmallVec<[Axis; 4]>,
    item_bytes: f64,
}

fn typical(length: &Dim) -> f64 {
    length.typical().max(0) as f64
}

impl Layout {
    /// Row-major, without gaps.
    pub fn dense(ty: &Type) -> Layout {
        let mut layout = Layout::repeated(ty);
        layout.pack();
        layout
    }

    /// One element, seen everywhere.
    pub(super) fn repeated(ty: &Type) -> Layout {
        let axes =
            ty.shape.iter().map(|length| Axis { length: typical(length), stride: 0.0 }).collect();
        Layout { axes, item_bytes: ty.dtype.bytes() as f64 }
    }

    fn pack(&mut self) {
        let mut stride = 1.0;
        for axis in self.axes.iter_mut().rev() {
            axis.stride = stride;
            stride *= axis.length;
        }
    }

    /// The layout of a view with the type `ty`, unless MLX has to copy to make it.
    pub(super) fn view(&self, op: &Op, ty: &Type) -> Option<Layout> {
        let mut view = self.clone();
        match op {
            Op::Slice(window) => return Some(self.window(window)),
            Op::Reshape(_) => return self.reshaped(ty),
            Op::Transpose(order) => view.axes = order.iter().map(|&axis| self.axes[axis]).collect(),
            Op::Flip(axes) => axes.iter().for_each(|axis| view.axes[axis].stride *= -1.0),
            Op::Broadcast(shape) => {
                for (axis, length) in view.axes.iter_mut().zip(shape.iter().map(typical)) {
                    *axis = Axis {
                        length,
                        stride: if axis.length == length { axis.stride } else { 0.0 },
                    };
                }
            }
            Op::Strided { shape, strides, .. } if self.packing() == Work::default() => {
                let axis = |(length, stride): (&Dim, &Dim)| Axis {
                    length: typical(length),
                    stride: stride.typical() as f64,
                };
                view.axes = shape.iter().zip(strides.iter()).map(axis).collect();
            }
            _ => return None,
        }
        Some(view)
    }

    pub(super) fn window(&self, window: &Window) -> Layout {
        let axes = self.axes.iter().zip(window.iter()).map(|(axis, range)| Axis {
            length: typical(&range.count),
            stride: axis.stride * range.step.typical() as f64,
        });
        Layout { axes: axes.collect(), ..*self }
    }

    /// The part of this layout that an operand of the same rank fills.
    pub(super) fn block(&self, operand: &Layout) -> Layout {
        let axes = self
            .axes
            .iter()
            .zip(&operand.axes)
            .map(|(own, part)| Axis { length: part.length, ..*own });
        Layout { axes: axes.collect(), ..*self }
    }

    /// MLX reshapes without a copy if each new axis divides one stretch of evenly spaced elements.
    fn reshaped(&self, ty: &Type) -> Option<Layout> {
        let mut view = Layout::repeated(ty);
        let mut stretches = self.stretches().into_iter();
        let mut left = Axis { length: 1.0, stride: 1.0 };
        for axis in view.axes.iter_mut().rev().filter(|axis| axis.length > 1.0) {
            if left.length <= 1.0 {
                left = stretches.next()?;
            }
            (left.length % axis.length == 0.0).then_some(())?;
            axis.stride = left.stride;
            left = Axis { length: left.length / axis.length, stride: left.stride * axis.length };
        }
        Some(view)
    }

    /// The axes from the innermost, merged wherever their elements are evenly spaced.
    fn stretches(&self) -> SmallVec<[Axis; 4]> {
        let mut merged: SmallVec<[Axis; 4]> = SmallVec::new();
        for axis in self.axes.iter().rev().filter(|axis| axis.length > 1.0) {
            match merged.last_mut() {
                Some(inner) if inner.stride * inner.length == axis.stride => {
                    inner.length *= axis.length
                }
                _ => merged.push(*axis),
            }
        }
        merged
    }

    pub fn elements(&self) -> f64 {
        self.axes.iter().map(|axis| axis.length).product()
    }

    pub(super) fn length(&self, axis: usize) -> f64 {
        self.axes[axis].length
    }

    pub(super) fn last_length(&self) -> f64 {
        self.axes.last().map_or(1.0, |axis| axis.length)
    }

    /// The stride of each axis, in elements.
    pub fn strides(&self) -> impl Iterator<Item = f64> {
        self.axes.iter().map(|axis| axis.stride)
    }

    pub fn is_reversed(&self) -> bool {
        self.axes.iter().any(|axis| axis.stride < 0.0 && axis.length > 1.0)
    }

    /// Whether a BLAS can take the last two axes as they are.
    pub(super) fn is_matrix(&self) -> bool {
        self.axes.iter().rev().take(2).any(|axis| axis.stride == 1.0) && !self.is_reversed()
    }

    /// The bytes that hold the distinct elements.
    pub(super) fn stored_bytes(&self) -> f64 {
        let stored = self.axes.iter().filter(|axis| axis.stride != 0.0 || axis.length == 0.0);
        stored.map(|axis| axis.length).product::<f64>() * self.item_bytes
    }

    fn traverse(&self, bytes: Kind) -> Work {
        let stretches = self.stretches();
        let gaps = stretches.iter().map(|axis| axis.stride.abs()).filter(|&stride| stride > 0.0);
        let waste = gaps.reduce(f64::min).unwrap_or(1.0).min(LINE / self.item_bytes);
        let work = Work::of(bytes, self.stored_bytes() * waste);
        let Some(inner) = stretches.first() else { return work };
        let strided =
            if inner.stride == 0.0 || inner.stride == 1.0 { 0.0 } else { self.elements() };
        let rows = if stretches.len() > 1 { self.elements() / inner.length } else { 0.0 };
        work.and(Kind::Strided, strided).and(Kind::Rows, rows)
    }

    pub fn read(&self) -> Work {
        self.traverse(Kind::BytesRead)
    }

    /// A kernel that writes every element.
    pub(super) fn write(&self) -> Work {
        self.traverse(Kind::BytesWritten).and(Kind::Kernels, 1.0)
    }

    /// The further work of an op that reads only dense arrays.
    pub(super) fn packing(&self) -> Work {
        let mut dense = self.clone();
        dense.pack();
        if self.read() == dense.read() { Work::default() } else { dense.write() + dense.read() }
    }

    /// A kernel that copies the value into a dense array.
    pub fn copy(&self) -> Work {
        self.read()
            .and(Kind::BytesWritten, self.elements() * self.item_bytes)
            .and(Kind::Kernels, 1.0)
    }
}
