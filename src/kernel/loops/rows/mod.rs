//! Loops for a kernel with rows. The order of memory decides whether neighbouring steps belong to
//! one row, as in a norm, or to adjacent rows, as in the sums of columns.

mod cpu;
mod gpu;
mod passes;

use super::nest::{Domain, Loop, Nest};
use super::shape::shaped;
use crate::kernel::body::{Index, Node};
pub(crate) use cpu::{RowTiling, TILE_COLUMNS};
pub(crate) use gpu::{ENOUGH_BLOCKS, RowGrid};
pub(crate) use passes::{Pass, Passes};

/// A load or a store.
#[derive(Clone, Copy)]
struct Access<'a> {
    offset: &'a Index,
    /// The size of an element.
    bytes: i64,
}

/// The loops, with those that take the largest steps through memory outermost.
fn in_memory_order(domain: Domain) -> Nest {
    let whole = |axis: usize| Loop { is_in_row: axis == 1, ..Loop::whole(domain.shape[axis]) };
    let nest = shaped(domain, Nest::new(domain, vec![whole(0), whole(1)]));
    let Some(main) = main_access(&nest) else { return nest };
    let mut order: Vec<usize> = (0..nest.loops.len()).collect();
    order.sort_by_key(|&number| std::cmp::Reverse(step(&nest, main, number).unwrap_or(i64::MAX)));
    if order.is_sorted() {
        return nest;
    }
    Nest::new(domain, order.into_iter().map(|number| nest.loops[number].clone()).collect())
}

/// By how many elements a step of the loop moves the access, if it does so evenly.
fn step(nest: &Nest, access: Access, number: usize) -> Option<i64> {
    nest.counters(access.offset).find(|term| term.0 == number).map(|term| term.1.abs())
}

/// The largest of the accesses that lie along the loop along which most bytes lie.
fn main_access(nest: &Nest) -> Option<Access<'_>> {
    let loads = nest.nodes.iter().filter_map(|&id| match &nest.body[id] {
        Node::Load { offset, dtype, .. } => Some((offset, *dtype)),
        _ => None,
    });
    let stores = nest.stores.iter().map(|store| (&store.offset, nest.body.dtype(store.element)));
    let mut weighed = Vec::new();
    let mut totals = vec![0.0; nest.loops.len()];
    for (offset, dtype) in loads.chain(stores) {
        let Some((densest, _)) = nest.counters(offset).min_by_key(|term| term.1.abs()) else {
            continue;
        };
        // An index that is loaded or divided may change in every iteration.
        let reached = match nest.counters(offset).count() == offset.terms.len() {
            true => nest.counters(offset).map(|term| nest.loops[term.0].count()).product(),
            false => nest.iterations(),
        };
        let (bytes, reached) = (dtype.bytes() as i64, reached as f64);
        totals[densest] += reached * bytes as f64;
        weighed.push((densest, reached, Access { offset, bytes }));
    }
    let rank = |&(densest, reached, access): &(usize, f64, Access)| {
        (totals[densest] as i64, reached as i64, -access.bytes)
    };
    weighed.into_iter().max_by_key(rank).map(|(.., access)| access)
}
