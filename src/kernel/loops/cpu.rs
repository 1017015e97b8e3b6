//! Loops for a CPU: long, plain inner loops that its compiler vectorizes, in tiles for its cores.

use super::nest::{Domain, Loop, Nest};
use super::pieces::{NEGLIGIBLE, cut};
use super::shape::{affordable_size, compact, flat, shaped, transposed_loop};
use crate::ir::{DType, Type};

/// An inner loop shorter than this does not fill a vector.
pub(super) const VECTOR: i64 = 8;

/// Fewer points than this take less time than a call does, whatever the code.
const FEW_POINTS: i64 = 256;

/// A tile has about this many statements to run: far more than it takes to hand it to a thread.
const TILE_STATEMENTS: i64 = 1 << 18;

/// The most points in a tile, so that its nests find each other's data in the core's cache.
pub(in crate::kernel) const MAX_TILE: i64 = 1 << 15;

/// The sides of a tile that is written along the first and read along the second.
const TRANSPOSED_TILE: [i64; 2] = [128, 64];

/// Nests that share their loops, though not their ranges. A block runs them all on one tile.
pub(crate) struct Tiling {
    pub nests: Vec<Nest>,
    /// The steps of each loop in the whole domain, and in a tile.
    pub counts: Vec<i64>,
    pub tile: Vec<i64>,
    /// The loop along which an operand lies, if the inner loop reads it across its rows.
    pub across: Option<usize>,
}

impl Tiling {
    pub fn of(domain: Domain) -> Tiling {
        let whole = compact(domain, shaped(domain, flat(domain)), |inner| inner.count() < VECTOR);
        let counts = whole.loops.iter().map(Loop::count).collect();
        let across = whole.innermost().and_then(|inner| transposed_loop(&whole, inner));
        let (tile, volume) = (tile(&whole, across), whole.volume());
        // Each load of these takes a dozen instructions, and the compiler's time goes with those.
        let is_long = |ty: &Type| matches!(ty.dtype, DType::Float16 | DType::Complex64);
        let copies = if domain.region.operands().iter().any(is_long) { 1 } else { 3 };
        let nests =
            cut(
                domain,
                whole,
                copies * affordable_size(domain),
                |nest, number, steps| match volume {
                    ..FEW_POINTS => Vec::new(),
                    _ => without_slivers(nest, number, &steps, volume),
                },
            );
        Tiling { nests, counts, tile, across }
    }

    /// How many tiles there are along each loop.
    pub fn tiles(&self) -> impl DoubleEndedIterator<Item = i64> + ExactSizeIterator {
        self.counts.iter().zip(&self.tile).map(|(count, side)| (count + side - 1) / side)
    }
}

/// The cuts, less those between two thin parts. The rows of a wide border then share their code.
fn without_slivers(nest: &Nest, number: usize, steps: &[i64], volume: i64) -> Vec<i64> {
    let own = &nest.loops[number];
    let is_thin = |count: i64| {
        count < 2 * VECTOR && nest.volume() / own.count() * count * NEGLIGIBLE < volume
    };
    let (mut kept, mut start) = (Vec::new(), own.range.start);
    for (k, &step) in steps.iter().enumerate() {
        if !is_thin(steps.get(k + 1).unwrap_or(&own.range.end) - start) {
            kept.push(step);
            start = step;
        }
    }
    kept
}

fn tile(nest: &Nest, across: Option<usize>) -> Vec<i64> {
    let whole_if_unrolled = |each: &Loop| if each.is_unrolled { each.count() } else { 1 };
    let mut tile: Vec<i64> = nest.loops.iter().map(whole_if_unrolled).collect();
    let Some(inner) = nest.innermost() else { return tile };
    let points: i64 = tile.iter().product();
    let mut room = (TILE_STATEMENTS / nest.size() as i64).min(MAX_TILE / points).max(16 * VECTOR);
    let mut numbers: Vec<usize> = nest.rolled().rev().collect();
    if let Some(across) = across {
        for (number, side) in [inner, across].into_iter().zip(TRANSPOSED_TILE) {
            tile[number] = nest.loops[number].count().min(side);
            room = (room / tile[number]).max(1);
        }
        numbers.retain(|&number| number != inner && number != across);
    }
    for number in numbers {
        // A loop that nearly fits is kept whole, and an inner one is cut at whole cache lines.
        tile[number] = match nest.loops[number].count() {
            count if count < 2 * room => count,
            _ if number == inner => room / 64 * 64,
            _ => room,
        };
        room = (room / tile[number]).max(1);
    }
    tile
}
