//! The normal form of a basic subscript: a start, a step and a count for each axis.

use std::{ops::Deref, sync::Arc};

use super::{Cond, Dim, Shape};

/// The positions `start + k * step` for `0 <= k < count`, all inside their axis.
///
/// The step is never zero. Where the count is zero the start means nothing, and may be any integer.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Range {
    pub start: Dim,
    pub step: Dim,
    pub count: Dim,
}

impl Range {
    pub fn new(start: impl Into<Dim>, step: impl Into<Dim>, count: impl Into<Dim>) -> Range {
        let count = count.into();
        // One spelling for empty and one-element ranges, whatever their step was.
        let start = if count.is(0) { Dim::ZERO } else { start.into() };
        let step = if count.is(0) || count.is(1) { Dim::ONE } else { step.into() };
        Range { start, step, count }
    }

    pub fn whole(length: &Dim) -> Range {
        Range::new(0, 1, length)
    }

    /// The position of element `k`.
    pub fn at(&self, k: impl Into<Dim>) -> Dim {
        &self.step * k + &self.start
    }

    pub fn last(&self) -> Dim {
        self.at(&self.count - 1)
    }

    /// The same positions in the opposite order.
    pub fn reversed(&self) -> Range {
        Range::new(self.last(), -&self.step, &self.count)
    }

    /// The positions that `inner` picks out of these.
    pub fn then(&self, inner: &Range) -> Range {
        Range::new(self.at(&inner.start), &self.step * &inner.step, &inner.count)
    }

    pub fn is_whole(&self, length: &Dim) -> Cond {
        Cond::all([self.start.equals(0), self.step.equals(1), self.count.equals(length)])
    }

    /// Whether this is a valid range of an axis of that length.
    pub fn fits(&self, length: &Dim) -> Cond {
        let inside = |position: &Dim| position.at_least(0) & position.below(length);
        let valid = self.count.at_least(0) & !self.step.equals(0);
        valid & (self.count.equals(0) | (inside(&self.start) & inside(&self.last())))
    }
}

/// One [`Range`] for each axis of an array. Cloning one is cheap.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Window(Arc<[Range]>);

impl Window {
    pub fn whole(shape: &[Dim]) -> Window {
        shape.iter().map(Range::whole).collect()
    }

    /// The window that takes `range` along one axis and everything along the others.
    pub fn along(shape: &[Dim], axis: usize, range: Range) -> Window {
        Window::whole(shape).with(axis, range)
    }

    pub fn with(&self, axis: usize, range: Range) -> Window {
        let pick = |(at, own): (usize, &Range)| if at == axis { &range } else { own }.clone();
        self.iter().enumerate().map(pick).collect()
    }

    /// The shape of what the window selects.
    pub fn shape(&self) -> Shape {
        self.iter().map(|range| range.count.clone()).collect()
    }

    /// The elements that `inner` picks out of these.
    pub fn then(&self, inner: &Window) -> Window {
        self.iter().zip(inner.iter()).map(|(outer, inner)| outer.then(inner)).collect()
    }

    /// Whether every step is positive.
    pub fn is_forward(&self) -> Cond {
        Cond::all(self.iter().map(|range| range.step.at_least(1)))
    }

    pub fn fits(&self, shape: &[Dim]) -> Cond {
        Cond::all(self.iter().zip(shape).map(|(range, length)| range.fits(length)))
    }
}

impl Deref for Window {
    type Target = [Range];

    fn deref(&self) -> &[Range] {
        &self.0
    }
}

impl FromIterator<Range> for Window {
    fn from_iter<I: IntoIterator<Item = Range>>(ranges: I) -> Window {
        Window(ranges.into_iter().collect())
    }
}

/// Where a roll cuts its axis: the result is the part from there on, then the part before.
pub(crate) fn roll_cut(shift: &Dim, length: &Dim) -> Dim {
    (-shift).modulo(length.maximum(1))
}

/// The least and the greatest position that an `as_strided` reads, unless it is empty.
pub(crate) fn strided_span(shape: &[Dim], strides: &[Dim], offset: &Dim) -> (Dim, Dim) {
    let (mut first, mut last) = (offset.clone(), offset.clone());
    for (length, stride) in shape.iter().zip(strides) {
        first = first + stride.minimum(0) * (length - 1);
        last = last + stride.maximum(0) * (length - 1);
    }
    (first, last)
}
