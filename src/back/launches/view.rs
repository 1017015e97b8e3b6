//! Where a value lies in one of a host's arrays.

use crate::ir::{DType, Dim, Op, Type};
use crate::mlx::Layout;

/// Offsets and strides count elements.
#[derive(Clone, Debug)]
pub struct View {
    /// A position in [`Launches::arrays`](super::Launches::arrays).
    pub array: usize,
    pub offset: i64,
    dtype: DType,
    layout: Layout,
}

impl View {
    pub fn shape(&self) -> Vec<i64> {
        self.layout.axes.iter().map(|axis| axis.length).collect()
    }

    /// That of an axis of length 1 is 1.
    pub fn strides(&self) -> Vec<i64> {
        self.layout.axes.iter().map(|axis| if axis.length > 1 { axis.stride } else { 1 }).collect()
    }

    pub(super) fn whole(array: usize, ty: &Type) -> View {
        View { array, offset: 0, dtype: ty.dtype, layout: Layout::dense(ty) }
    }

    pub(super) fn repeated(array: usize, ty: &Type) -> View {
        View { layout: Layout::repeated(ty), ..View::whole(array, ty) }
    }

    /// The op's result, which has the type `ty`, if that is a view of this one.
    pub(super) fn then(&self, op: &Op, ty: &Type) -> Option<View> {
        let (layout, axes) = (self.layout.view(op, ty, &Dim::typical)?, &self.layout.axes);
        let first = match op {
            Op::Slice(window) => axes
                .iter()
                .zip(window.iter())
                .map(|(x, range)| x.stride * range.start.typical())
                .sum(),
            Op::Flip(flipped) => {
                flipped.iter().map(|k| axes[k].stride * (axes[k].length - 1)).sum()
            }
            Op::Strided { offset, .. } => offset.typical(),
            _ => 0,
        };
        Some(View { offset: self.offset + first, layout, ..*self })
    }

    /// The same from this element on, if it is row-major.
    pub(super) fn for_kernel(&self, first: i64) -> Option<View> {
        self.layout.is_row_major().then(|| View { offset: self.offset + first, ..self.clone() })
    }

    /// With all axes but the last made into one.
    pub(super) fn as_matrix(&self) -> Option<View> {
        let shape = self.shape();
        let (columns, others) = shape.split_last()?;
        let ty = Type::new(self.dtype, [others.iter().product(), *columns]);
        self.then(&Op::Reshape(ty.shape.clone()), &ty)
    }

    pub(super) fn is_reversed(&self) -> bool {
        self.layout.is_reversed()
    }
}
