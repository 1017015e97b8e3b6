//! Gives out the values, from the outputs back. By its turn a value knows each point at which a
//! kernel reads it, and so what recomputing it would cost.

mod advance;
mod choices;
mod draft;
mod growth;
mod space;

use std::iter::successors;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::facts::Facts;
use super::{Ending, Section};
use crate::ir::{Graph, Value};
use crate::kernel::{Body, Point, lengths};
use crate::mlx::cost::Rates;
use draft::Draft;

/// A kernel evaluates at most about this many ops for a point. That bounds the time to build it.
const MAX_EVALUATIONS: usize = 400;

/// An index may leave its array, where its element is not used, as long as offsets stay below this.
const MAX_OFFSET: f64 = (1u64 << 52) as f64;

/// A kernel's use of a value.
#[derive(Clone, Copy)]
struct Access {
    kernel: usize,
    /// `None` if no iteration uses it, as with a piece that a slice cuts off.
    at: Option<Point>,
    /// How many times it is evaluated.
    count: f64,
}

struct Partition<'a> {
    graph: &'a Graph,
    rates: &'a Rates,
    facts: &'a [Facts],
    max_buffers: usize,
    body: Body,
    accesses: Vec<SmallVec<[Access; 2]>>,
    /// Why MLX needs each value in memory, and the greatest depth that does.
    needs: Vec<Option<(Ending, u32)>>,
    drafts: Vec<Draft>,
    /// The kernel that stores each value.
    makers: FxHashMap<Value, usize>,
    /// The latest kernels that read each array in memory.
    readers: FxHashMap<Value, SmallVec<[usize; 4]>>,
}

/// The sections of a graph with known sizes, in its order.
pub(super) fn partition(
    graph: &Graph,
    roots: &[Value],
    facts: &[Facts],
    rates: &Rates,
    max_buffers: usize,
) -> Vec<Section> {
    let mut partition = Partition {
        graph,
        rates,
        facts,
        max_buffers,
        body: Body::default(),
        accesses: vec![SmallVec::new(); graph.len()],
        needs: vec![None; graph.len()],
        drafts: Vec::new(),
        makers: FxHashMap::default(),
        readers: FxHashMap::default(),
    };
    roots.iter().for_each(|&root| partition.need(root, Ending::Output, 0));
    graph.values().rev().for_each(|value| partition.place(value));
    partition.drafts.into_iter().rev().map(Draft::finish).collect()
}

impl Partition<'_> {
    fn need(&mut self, value: Value, why: Ending, depth: u32) {
        let (_, highest) = self.needs[value.index()].get_or_insert((why, depth));
        *highest = depth.max(*highest);
    }

    fn place(&mut self, value: Value) {
        let mut accesses = std::mem::take(&mut self.accesses[value.index()]);
        let need = self.needs[value.index()];
        if need.is_none() && accesses.is_empty() {
            return;
        }
        accesses.sort_by_key(|access| access.kernel);
        // What is the same all along a row is computed once for it.
        for group in accesses.chunk_by_mut(|a, b| a.kernel == b.kernel) {
            if let Some(space) = self.space_for(value, group) {
                group.iter_mut().for_each(|x| x.count = x.count.min(space.count as f64));
            }
        }
        let groups: SmallVec<[&[Access]; 2]> =
            accesses.chunk_by(|a, b| a.kernel == b.kernel).collect();
        let is_fusable = self.facts[value.index()].is_fusable;
        let fits = is_fusable && groups.iter().all(|group| self.has_room(value, group));

        if self.facts[value.index()].reduced.is_some() {
            if let ([group], None, true) = (&groups[..], need, fits)
                && let Some(space) = self.space_for(value, group)
            {
                self.drafts[group[0].kernel].enter(space);
                return self.inline(value, group);
            }
        } else if fits
            && !self.facts[value.index()].is_scatter
            && (self.facts[value.index()].is_free
                || (need.is_none() && self.is_cheaper_again(value, &groups)))
        {
            groups.iter().for_each(|group| self.inline(value, group));
            if let Some((why, depth)) = need {
                self.graph[value].operands.iter().for_each(|&x| self.need(x, why, depth));
            }
            return;
        }

        let facts = &self.facts[value.index()];
        let otherwise = match (fits, facts.reduced.is_some() || facts.is_scatter) {
            (true, true) => Ending::OwnLoops,
            (true, false) => Ending::Shared,
            (false, _) => Ending::Full,
        };
        let why = need.map_or(otherwise, |(why, _)| why);
        let depths = groups.iter().map(|group| self.drafts[group[0].kernel].section.depth);
        let depth = 1 + depths.chain(need.map(|(_, depth)| depth)).max().unwrap_or(0);
        let mut maker = None;
        if facts.is_fusable && !facts.is_free && !facts.is_in_place {
            let berth = match self.host(value, &groups) {
                Some((berth, advance)) => {
                    advance.apply(&mut self.drafts);
                    berth
                }
                None => self.start(value, depth),
            };
            let kernel = berth.kernel;
            let group = groups.iter().find(|group| group[0].kernel == kernel);
            self.store(value, why, berth, group.map_or(&[], |group| group));
            maker = Some(kernel);
        } else {
            let why = if facts.is_free { why } else { Ending::Call(value) };
            self.graph[value].operands.iter().for_each(|&operand| self.need(operand, why, depth));
        }
        for group in groups.iter().filter(|group| Some(group[0].kernel) != maker) {
            self.load(value, group);
        }
    }

    /// Whether the kernel of these accesses can take the value in.
    fn has_room(&self, value: Value, group: &[Access]) -> bool {
        let (draft, node) = (&self.drafts[group[0].kernel], &self.graph[value]);
        let sizes = node.operands.iter().chain([&value]).map(|x| self.facts[x.index()].elements);
        let reach = MAX_OFFSET / sizes.fold(1.0, f64::max);
        let stays_near = |at: Point| {
            let mut axes = self.body.indices(at).iter().zip(lengths(self.graph.ty(value)));
            axes.all(|(index, length)| {
                let (least, greatest) = self.body.bounds(index);
                greatest.max(-least) as f64 <= reach * length as f64
            })
        };
        // A view takes no statement, and may go on further so as not to be copied. A long chain of
        // them gets less room, since the generator recurs on it.
        let chain = successors(Some(value), |&x| self.graph[x].operands.first().copied());
        let most = match chain.take(5).take_while(|x| self.facts[x.index()].is_free).count() {
            0 => MAX_EVALUATIONS,
            1..5 => 4 * MAX_EVALUATIONS,
            _ => 2 * MAX_EVALUATIONS,
        };
        node.operands.is_empty()
            || (draft.evaluations + group.len() <= most
                && draft.buffers + node.operands.len() <= self.max_buffers + 1
                && (node.op.is_elementwise() || group.iter().filter_map(|x| x.at).all(stays_near)))
    }
}
