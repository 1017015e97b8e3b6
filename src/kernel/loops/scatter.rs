//! Loops for a kernel that adds each element of an array into the place that its indices name.

use super::gpu::{Grid, Part, THREADS};
use super::nest::{Domain, Loop, Nest, split};
use super::shape::{MAX_SIZE, flat, without_divisions};
use crate::ir::DType;
use crate::kernel::body::Id;
use crate::kernel::element::element_count;
use crate::kernel::scatter::width;

/// Each block looks at every index, which costs about as much as to add this many elements.
const ELEMENTS_FOR_AN_INDEX: i64 = 16;

const MAX_BLOCKS: i64 = 16;

/// Fewer elements than this are not worth a block.
const LEAST_WORK: i64 = 1 << 15;

/// On a CPU each block owns a stretch of the result, and adds what belongs there, in order.
pub(crate) struct ScatterTiling {
    pub nest: Nest,
    /// How many of its loops go from index to index. The others run over adjacent elements.
    pub outer: usize,
    /// Computes `start`, which is where those elements begin.
    pub head: Nest,
    pub start: Id,
    /// The elements in a stretch, and in the whole result.
    pub length: i64,
    pub total: i64,
}

impl ScatterTiling {
    pub fn of(domain: Domain) -> ScatterTiling {
        let (graph, result) = (&domain.region.graph, domain.region.results[0]);
        let width = width(graph, result);
        let mut loops = vec![Loop::whole(domain.shape.iter().product())];
        split(&mut loops, 0, width);
        let nest = without_divisions(domain, Nest::new(domain, loops));
        let outer = nest.loops.iter().take_while(|each| each.stride >= width).count();

        let mut firsts = nest.loops.clone();
        firsts[outer..].iter_mut().for_each(|each| each.range = 0..1);
        let mut head = Nest::new(domain, firsts);
        let start = head.body.integer(head.stores.remove(0).offset, DType::Int64);
        head.nodes = head.body.needed_by([start], |_| false);

        let total = element_count(graph.ty(result));
        let blocks = (width / ELEMENTS_FOR_AN_INDEX).min((total + nest.volume()) / LEAST_WORK);
        let blocks = blocks.clamp(1, MAX_BLOCKS);
        let length = (total / width + blocks - 1) / blocks * width;
        ScatterTiling { nest, outer, head, start, length, total }
    }
}

impl Grid {
    /// A thread for each element, so that a warp's atomic additions fall side by side.
    pub fn for_scatter(domain: Domain) -> Grid {
        let nest = without_divisions(domain, flat(domain));
        let is_worth_repeating = nest.iterations() >= 1024 * THREADS && 4 * nest.size() <= MAX_SIZE;
        let repeats =
            (if is_worth_repeating { 4 } else { 1 }).max(1 + nest.iterations() / (1 << 30));
        let blocks = (nest.iterations() + THREADS * repeats - 1) / (THREADS * repeats);
        Grid { plain: nest.clone(), parts: vec![Part { nest, blocks, repeats }] }
    }
}
