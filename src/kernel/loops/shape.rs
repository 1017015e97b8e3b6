//! Shapes the loops after the indices, on any device.
//!
//! A kernel starts as one loop over all points. Where an index still divides a counter, that loop
//! is split, and a short loop on which a choice depends is unrolled. So an elementwise kernel stays
//! one loop, a stencil gets rows, and the pieces of a stack share an iteration.

use super::nest::{Domain, Loop, Nest, split};
use crate::ir::{Graph, Op, Value};
use crate::kernel::body::{Node, gcd};
use crate::kernel::element::{Lengths, lengths};
use crate::kernel::{Kind, Region};

/// Unrolling stops at about this many statements, which keeps a build well under a second.
pub(crate) const MAX_SIZE: usize = 800;

/// A smaller kernel would seldom repay so long a build, and gets a statement for this many points.
const POINTS_FOR_A_STATEMENT: i64 = 512;

/// A loop this short is worth unrolling even if its steps share nothing.
pub(super) const SHORT: i64 = 4;

/// A longer loop is unrolled only if each step keeps its own piece of the body.
const MAX_PIECES: i64 = 64;

/// A step of this many bytes leaves the memory that a load brings in.
const LINE: i64 = 64;

/// The region's extent, rounded up on each axis to whole periods of its strided updates, and to
/// whole blocks of a long scan. With rows, their count and their length.
pub(crate) fn domain_shape(region: &Region) -> Lengths {
    if let Kind::Rows(rows) = &region.kind {
        return Lengths::from_slice(&[rows.count, rows.length]);
    }
    let (graph, extent) = (&region.graph, region.extent());
    let mut shape = extent.clone();
    for value in graph.values().filter(|_| region.kind == Kind::Points) {
        if let Some((axis, rounded)) = whole_blocks(graph, value, &extent) {
            shape[axis] = shape[axis].max(rounded);
        }
        let Op::Update { window, .. } = &graph[value].op else { continue };
        for (axis, range) in window.iter().enumerate().filter(|_| window.len() == extent.len()) {
            let step = range.step.known().map_or(1, i64::abs);
            if step <= SHORT && graph.ty(value).shape[axis].is(extent[axis]) {
                shape[axis] = shape[axis].max((extent[axis] + step - 1) / step * step);
            }
        }
    }
    shape
}

/// If the value is a scan of the blocks into which an axis is cut, that axis and all their places.
fn whole_blocks(graph: &Graph, value: Value, extent: &[i64]) -> Option<(usize, i64)> {
    let Op::Scan(scan) = graph[value].op else { return None };
    let (mut blocks, axis) = (lengths(graph.ty(value)), scan.axis.checked_sub(1)?);
    let (block, mut wanted) = (blocks.remove(scan.axis), extent.to_vec());
    *wanted.get_mut(axis)? = (extent.get(axis)? + block - 1) / block;
    (blocks[..] == wanted).then(|| (axis, blocks[axis] * block))
}

/// The size up to which this kernel's loops are unrolled.
pub(super) fn affordable_size(domain: Domain) -> usize {
    let earned = domain.shape.iter().product::<i64>() / POINTS_FOR_A_STATEMENT;
    (earned as usize).clamp(MAX_SIZE / 4, MAX_SIZE)
}

/// One loop over all points.
pub(crate) fn flat(domain: Domain) -> Nest {
    Nest::new(domain, vec![Loop::whole(domain.shape.iter().product())])
}

pub(crate) fn shaped(domain: Domain, mut nest: Nest) -> Nest {
    // These name a loop across splits.
    let name = |each: &Loop| (each.is_in_row, each.stride);
    let (mut refused, most) = (Vec::new(), affordable_size(domain));
    loop {
        nest = without_divisions(domain, nest);
        let is_candidate = |&number: &usize| {
            let each = &nest.loops[number];
            each.count() <= MAX_PIECES && !refused.contains(&name(each))
        };
        let Some(number) = deciding_loops(&nest).filter(is_candidate).max() else { return nest };
        let (count, unrolled) = (nest.loops[number].count(), nest.unrolled(domain, number));
        let has_pieces = unrolled.size() <= 2 * nest.size() + count as usize;
        if (count <= SHORT && unrolled.size() <= most) || has_pieces && unrolled.size() <= 2 * most
        {
            nest = unrolled;
        } else {
            refused.push(name(&nest.loops[number]));
        }
    }
}

/// Splits the loops for as long as that removes a division.
pub(super) fn without_divisions(domain: Domain, mut nest: Nest) -> Nest {
    while let Some((number, period)) = period(&nest) {
        split(&mut nest.loops, number, period);
        nest = Nest::new(domain, nest.loops);
    }
    nest
}

/// A loop whose counter is divided, and the number of steps after which the remainder repeats.
fn period(nest: &Nest) -> Option<(usize, i64)> {
    for &id in &nest.nodes {
        let (Node::Quotient(x, by) | Node::Remainder(x, by)) = &nest.body[id] else { continue };
        for (number, coefficient) in nest.counters(x) {
            let (count, period) = (nest.loops[number].count(), by / gcd(*by, coefficient));
            if period < count && count % period == 0 {
                return Some((number, period));
            }
        }
    }
    None
}

/// The loops whose counters are compared or divided.
fn deciding_loops(nest: &Nest) -> impl Iterator<Item = usize> {
    let indices = nest.nodes.iter().filter_map(|&id| match &nest.body[id] {
        Node::Quotient(x, _) | Node::Remainder(x, _) | Node::NotNegative(x) => Some(x),
        _ => None,
    });
    indices.flat_map(|x| nest.counters(x)).map(|(number, _)| number)
}

/// Unrolls the inner loops that `is_short` picks, and the short ones whose steps read what the
/// inner loop leaps over, so that an iteration uses all of the memory that it loads.
pub(super) fn compact(domain: Domain, mut nest: Nest, is_short: impl Fn(&Loop) -> bool) -> Nest {
    while let Some(inner) = nest.innermost() {
        let filler = || denser_loop(&nest, inner, 0).filter(|&k| nest.loops[k].count() <= SHORT);
        let number = if is_short(&nest.loops[inner]) { Some(inner) } else { filler() };
        let fits =
            |&k: &usize| nest.size() * nest.loops[k].count() as usize <= affordable_size(domain);
        let Some(number) = number.filter(fits) else { break };
        nest = nest.unrolled(domain, number);
    }
    nest
}

/// A loop other than `inner` along which a large operand lies, if `inner` leaps through it.
pub(super) fn transposed_loop(nest: &Nest, inner: usize) -> Option<usize> {
    denser_loop(nest, inner, LINE)
}

/// A loop that takes small steps through a large operand, in which `inner` takes larger ones, of
/// at least `leap` bytes.
fn denser_loop(nest: &Nest, inner: usize, leap: i64) -> Option<usize> {
    for &id in &nest.nodes {
        let Node::Load { offset, dtype, .. } = &nest.body[id] else { continue };
        let step = |&(_, coefficient): &(usize, i64)| coefficient.abs() * dtype.bytes() as i64;
        let Some(own) = nest.counters(offset).find(|term| term.0 == inner) else { continue };
        let reached: i64 = nest.counters(offset).map(|term| nest.loops[term.0].count()).product();
        let least = nest.counters(offset).min_by_key(step).unwrap_or(own);
        let is_denser = step(&least) < step(&own).min(LINE / 2);
        if is_denser && step(&own) >= leap && 4 * reached >= nest.iterations() {
            return Some(least.0);
        }
    }
    None
}
