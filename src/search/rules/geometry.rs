//! How ranges of one axis lie to each other.

use crate::ir::{Cond, Dim, Range, Window};

/// The range of `outer`'s elements that is `inner`, where [`inside`] holds.
pub(super) fn relative(inner: &Range, outer: &Range) -> Range {
    let start = (&inner.start - &outer.start).floor_div(&outer.step);
    let step = if inner.step == outer.step { Dim::ONE } else { inner.step.floor_div(&outer.step) };
    Range::new(start, step, &inner.count)
}

/// Both ranges ascend, and every position of `inner` is one of `outer`.
pub(super) fn inside(inner: &Range, outer: &Range) -> Cond {
    let part = relative(inner, outer);
    let again = outer.then(&part);
    Cond::all([
        outer.step.at_least(1) & inner.step.at_least(1),
        again.start.equals(&inner.start) & again.step.equals(&inner.step),
        part.start.at_least(0) & part.last().below(&outer.count),
    ])
}

/// The windows ascend along some axis and share no position there.
pub(super) fn disjoint(left: &Window, right: &Window) -> Cond {
    Cond::any(left.iter().zip(right.iter()).map(|(a, b)| {
        let apart = a.last().below(&b.start) | b.last().below(&a.start);
        // A lone element is out of phase with any step.
        let stride = |range: &Range| if range.count.is(1) { Some(0) } else { range.step.known() };
        let period = stride(a).zip(stride(b)).map(|(a, b)| gcd(a, b)).filter(|&period| period > 1);
        let out_of_phase =
            period.map_or(Cond::FALSE, |by| (&a.start - &b.start).modulo(by).at_least(1));
        a.step.at_least(1) & b.step.at_least(1) & (apart | out_of_phase)
    }))
}

fn gcd(a: i64, b: i64) -> i64 {
    if b == 0 { a.abs() } else { gcd(b, a % b) }
}

/// Meets an ascending range with the `length` positions from `offset` on. Returns how many of its
/// elements come before those, and the ones among them, counted from `offset`.
pub(super) fn clip(range: &Range, offset: &Dim, length: &Dim) -> (Dim, Range) {
    let count_below = |position: Dim| {
        let steps = (position - &range.start + &range.step - 1).floor_div(&range.step);
        steps.maximum(0).minimum(&range.count)
    };
    let before = count_below(offset.clone());
    let count = count_below(offset + length) - &before;
    let part = Range::new(range.at(&before) - offset, &range.step, count);
    (before, part)
}

/// The first position of an ascending range, and the one after its last. They lie within an axis
/// of this length even if the range is empty.
pub(super) fn extent(range: &Range, length: &Dim) -> (Dim, Dim) {
    let size = (range.last() + 1 - &range.start).positive_part();
    let start = range.start.maximum(0).minimum(length - &size);
    (start.clone(), start + size)
}
