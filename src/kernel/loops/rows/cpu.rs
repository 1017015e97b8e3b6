//! Rows on a CPU: a tile has whole rows, and the inner loop fills an array of partial results.

use super::{Passes, in_memory_order};
use crate::kernel::body::Node;
use crate::kernel::loops::cpu::{MAX_TILE, VECTOR};
use crate::kernel::loops::shape::compact;
use crate::kernel::loops::{Domain, Loop, Nest, Tiling};

/// How many adjacent rows a tile works on side by side.
pub(super) const TILE_COLUMNS: i64 = 1024;

/// With fewer tiles than this, a large processor has idle cores.
pub(super) const ENOUGH_TILES: i64 = 16;

/// The most elements that a row keeps on the stack between its passes.
const MAX_KEPT: i64 = 1 << 15;

/// The most additions of one iteration that wait on the stack.
const MAX_DEFERRED: usize = 16;

pub(crate) struct RowTiling {
    /// Its nests have different rows, and each has all the passes.
    pub tiling: Tiling,
    /// For each nest.
    pub passes: Vec<Passes>,
    /// The inner loop, unless it runs along the row.
    pub columns: Option<usize>,
    /// How many partial results a total has: one for each column, or for each step of a chunk of
    /// the inner loop.
    pub lanes: i64,
    /// Whether a chunk's additions are made after it, so that the rest can be vectorized.
    pub defers_additions: bool,
}

impl RowTiling {
    pub fn of(domain: Domain) -> RowTiling {
        let is_short =
            |inner: &Loop| inner.count() < if inner.is_in_row { 2 * VECTOR } else { VECTOR };
        let nest = compact(domain, in_memory_order(domain), is_short);
        let counts: Vec<i64> = nest.loops.iter().map(Loop::count).collect();
        let columns = nest.innermost().filter(|&inner| !nest.loops[inner].is_in_row);

        let mut tile = counts.clone();
        let mut room = MAX_TILE * nest.steps(false) / nest.volume();
        for number in nest.rolled().rev().filter(|&number| !nest.loops[number].is_in_row) {
            let side = if Some(number) == columns { TILE_COLUMNS } else { room.max(1) };
            tile[number] = counts[number].min(side);
            room /= tile[number];
        }
        let lanes = match (columns, nest.innermost().map_or(1, |inner| counts[inner])) {
            (Some(inner), _) => tile[inner],
            // More lanes hide the latency of an addition, but take longer to join.
            (None, 1024..) => 8 * VECTOR,
            (None, 128..) => 4 * VECTOR,
            (None, count) => (2 * VECTOR).min(1 << count.ilog2()),
        };

        let has_chunks = columns.is_none() && nest.innermost().is_some();
        let defers_additions = has_chunks && nest.additions().count() <= MAX_DEFERRED;
        let nests = with_last_row_apart(domain, nest, columns);
        let passes = nests.iter().map(|nest| passes(nest, columns.is_some())).collect();
        let tiling = Tiling { nests, counts, tile, across: None };
        RowTiling { tiling, passes, columns, lanes, defers_additions }
    }
}

fn passes(nest: &Nest, has_columns: bool) -> Passes {
    // A load is as quick again from the cache.
    let passes = Passes::of(nest, |node| !matches!(node, Node::Load { .. }));
    if passes.kept() > 0 && (has_columns || passes.kept() * nest.steps(true) > MAX_KEPT) {
        return Passes::of(nest, |_| false);
    }
    passes
}

/// Cuts off the last step of a loop over rows if no other step tests its indices, as where the last
/// part of a long row is filled up.
fn with_last_row_apart(domain: Domain, nest: Nest, columns: Option<usize>) -> Vec<Nest> {
    let has_tests =
        |nest: &Nest| nest.nodes.iter().any(|&id| matches!(nest.body[id], Node::NotNegative(_)));
    if !has_tests(&nest) || nest.volume() < MAX_TILE {
        return vec![nest];
    }
    for number in nest.rolled().filter(|&k| !nest.loops[k].is_in_row && Some(k) != columns) {
        let end = nest.loops[number].range.end;
        let part = |range| {
            let mut loops = nest.loops.clone();
            loops[number].range = range;
            Nest::new(domain, loops)
        };
        let others = part(0..end - 1);
        if !has_tests(&others) {
            return vec![others, part(end - 1..end)];
        }
    }
    vec![nest]
}
