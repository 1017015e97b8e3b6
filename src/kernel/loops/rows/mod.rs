//! Loops for a kernel with rows. The order of memory decides whether neighbouring steps belong to
//! one row, as in a norm, or to adjacent rows, as in the sums of columns.

mod cpu;
mod gpu;
mod parts;
mod passes;

use smallvec::{SmallVec, smallvec};

use super::nest::{Domain, Loop, Nest, StoreKind};
use super::shape::{SHORT, affordable_size, shaped};
use crate::kernel::body::{Id, Index, Node};
pub(crate) use cpu::RowTiling;
pub(crate) use gpu::{MAX_ROWS, RowGrid};
pub(crate) use parts::parts;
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
    let nest = with_twin_rows(domain, nest);
    let Some(main) = main_access(&nest) else { return nest };
    let mut order: Vec<usize> = (0..nest.loops.len()).collect();
    let picking = picking_loop(&nest, main.offset, &loops_of_nodes(&nest));
    let distance =
        |number| if picking == Some(number) { Some(1) } else { step(&nest, main, number) };
    order.sort_by_key(|&number| std::cmp::Reverse(distance(number).unwrap_or(i64::MAX)));
    if order.is_sorted() {
        return nest;
    }
    Nest::new(domain, order.into_iter().map(|number| nest.loops[number].clone()).collect())
}

/// Unrolls a short loop over rows that have most of their work in common, as the three components
/// of a force do.
fn with_twin_rows(domain: Domain, nest: Nest) -> Nest {
    let is_short =
        |&number: &usize| !nest.loops[number].is_in_row && nest.loops[number].count() <= SHORT;
    let Some(number) = nest.rolled().rfind(is_short) else { return nest };
    let (apart, unrolled) =
        (nest.size() * nest.loops[number].count() as usize, nest.unrolled(domain, number));
    let pays = 3 * unrolled.size() <= 2 * apart && unrolled.size() <= affordable_size(domain);
    if pays { unrolled } else { nest }
}

/// By how many elements a step of the loop moves the access, if it does so evenly.
fn step(nest: &Nest, access: Access, number: usize) -> Option<i64> {
    nest.counters(access.offset).find(|term| term.0 == number).map(|term| term.1.abs())
}

/// The one loop that picks among adjacent elements by an index array, as in `x[:, columns]`. Its
/// steps stay nearer to each other than those of any other loop.
fn picking_loop(nest: &Nest, offset: &Index, loops_of: &[SmallVec<[usize; 4]>]) -> Option<usize> {
    let is_pick =
        |term: &&(Id, i64)| term.1 == 1 && matches!(nest.body[term.0], Node::Position { .. });
    let [only] = loops_of[offset.terms.iter().find(is_pick)?.0.index()][..] else { return None };
    nest.counters(offset).all(|term| term.0 != only).then_some(only)
}

/// The largest of the accesses that lie along the loop along which most bytes lie.
fn main_access(nest: &Nest) -> Option<Access<'_>> {
    let loads = nest.nodes.iter().filter_map(|&id| match &nest.body[id] {
        Node::Load { offset, dtype, .. } => Some((offset, *dtype)),
        _ => None,
    });
    let stores =
        nest.stores.iter().filter(|x| matches!(x.kind, StoreKind::Plain | StoreKind::OfRow));
    let stores = stores.map(|store| (&store.offset, nest.body.dtype(store.element)));
    let (mut weighed, loops_of) = (Vec::new(), loops_of_nodes(nest));
    let mut totals = vec![0.0; nest.loops.len()];
    for (offset, dtype) in loads.chain(stores) {
        let nearest = nest.counters(offset).min_by_key(|term| term.1.abs()).map(|term| term.0);
        let Some(nearest) = nearest else { continue };
        let densest = picking_loop(nest, offset, &loops_of).unwrap_or(nearest);
        let moving = nest.rolled().filter(|&number| {
            offset.terms.iter().any(|term| loops_of[term.0.index()].contains(&number))
        });
        let reached: f64 = moving.map(|number| nest.loops[number].count() as f64).product();
        let bytes = dtype.bytes() as i64;
        totals[densest] += reached * bytes as f64;
        weighed.push((densest, reached, Access { offset, bytes }));
    }
    let rank = |&(densest, reached, access): &(usize, f64, Access)| {
        (totals[densest] as i64, reached as i64, -access.bytes)
    };
    weighed.into_iter().max_by_key(rank).map(|(.., access)| access)
}

/// For each node, the loops with whose steps it may change.
fn loops_of_nodes(nest: &Nest) -> Vec<SmallVec<[usize; 4]>> {
    let mut all: Vec<SmallVec<[usize; 4]>> = vec![SmallVec::new(); nest.body.len()];
    for &id in &nest.nodes {
        let mut own: SmallVec<[usize; 4]> = match &nest.body[id] {
            &Node::Counter { number, .. } => smallvec![number],
            node => node.operands().iter().flat_map(|x| all[x.index()].clone()).collect(),
        };
        own.sort_unstable();
        own.dedup();
        all[id.index()] = own;
    }
    all
}
