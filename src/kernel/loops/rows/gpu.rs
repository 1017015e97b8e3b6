//! Rows on a GPU: a block has whole rows, and the threads of a row take its places in turn.

use super::{Passes, in_memory_order, main_access, step};
use crate::kernel::body::gcd;
use crate::kernel::loops::gpu::{FEW_POINTS, MAX_LANES, THREADS, VECTOR_BYTES, WARP, with_lanes};
use crate::kernel::loops::shape::{MAX_SIZE, SHORT, compact};
use crate::kernel::loops::{Domain, Nest};

/// MLX counts the threads of a grid in 32 bits, and a row has at least one.
pub(crate) const MAX_ROWS: i64 = 1 << 30;

const MAX_THREADS: i64 = 1024;

/// With fewer blocks than this, a large GPU is not busy.
pub(super) const ENOUGH_BLOCKS: i64 = 256;

/// This many threads side by side read a whole line of the cache.
pub(super) const LINE_THREADS: i64 = 8;

/// With this many steps for a thread, its loads overlap and the exchange of totals counts little.
const STEPS: i64 = 4;

/// The registers in which a block may keep elements, and the most that one thread may use for that.
const BLOCK_REGISTERS: i64 = 1 << 15;
const THREAD_REGISTERS: i64 = 96;

pub(crate) struct RowGrid {
    /// It has all the passes.
    pub nest: Nest,
    pub passes: Passes,
    /// How many threads share a row, and how many rows a block has. Both are powers of two.
    pub sharers: i64,
    pub rows: i64,
    /// Whether neighbouring threads have different rows.
    pub has_columns: bool,
}

impl RowGrid {
    /// Unless its blocks `may_be_large`, they have the usual number of threads.
    pub fn of(domain: Domain, may_be_large: bool) -> RowGrid {
        let largest = if may_be_large { MAX_THREADS } else { THREADS };
        let nest = vectorized(domain, in_memory_order(domain));
        let (row_count, places) = (nest.steps(false), nest.steps(true));
        let has_columns = nest.innermost().is_some_and(|inner| !nest.loops[inner].is_in_row);
        let mut passes = Passes::of(&nest, |_| true);
        let (mut sharers, rows) = match has_columns {
            true => for_columns(row_count, places, largest),
            false => for_rows(row_count, places, largest, passes.kept() > 0),
        };
        while sharers > 1 && row_count * sharers > MAX_ROWS {
            sharers /= 2;
        }
        let steps = ceiling(places, sharers);
        let registers = THREAD_REGISTERS.min(BLOCK_REGISTERS / (sharers * rows));
        let live = passes.along_row.iter().map(|pass| pass.keeps.len() as i64).max().unwrap_or(0);
        if live > 0 && (steps * live > registers || steps as usize * passes.size() > 3 * MAX_SIZE) {
            passes = Passes::of(&nest, |_| false);
        }
        RowGrid { nest, passes, sharers, rows, has_columns }
    }

    /// How many places of its row a thread visits.
    pub fn steps(&self) -> i64 {
        ceiling(self.nest.steps(true), self.sharers)
    }

    pub fn blocks(&self) -> i64 {
        ceiling(self.nest.steps(false), self.rows)
    }
}

/// Unrolls the innermost steps until an iteration loads whole vectors.
fn vectorized(domain: Domain, nest: Nest) -> Nest {
    let nest = compact(domain, nest, |inner| inner.count() <= SHORT);
    let (Some(inner), Some(main)) = (nest.innermost(), main_access(&nest)) else { return nest };
    let lanes = (VECTOR_BYTES / main.bytes).min(MAX_LANES);
    let lanes = lanes / gcd(lanes, step(&nest, main, inner).unwrap_or(lanes));
    if nest.volume() < FEW_POINTS { nest } else { with_lanes(domain, nest, inner, lanes) }
}

/// The threads for a row, and the rows in a block.
fn for_rows(rows: i64, places: i64, largest: i64, keeps_row: bool) -> (i64, i64) {
    let wanted = power_of_two(ceiling(places, STEPS)).max(power_of_two(places).min(LINE_THREADS));
    let most = if keeps_row || rows < 2 * ENOUGH_BLOCKS { largest } else { THREADS };
    let sharers = wanted.min(most);
    (sharers, (THREADS / sharers).max(1))
}

fn for_columns(columns: i64, places: i64, largest: i64) -> (i64, i64) {
    let wanted = power_of_two(ceiling(places, STEPS));
    let mut side = power_of_two(columns).min(WARP);
    while side > LINE_THREADS && columns / side < ENOUGH_BLOCKS {
        side /= 2;
    }
    let most = if columns / side < ENOUGH_BLOCKS { largest } else { THREADS };
    let sharers = wanted.min(most / side);
    (sharers, side.max(THREADS / sharers))
}

fn ceiling(dividend: i64, divisor: i64) -> i64 {
    (dividend + divisor - 1) / divisor
}

/// The least one that is not below this.
fn power_of_two(least: i64) -> i64 {
    (least as u64).next_power_of_two() as i64
}
