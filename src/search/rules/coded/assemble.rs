//! Builds the result of several writes from pieces, so that each element is written once.

use super::super::geometry::extent;
use super::Draft;
use crate::ir::{Dim, Mode, Op, Range, Value, Window};

/// How often a region is divided again.
const MAX_DEPTH: usize = 6;

/// The most writes that are sorted by comparing symbolic positions.
const MAX_SYMBOLIC: usize = 32;

/// An update with an ascending window.
#[derive(Clone)]
pub(super) struct Write {
    pub window: Window,
    pub mode: Mode,
    pub value: Value,
}

/// A part of an axis, and the writes that fall into it, counted from its start.
type Part = (Range, Vec<Write>);

/// `base` after the writes, as a concatenation or an interleaving, if they can be told apart.
pub(super) fn assemble(draft: &mut Draft, base: Value, writes: Vec<Write>) -> Option<Value> {
    divide(draft, base, &writes, MAX_DEPTH)
}

/// `base` after the writes, one by one.
pub(super) fn write_in_turn(draft: &mut Draft, base: Value, writes: Vec<Write>) -> Option<Value> {
    writes.into_iter().try_fold(base, |base, Write { window, mode, value }| {
        draft.push(Op::Update { window, mode }, &[base, value])
    })
}

fn divide(draft: &mut Draft, base: Value, writes: &[Write], depth: usize) -> Option<Value> {
    (writes.len() > 1 && depth > 0).then_some(())?;
    let shape = draft.ty(base).shape.clone();
    for (axis, length) in shape.iter().enumerate() {
        if writes.iter().all(|write| write.window[axis] == writes[0].window[axis]) {
            continue;
        }
        if let Some(parts) = stretches(draft, writes, axis, length) {
            let pieces = build_parts(draft, base, axis, parts, depth)?;
            return draft.concatenate(&pieces, axis);
        }
        if let Some(parts) = phases(draft, writes, axis, length) {
            let columns = build_parts(draft, base, axis, parts, depth)?;
            let stacked = draft.stack(&columns, axis + 1)?;
            return draft.reshape(stacked, shape);
        }
    }
    None
}

fn build_parts(
    draft: &mut Draft,
    base: Value,
    axis: usize,
    parts: Vec<Part>,
    depth: usize,
) -> Option<Vec<Value>> {
    let build = |(range, writes): Part| {
        let window = Window::along(&draft.ty(base).shape, axis, range);
        let region = draft.slice(base, window)?;
        divide(draft, region, &writes, depth - 1).or_else(|| write_in_turn(draft, region, writes))
    };
    parts.into_iter().map(build).collect()
}

/// Cuts the axis between writes that do not overlap along it.
fn stretches(draft: &Draft, writes: &[Write], axis: usize, length: &Dim) -> Option<Vec<Part>> {
    let extents: Vec<(Dim, Dim)> =
        writes.iter().map(|write| extent(&write.window[axis], length)).collect();
    let mut groups: Vec<(Dim, Dim, Vec<usize>)> = Vec::new();
    for next in order_by_start(draft, &extents)? {
        let (start, end) = &extents[next];
        match groups.last_mut() {
            Some((_, group_end, members)) if !draft.holds(start.at_least(&*group_end)) => {
                *group_end = end.maximum(&*group_end);
                members.push(next);
            }
            _ => groups.push((start.clone(), end.clone(), vec![next])),
        }
    }
    (groups.len() > 1).then_some(())?;
    let (mut parts, mut done) = (Vec::new(), Dim::ZERO);
    let gap = |from: &Dim, to: &Dim| {
        (!draft.holds(from.equals(to))).then(|| (Range::new(from, 1, to - from), Vec::new()))
    };
    for (start, end, mut members) in groups {
        members.sort_unstable();
        let shifted = members.into_iter().map(|member| {
            let Range { step, count, .. } = &writes[member].window[axis];
            writes[member].with_range(axis, Range::new(&extents[member].0 - &start, step, count))
        });
        parts.extend(gap(&done, &start));
        parts.push((Range::new(&start, 1, &end - &start), shifted.collect()));
        done = end;
    }
    parts.extend(gap(&done, length));
    Some(parts)
}

fn order_by_start(draft: &Draft, extents: &[(Dim, Dim)]) -> Option<Vec<usize>> {
    let mut order: Vec<usize> = (0..extents.len()).collect();
    if extents.iter().all(|(start, _)| start.known().is_some()) {
        order.sort_by_key(|&k| extents[k].0.known());
        return Some(order);
    }
    (order.len() <= MAX_SYMBOLIC).then_some(())?;
    let ascends = |a: usize, b: usize| draft.holds(extents[a].0.at_most(&extents[b].0));
    for next in 1..order.len() {
        let mut at = next;
        while at > 0 && !ascends(order[at - 1], order[at]) {
            ascends(order[at], order[at - 1]).then(|| order.swap(at - 1, at))?;
            at -= 1;
        }
    }
    Some(order)
}

/// Splits the axis by position modulo the step, if the writes have one step.
fn phases(draft: &Draft, writes: &[Write], axis: usize, length: &Dim) -> Option<Vec<Part>> {
    let step =
        writes[0].window[axis].step.known().filter(|&step| step as usize <= 2 * writes.len())?;
    let count = length.floor_div(step);
    let mut parts: Vec<Part> =
        (0..step).map(|phase| (Range::new(phase, step, &count), Vec::new())).collect();
    draft.holds(length.equals(&count * step)).then_some(())?;
    for write in writes {
        let range = &write.window[axis];
        draft.holds(range.step.equals(step)).then_some(())?;
        let start = range.start.known().filter(|&start| start >= 0)?;
        let own = Range::new(start / step, 1, &range.count);
        parts[(start % step) as usize].1.push(write.with_range(axis, own));
    }
    (step > 1).then_some(parts)
}

impl Write {
    fn with_range(&self, axis: usize, range: Range) -> Write {
        Write { window: self.window.with(axis, range), ..*self }
    }
}
