//! How a value lies in memory: the strides that MLX gives it.

use smallvec::SmallVec;

use crate::ir::{Dim, Op, Type, Window};

/// Gives each symbolic integer a value. Cost uses [`Dim::typical`].
pub(crate) type SizeOf<'a> = &'a dyn Fn(&Dim) -> i64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Axis {
    pub length: i64,
    /// In elements.
    pub stride: i64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Layout {
    pub axes: SmallVec<[Axis; 4]>,
    pub(super) item_bytes: usize,
}

impl Axis {
    pub fn is_reversed(self) -> bool {
        self.length > 1 && self.stride < 0
    }

    pub(super) fn is_repeated(self) -> bool {
        self.length > 0 && self.stride == 0
    }

    /// The stride of an axis that would go on where this one ends.
    fn span(self) -> i64 {
        self.stride.saturating_mul(self.length)
    }
}

/// Whether the axes leave no gap, in this order from the innermost.
pub(crate) fn is_dense<'a>(innermost_first: impl Iterator<Item = &'a Axis>) -> bool {
    let next = |due: i64, axis: &Axis| (axis.stride == due).then(|| axis.span());
    innermost_first.filter(|axis| axis.length != 1).try_fold(1, next).is_some()
}

/// Whether the op may give a negative stride to an operand that has none, at any sizes.
pub(crate) fn may_reverse(op: &Op) -> bool {
    use Op::*;
    match op {
        Flip(_) => true,
        Slice(window) => !window.is_forward().proved(),
        Strided { strides, .. } => !strides.iter().all(|stride| stride.at_least(0).proved()),
        Broadcast(_) | Reshape(_) | Transpose(_) => false,
        Input { .. } | Full { .. } | Constant(_) | Size { .. } | Arange { .. } => false,
        Unary(_) | Binary(_) | Where | Cast(_) | Reduce { .. } | Scan(_) | Matmul => false,
        Sort(_) => false,
        SliceGrad { .. } | Update { .. } | Gather { .. } | Scatter { .. } | TakeAlong { .. } => {
            false
        }
        Pad { .. } | Concatenate { .. } | Roll { .. } | Opaque { .. } => false,
    }
}

impl Layout {
    /// Row-major, without gaps, at typical sizes.
    pub fn dense(ty: &Type) -> Layout {
        Layout::dense_at(ty, &Dim::typical)
    }

    pub fn dense_at(ty: &Type, size: SizeOf) -> Layout {
        let mut layout = Layout::repeated_at(ty, size);
        pack(layout.axes.iter_mut());
        layout
    }

    /// One element, seen everywhere, at typical sizes.
    pub fn repeated(ty: &Type) -> Layout {
        Layout::repeated_at(ty, &Dim::typical)
    }

    fn repeated_at(ty: &Type, size: SizeOf) -> Layout {
        let axes = ty.shape.iter().map(|length| Axis { length: size(length).max(0), stride: 0 });
        Layout { axes: axes.collect(), item_bytes: ty.dtype.bytes() }
    }

    /// The row-major layout of the same shape.
    pub(super) fn made_dense(&self) -> Layout {
        let mut layout = self.clone();
        pack(layout.axes.iter_mut());
        layout
    }

    /// The same broadcast of a row-major copy of the distinct elements.
    pub fn packed(&self) -> Layout {
        let mut layout = self.clone();
        pack(layout.axes.iter_mut().filter(|axis| !axis.is_repeated()));
        layout
    }

    /// The layout of the array that this is a broadcast of.
    pub fn without_repeats(&self) -> Layout {
        let mut layout = self.clone();
        layout.axes.iter_mut().filter(|axis| axis.is_repeated()).for_each(|axis| axis.length = 1);
        layout
    }

    /// The layout of the op's result, which has the type `ty`, if that is a view of this operand.
    pub fn view(&self, op: &Op, ty: &Type, size: SizeOf) -> Option<Layout> {
        use Op::*;
        let mut view = self.clone();
        match op {
            Slice(window) => return Some(self.window_at(window, size)),
            Reshape(_) => return self.reshaped(Layout::repeated_at(ty, size)),
            Transpose(order) => view.axes = order.iter().map(|&axis| self.axes[axis]).collect(),
            Flip(axes) => {
                for axis in axes.iter() {
                    view.axes[axis].stride = self.axes[axis].stride.saturating_neg();
                }
            }
            Broadcast(_) => {
                view = Layout::repeated_at(ty, size);
                for (axis, from) in view.axes.iter_mut().zip(&self.axes) {
                    if axis.length == from.length {
                        axis.stride = from.stride;
                    }
                }
            }
            Strided { strides, .. } if self.is_row_major() => {
                view = Layout::repeated_at(ty, size);
                for (axis, stride) in view.axes.iter_mut().zip(strides.iter()) {
                    axis.stride = size(stride);
                }
            }
            Strided { .. } => return None,
            Input { .. } | Full { .. } | Constant(_) | Size { .. } | Arange { .. } => return None,
            Unary(_) | Binary(_) | Where | Cast(_) | Reduce { .. } | Scan(_) => return None,
            SliceGrad { .. } | Update { .. } | Gather { .. } | Scatter { .. } => return None,
            TakeAlong { .. } | Pad { .. } | Concatenate { .. } | Roll { .. } => return None,
            Sort(_) | Matmul | Opaque { .. } => return None,
        }
        Some(view)
    }

    /// At typical sizes.
    pub fn window(&self, window: &Window) -> Layout {
        self.window_at(window, &Dim::typical)
    }

    fn window_at(&self, window: &Window, size: SizeOf) -> Layout {
        let axes = self.axes.iter().zip(window.iter()).map(|(axis, range)| Axis {
            length: size(&range.count).max(0),
            stride: axis.stride.saturating_mul(size(&range.step)),
        });
        Layout { axes: axes.collect(), ..*self }
    }

    /// The part of this layout that an operand of the same rank fills.
    pub fn block(&self, operand: &Layout) -> Layout {
        let pairs = self.axes.iter().zip(&operand.axes);
        let axes = pairs.map(|(own, part)| Axis { length: part.length, ..*own });
        Layout { axes: axes.collect(), ..*self }
    }

    /// MLX reshapes without a copy if each new axis divides one stretch of evenly spaced elements.
    fn reshaped(&self, mut view: Layout) -> Option<Layout> {
        if view.axes.iter().any(|axis| axis.length == 0) {
            return Some(view.made_dense());
        }
        let mut stretches = self.stretches().into_iter();
        let mut left = Axis { length: 1, stride: 1 };
        for axis in view.axes.iter_mut().rev().filter(|axis| axis.length > 1) {
            if left.length <= 1 {
                left = stretches.next()?;
            }
            if left.length % axis.length != 0 {
                return None;
            }
            axis.stride = left.stride;
            left = Axis { length: left.length / axis.length, stride: axis.span() };
        }
        Some(view)
    }

    /// The axes from the innermost, merged wherever their elements are evenly spaced.
    pub(super) fn stretches(&self) -> SmallVec<[Axis; 4]> {
        let mut merged: SmallVec<[Axis; 4]> = SmallVec::new();
        for axis in self.axes.iter().rev().filter(|axis| axis.length > 1) {
            match merged.last_mut() {
                Some(inner) if inner.span() == axis.stride => {
                    inner.length = inner.length.saturating_mul(axis.length);
                }
                _ => merged.push(*axis),
            }
        }
        merged
    }

    pub fn is_reversed(&self) -> bool {
        self.axes.iter().any(|axis| axis.is_reversed())
    }

    pub fn is_row_major(&self) -> bool {
        is_dense(self.axes.iter().rev())
    }

    /// Whether it is column-major, and not row-major as well.
    pub fn is_column_major(&self) -> bool {
        is_dense(self.axes.iter()) && !self.is_row_major()
    }

    /// The layout that an elementwise op keeps because all its array operands are column-major.
    /// The rates were fitted without it, so cost takes every such result for row-major.
    pub fn common_column_major<'a>(
        mut operands: impl Iterator<Item = &'a Layout>,
    ) -> Option<&'a Layout> {
        let first = operands.next()?;
        (first.is_column_major() && operands.all(Layout::is_column_major)).then_some(first)
    }
}

/// Gives the axes, outermost first, the strides of a row-major array.
fn pack<'a>(axes: impl DoubleEndedIterator<Item = &'a mut Axis>) {
    let mut stride = 1;
    for axis in axes.rev() {
        axis.stride = stride;
        stride = axis.span();
    }
}
