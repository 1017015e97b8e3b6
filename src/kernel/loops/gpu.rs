//! Loops for a GPU: a thread for each iteration, which moves 16 adjacent bytes at a time.

use super::nest::{Domain, Loop, Nest, split};
use super::pieces::cut;
use super::shape::{MAX_SIZE, SHORT, compact, flat, shaped, transposed_loop};
use crate::kernel::body::gcd;

/// The widest load and store.
pub(crate) const VECTOR_BYTES: i64 = 16;

pub(super) const MAX_LANES: i64 = 8;

/// Fewer points than this leave most of a GPU idle, so each gets a thread of its own.
pub(super) const FEW_POINTS: i64 = 1 << 15;

/// If each thread stores more adjacent bytes than this, a warp's accesses spread over many lines.
const LONGEST_RUN: i64 = 64;

pub(crate) const THREADS: i64 = 256;

/// A piece of the inner loop gets threads of its own if it fills a warp.
pub(super) const WARP: i64 = 32;

/// A piece at the end of a loop, with less than one step in this many, is left to a condition.
const BORDER: i64 = 16;

/// A nest with the blocks that run it.
pub(crate) struct Part {
    pub nest: Nest,
    pub blocks: i64,
    /// How many iterations each thread runs.
    pub repeats: i64,
}

pub(crate) struct Grid {
    pub parts: Vec<Part>,
    /// The whole kernel with one point in an iteration, for operands that are not aligned.
    pub plain: Nest,
}

impl Grid {
    pub fn of(domain: Domain) -> Grid {
        let region = domain.region;
        let widths = region.results.iter().map(|&result| region.graph.ty(result).dtype.bytes());
        let width = widths.max().unwrap_or(1) as i64;
        let lanes = (VECTOR_BYTES / width).min(MAX_LANES);
        let plain = flat(domain);
        if plain.volume() < FEW_POINTS {
            let blocks = (plain.volume() + THREADS - 1) / THREADS;
            return Grid { parts: vec![Part { nest: plain.clone(), blocks, repeats: 1 }], plain };
        }
        let whole = vectorized(domain, shaped(domain, plain.clone()), lanes);
        let run = whole.innermost().map_or(0, |inner| whole.loops[inner].stride * width);
        // The time that a long run loses is about that of a statement or two for each of its bytes.
        let whole = match run > LONGEST_RUN && 2 * plain.size() as i64 <= 3 * run {
            true => plain.clone(),
            false => with_square_warps(domain, whole, lanes),
        };
        // MLX counts the threads of a grid in 32 bits.
        let least_repeats = 1 + whole.iterations() / (1 << 30);
        let part = |nest: Nest| {
            // A thread that moves few bytes needs several loads under way to keep the memory busy.
            let wanted = lanes / nest.stores.len() as i64;
            let is_large = nest.iterations() >= 1024 * THREADS;
            let affordable = if is_large { (MAX_SIZE / nest.size()) as i64 } else { 1 };
            let repeats = wanted.min(affordable).max(least_repeats);
            let blocks = (nest.iterations() + THREADS * repeats - 1) / (THREADS * repeats);
            Part { nest, blocks, repeats }
        };
        Grid {
            parts: cut(domain, whole, 3 * MAX_SIZE, wide_pieces).into_iter().map(part).collect(),
            plain,
        }
    }
}

/// Unrolls the innermost steps until an iteration stores whole vectors.
fn vectorized(domain: Domain, nest: Nest, lanes: i64) -> Nest {
    let wanted = |each: &Loop| lanes / gcd(lanes, each.stride);
    let nest = compact(domain, nest, |inner| {
        let count = inner.count();
        count <= SHORT.max(wanted(inner)) || (count < MAX_LANES && count % wanted(inner) != 0)
    });
    let Some(inner) = nest.innermost() else { return nest };
    let lanes = wanted(&nest.loops[inner]);
    with_lanes(domain, nest, inner, lanes)
}

/// Unrolls up to `lanes` adjacent steps of a loop, as far as they divide it and the code allows.
pub(super) fn with_lanes(domain: Domain, nest: Nest, number: usize, lanes: i64) -> Nest {
    let mut lanes = gcd(lanes, nest.loops[number].count());
    while lanes > 1 {
        let mut loops = nest.loops.clone();
        split(&mut loops, number, lanes);
        loops[number + 1].is_unrolled = true;
        let unrolled = Nest::new(domain, loops);
        if unrolled.size() <= 2 * MAX_SIZE {
            return unrolled;
        }
        lanes /= 2;
    }
    nest
}

/// Where an operand is read across its rows, gives each thread a small square of elements and
/// each warp a square of those, so that both the loads and the stores take whole lines.
fn with_square_warps(domain: Domain, nest: Nest, lanes: i64) -> Nest {
    let Some(inner) = nest.innermost() else { return nest };
    let Some(across) = transposed_loop(&nest, inner) else { return nest };
    let mut loops = with_lanes(domain, nest, across, lanes).loops;
    let mut innermost = Vec::new();
    for (is_across, side) in [(false, 8), (true, 16)] {
        let last = loops.iter().rposition(|each| !each.is_unrolled).unwrap_or(across);
        let number = if is_across { across } else { last };
        let count = loops[number].count();
        let side = (1..=2 * side).filter(|n| count % n == 0).min_by_key(|n| (n - side).abs());
        split(&mut loops, number, side.unwrap_or(1));
        innermost.insert(0, loops.remove(number + 1));
    }
    Nest::new(domain, [loops, innermost].concat())
}

/// The cuts that spare threads the work of other pieces.
fn wide_pieces(nest: &Nest, number: usize, mut steps: Vec<i64>) -> Vec<i64> {
    let own = &nest.loops[number];
    let inner = nest.rolled().filter(|&other| other > number);
    let threads: i64 = inner.map(|other| nest.loops[other].count()).product();
    let mut start = own.range.start;
    steps.retain(|&step| {
        let is_inside = (step - own.range.start).min(own.range.end - step) * BORDER >= own.count();
        let is_kept = is_inside && (step - start).min(own.range.end - step) * threads >= WARP;
        if is_kept {
            start = step;
        }
        is_kept
    });
    steps
}
