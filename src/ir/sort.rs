//! Sorts, and the parts of them that need less than a sort.

use super::{Cond, Dim};

/// `count` adjacent places of a stable, ascending sort along an axis. NaN comes last.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Sort {
    pub axis: usize,
    pub start: Dim,
    pub count: Dim,
    /// Whether it gives, as `uint32`, where each element stood, in place of the element.
    pub positions: bool,
}

impl Sort {
    /// Its name in the program format and in MLX.
    pub fn name(&self) -> &'static str {
        if self.positions { "argsort" } else { "sort" }
    }

    pub fn end(&self) -> Dim {
        &self.start + &self.count
    }

    pub fn is_whole(&self, length: &Dim) -> Cond {
        self.start.equals(0) & self.count.equals(length)
    }
}
