//! Python's integers and slices as ranges of one axis.
//!
//! A bound is clamped only on the side where that changes the range, since the start of an empty
//! range means nothing. That keeps formulas short, and equal lengths equal.

use crate::error::Result;
use crate::front::builder::{Builder, create::steps_in};
use crate::ir::{Cond, Dim, Range, limits::MAX_LENGTH};

impl Builder {
    /// The one position that an integer names.
    pub(super) fn position(&mut self, index: &Dim, length: &Dim, axis: usize) -> Result<Range> {
        let possible = index.known().is_none_or(|index| (-MAX_LENGTH..MAX_LENGTH).contains(&index));
        let inside = Cond::all([possible.into(), index.at_least(-length), index.below(length)]);
        self.need_index(inside, || {
            format!("index {index} is out of range for axis {axis}, whose length is {length}")
        })?;
        let start = match never_wraps(index, length, 1) {
            true => index.clone(),
            false => index.choose(index, index + length),
        };
        Ok(Range::new(start, 1, 1))
    }

    /// The positions that a slice names.
    pub(super) fn range(&mut self, slice: [&Option<Dim>; 3], length: &Dim) -> Result<Range> {
        let [start, stop, step] = slice;
        if slice.iter().all(|part| part.is_none()) {
            return Ok(Range::whole(length));
        }
        let step = step.clone().unwrap_or(Dim::ONE);
        let step = step.known().map_or(step, |step| step.clamp(-MAX_LENGTH, MAX_LENGTH).into());
        self.need(!step.equals(0), || match step.known() {
            Some(_) => "the step of a slice cannot be zero".into(),
            None => format!("the step {step} of a slice cannot be zero"),
        })?;
        let [start, stop] = [start, stop].map(|bound| Some(tamed(bound.as_ref()?, length)));
        let size = step.choose(&step, -&step);
        let (rising_start, rising_span) = rising(start.as_ref(), stop.as_ref(), length);
        let (falling_start, falling_span) = falling(start.as_ref(), stop.as_ref(), length);
        let start = step.choose(rising_start, falling_start);
        let span = step.choose(rising_span, falling_span);
        // A step that is longer than the axis picks at most one element, and would overflow in MLX.
        Ok(match size.known() {
            Some(size) if size >= MAX_LENGTH => Range::new(start, 1, span.maximum(0).minimum(1)),
            Some(_) => Range::new(start, step, steps_in(&span, &size)),
            None => {
                let stride = size.minimum(length + 1);
                Range::new(start, step.choose(&stride, -&stride), steps_in(&span, &size))
            }
        })
    }
}

/// Replaces a bound that is beyond the end of every axis by one just beyond this axis.
fn tamed(bound: &Dim, length: &Dim) -> Dim {
    match bound.known() {
        Some(bound) if bound >= MAX_LENGTH => length.clone(),
        Some(bound) if bound < -MAX_LENGTH => -length - 1,
        _ => bound.clone(),
    }
}

/// Whether a bound such as `n - 1` is negative only for axes shorter than `slack`, so that counting
/// it from the end gives nothing new.
fn never_wraps(bound: &Dim, length: &Dim, slack: i64) -> bool {
    length.at_most(bound + slack).proved()
}

/// The start of a slice with a positive step, and the distance from there to its stop.
fn rising(start: Option<&Dim>, stop: Option<&Dim>, length: &Dim) -> (Dim, Dim) {
    let start = match start {
        None => Dim::ZERO,
        Some(start) if never_wraps(start, length, 2) => start.positive_part(),
        Some(start) => start.choose(start, (start + length).positive_part()),
    };
    let stop = match stop {
        None => length.clone(),
        Some(stop) if never_wraps(stop, length, 2) => stop.minimum(length),
        Some(stop) => stop.choose(stop.minimum(length), stop + length),
    };
    let span = stop - &start;
    (start, span)
}

/// The same for a negative step.
fn falling(start: Option<&Dim>, stop: Option<&Dim>, length: &Dim) -> (Dim, Dim) {
    let last = length - 1;
    let start = match start {
        None => last,
        Some(start) if never_wraps(start, length, 1) => last,
        Some(start) => start.choose(start.minimum(last), start + length),
    };
    let stop = match stop {
        None => Dim::from(-1),
        Some(stop) => stop.choose(stop, (stop + length).maximum(-1)),
    };
    let span = &start - stop;
    (start, span)
}
