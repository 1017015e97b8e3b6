//! NumPy's subscripts, taken apart into windows, gathers and scatters.

mod arrays;
mod mask;
mod range;
mod selection;
mod write;

use super::{Builder, Operand};
use crate::error::Result;
use crate::ir::{Dim, Repeats, Value};

/// One item of a subscript, as in NumPy.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Index {
    /// One position, which may count from the end. The axis is dropped.
    Int(Dim),
    /// `start:stop:step`.
    Slice {
        /// The first position.
        start: Option<Dim>,
        /// The position to stop before.
        stop: Option<Dim>,
        /// The distance between positions; never zero.
        step: Option<Dim>,
    },
    /// `...`: every axis that the other items leave.
    Ellipsis,
    /// `None`: a new axis of length 1.
    NewAxis,
    /// An array of integers, or a mask of `bool`.
    Array(Value),
}

impl Index {
    /// `:`, the whole of one axis.
    pub const ALL: Index = Index::Slice { start: None, stop: None, step: None };
}

/// The three updates. They differ where a subscript names an element twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Update {
    /// `x[i] = v`: the last value wins.
    Set,
    /// `np.add.at(x, i, v)`: every value counts.
    Inc,
    /// `x[i] += v`: only the last value counts.
    IncOnce,
}

impl Builder {
    /// `x[subscript]`. A mask in the subscript must be a constant.
    pub fn get(&mut self, x: Value, subscript: &[Index]) -> Result<Value> {
        self.subscripted((x, subscript), None, |b| b.read(x, subscript))
    }

    /// A copy of `x` after `x[subscript] = value`. Where an element repeats, the last value wins.
    pub fn set(&mut self, x: Value, subscript: &[Index], v: impl Into<Operand>) -> Result<Value> {
        self.update(Update::Set, x, subscript, v, Repeats::InOrder)
    }

    /// A copy of `x` after `np.add.at(x, subscript, v)`.
    pub fn inc(&mut self, x: Value, subscript: &[Index], v: impl Into<Operand>) -> Result<Value> {
        self.update(Update::Inc, x, subscript, v, Repeats::InOrder)
    }

    /// A copy of `x` after `x[subscript] += v`.
    pub fn inc_once(
        &mut self,
        x: Value,
        subscript: &[Index],
        v: impl Into<Operand>,
    ) -> Result<Value> {
        self.update(Update::IncOnce, x, subscript, v, Repeats::InOrder)
    }

    /// Any of the three updates, with a say about repeats: [`Repeats::Never`] promises that no
    /// element is named twice, and [`Repeats::AnyOrder`] lets any of a set's values win.
    pub fn update(
        &mut self,
        kind: Update,
        x: Value,
        subscript: &[Index],
        v: impl Into<Operand>,
        repeats: Repeats,
    ) -> Result<Value> {
        let v = v.into();
        self.subscripted((x, subscript), Some((kind, &v)), |b| {
            b.write(kind, x, subscript, &v, repeats)
        })
    }

    /// Picks from `x` along one axis, by an array of integers of the same rank.
    pub fn take_along_axis(&mut self, x: Value, indices: Value, axis: i64) -> Result<Value> {
        self.op(|b| b.take_along(x, indices, axis))
    }
}
