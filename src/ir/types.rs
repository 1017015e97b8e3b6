//! The type of a value: a dtype and a shape.

use std::{fmt, sync::Arc};

use super::{Cond, DType, Dim};

/// The length of each axis. Cloning one is cheap.
pub(crate) type Shape = Arc<[Dim]>;

/// The dtype and the shape of a value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Type {
    pub(crate) dtype: DType,
    pub(crate) shape: Shape,
}

impl Type {
    /// The type of arrays with this dtype and these axis lengths.
    pub fn new(dtype: DType, shape: impl IntoIterator<Item = impl Into<Dim>>) -> Type {
        Type { dtype, shape: shape.into_iter().map(Into::into).collect() }
    }

    /// The type of the elements.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[Dim] {
        &self.shape
    }

    pub(crate) fn rank(&self) -> usize {
        self.shape.len()
    }

    pub(crate) fn with_dtype(&self, dtype: DType) -> Type {
        Type { dtype, shape: self.shape.clone() }
    }

    pub(crate) fn with_shape(&self, shape: impl Into<Shape>) -> Type {
        Type { dtype: self.dtype, shape: shape.into() }
    }

    pub(crate) fn with_length(&self, axis: usize, length: Dim) -> Type {
        let mut shape = self.shape.to_vec();
        shape[axis] = length;
        self.with_shape(shape)
    }

    /// The axis lengths, if none is symbolic.
    pub(crate) fn known_shape(&self) -> Option<Vec<usize>> {
        self.shape.iter().map(|length| usize::try_from(length.known()?).ok()).collect()
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.dtype, show_shape(&self.shape))
    }
}

pub(crate) fn element_count(shape: &[Dim]) -> Dim {
    shape.iter().fold(Dim::ONE, |count, length| count * length)
}

pub(crate) fn same_shape(left: &[Dim], right: &[Dim]) -> Cond {
    if left.len() != right.len() {
        return Cond::FALSE;
    }
    Cond::all(left.iter().zip(right).map(|(left, right)| left.equals(right)))
}

/// A shape as messages spell it: `(batch, 64)`.
pub(crate) fn show_shape(shape: &[Dim]) -> String {
    let lengths: Vec<String> = shape.iter().map(Dim::to_string).collect();
    format!("({})", lengths.join(", "))
}
