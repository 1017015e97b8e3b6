//! Loops for a CPU: long, plain inner loops that its compiler vectorizes, in tiles for its cores.

use super::nest::{Domain, Nest};
use super::pieces::{NEGLIGIBLE, cut};
use super::shape::{MAX_SIZE, flat, shaped, transposed_loop};

/// An inner loop shorter than this does not fill a vector.
const VECTOR: i64 = 8;

/// Fewer points than this take less time than a call does, whatever the code.
const FEW_POINTS: i64 = 256;

/// A tile has about this many statements to run: far more than it takes to hand it to a thread.
const TILE_STATEMENTS: i64 = 1 << 18;

/// The most points in a tile, so that its nests find each other's data in the core's cache.
const MAX_TILE: i64 = 1 << 15;

/// The side of a tile that is read in one order and written in another.
const TRANSPOSED_SIDE: i64 = 64;

/// Nests that share their loops, though not their ranges. A block runs them all on one tile.
pub(crate) struct Tiling {
    pub nests: Vec<Nest>,
    /// The steps of each loop in the whole domain, and in a tile.
    pub counts: Vec<i64>,
    pub tile: Vec<i64>,
}

impl Tiling {
    pub fn of(domain: Domain) -> Tiling {
        let mut whole = shaped(domain, flat(domain));
        while let Some(inner) = whole.innermost() {
            let count = whole.loops[inner].count();
            if count >= VECTOR || whole.size() * count as usize > MAX_SIZE {
                break;
            }
            whole = whole.unrolled(domain, inner);
        }
        let counts = whole.loops.iter().map(|each| each.count()).collect();
        let (tile, volume) = (tile(&whole), whole.volume());
        if volume < FEW_POINTS {
            return Tiling { nests: vec![whole], counts, tile };
        }
        let nests =
            cut(domain, whole, |nest, number, steps| without_slivers(nest, number, &steps, volume));
        Tiling { nests, counts, tile }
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

fn tile(nest: &Nest) -> Vec<i64> {
    let whole_if_unrolled = |each: &super::Loop| if each.is_unrolled { each.count() } else { 1 };
    let mut tile: Vec<i64> = nest.loops.iter().map(whole_if_unrolled).collect();
    let Some(inner) = nest.innermost() else { return tile };
    let points: i64 = tile.iter().product();
    let mut room = (TILE_STATEMENTS / nest.size() as i64).min(MAX_TILE / points).max(16 * VECTOR);
    let across = transposed_loop(nest, inner);
    if let Some(across) = across {
        tile[across] = nest.loops[across].count().min(TRANSPOSED_SIDE);
        room = (room / tile[across]).max(TRANSPOSED_SIDE);
    }
    for number in nest.rolled().rev().filter(|&number| Some(number) != across) {
        let count = nest.loops[number].count();
        let is_narrow = number == inner && across.is_some_and(|across| tile[across] > 16);
        let most = if is_narrow { TRANSPOSED_SIDE } else { room };
        // A loop that nearly fits is kept whole, and any other is cut at whole cache lines.
        tile[number] = match number {
            _ if count < 2 * most => count,
            _ if number == inner => most / 64 * 64,
            _ => most,
        };
        room = (room / tile[number]).max(1);
    }
    tile
}
