//! How many rows it takes to occupy a device.

use super::cpu::{ENOUGH_TILES, TILE_COLUMNS};
use super::gpu::{ENOUGH_BLOCKS, LINE_THREADS};
use crate::kernel::loops::cpu::MAX_TILE;
use crate::kernel::loops::gpu::{THREADS, VECTOR_BYTES};
use crate::kernel::{Dialect, Spread};

/// With at most this many parts, the second stage needs no stages of its own.
const MAX_PARTS: i64 = 1024;

/// A part has at least this many terms, so that its result is little to write beside them.
const SHORTEST_PART: i64 = 64;

/// The elements of a vector, taken to be of `float32`.
const LANES: i64 = VECTOR_BYTES / 4;

/// About how many parts each row of a reduction should be split into.
pub(crate) fn parts(spread: &Spread, dialect: Dialect) -> i64 {
    // The columns in a block, the blocks that occupy the device, and the elements that are worth a block.
    let (columns, enough, worthwhile) = match dialect {
        Dialect::C => (TILE_COLUMNS, ENOUGH_TILES, MAX_TILE),
        Dialect::Cuda | Dialect::Metal => {
            (LINE_THREADS * LANES, ENOUGH_BLOCKS, 8 * THREADS * LANES)
        }
    };
    let rows = spread.rows();
    let side = if spread.has_columns() { rows.min(columns) } else { 1 };
    let (blocks, elements) = (rows / side.max(1), side * spread.length());
    if blocks >= enough || elements <= 4 * worthwhile {
        return 1;
    }
    // With many more blocks than the device has room for, it matters little how they are dealt out.
    let wanted = 8 * enough / blocks.max(1);
    wanted.min(elements / worthwhile).min(spread.length() / SHORTEST_PART).min(MAX_PARTS / 2)
}
