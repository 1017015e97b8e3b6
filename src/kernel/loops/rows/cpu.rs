//! Rows on a CPU: a tile has whole rows, and the inner loop fills an array of partial results.

use super::{Passes, in_memory_order};
use crate::kernel::body::Node;
use crate::kernel::loops::cpu::{MAX_TILE, VECTOR};
use crate::kernel::loops::shape::compact;
use crate::kernel::loops::{Domain, Loop, Tiling};

/// How many adjacent rows a tile works on side by side.
pub(super) const TILE_COLUMNS: i64 = 1024;

/// With fewer tiles than this, a large processor has idle cores.
pub(super) const ENOUGH_TILES: i64 = 16;

/// The most elements that a row keeps on the stack between its passes.
const MAX_KEPT: i64 = 1 << 15;

pub(crate) struct RowTiling {
    /// Its one nest has all the passes.
    pub tiling: Tiling,
    pub passes: Passes,
    /// The inner loop, unless it runs along the row.
    pub columns: Option<usize>,
    /// How many partial results a total has: one for each column, or for each step of a chunk of
    /// the inner loop.
    pub lanes: i64,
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

        // A load is as quick again from the cache.
        let mut passes = Passes::of(&nest, |node| !matches!(node, Node::Load { .. }));
        if passes.kept() > 0 && (columns.is_some() || passes.kept() * nest.steps(true) > MAX_KEPT) {
            passes = Passes::of(&nest, |_| false);
        }
        let tiling = Tiling { nests: vec![nest], counts, tile, across: None };
        RowTiling { tiling, passes, columns, lanes }
    }
}
