//! Gives a kernel its results, members and operands.

use smallvec::SmallVec;

use super::draft::{Berth, Draft};
use super::space::Space;
use super::{Access, Partition};
use crate::ir::{Axes, Value};
use crate::kernel::{Body, Kind, Point, Spread, addition, element, iterated, lengths, partial};
use crate::mlx::cost::{LINE, picked_bytes};
use crate::schedule::generated::facts::{Facts, LOAD, share};
use crate::schedule::generated::{Argument, Ending, Section};

impl Partition<'_> {
    /// A new kernel for the value.
    pub(super) fn start(&mut self, value: Value, depth: u32) -> Berth {
        let facts = &self.facts[value.index()];
        let (shape, kind) = match facts.rows() {
            Some(rows) => (rows.collapsed(), Kind::Points),
            None => {
                let kind = if facts.is_scatter { Kind::Scatter } else { Kind::Points };
                (lengths(self.graph.ty(iterated(self.graph, value))), kind)
            }
        };
        let at = self.whole(&shape);
        let space = facts.rows().map(|rows| {
            Space::around(&mut self.body, &shape, at, rows.length()).expect("each point gets a row")
        });
        self.drafts.push(Draft {
            section: Section { depth, kind, ..Section::default() },
            shape: shape.clone(),
            space: None,
            evaluations: 0,
            buffers: 0,
            bytes: 0.0,
            instructions: 0.0,
        });
        let spread = facts.scattered.clone().unwrap_or(Spread { shape, along: Axes::default() });
        let rows = space.map(|space| (space, spread));
        Berth { kernel: self.drafts.len() - 1, at, rows }
    }

    /// The point of an array of this shape at which a kernel without rows stores it.
    pub(super) fn whole(&mut self, shape: &[i64]) -> Point {
        let counters = shape.iter().enumerate().map(|(axis, &n)| self.body.counter(axis, 0..n));
        let counters: Vec<_> = counters.collect();
        self.body.point(counters, shape)
    }

    /// Makes the value a result of the kernel, which has these accesses of it already.
    pub(super) fn store(&mut self, value: Value, why: Ending, berth: Berth, group: &[Access]) {
        let (kernel, at) = (berth.kernel, Some(berth.at));
        let Facts { bytes, cone, .. } = &self.facts[value.index()];
        for (source, _) in &cone.sources {
            let readers = self.readers.entry(*source).or_default();
            readers.retain(|reader| *reader != kernel);
            readers.insert(0, kernel);
            readers.truncate(4);
        }
        self.makers.insert(value, kernel);
        let draft = &mut self.drafts[kernel];
        if let Some((space, spread)) = berth.rows {
            draft.enter(space).results.push(spread);
        } else if !draft.is_scatter() {
            let shape = lengths(self.graph.ty(value));
            draft.shape.iter_mut().zip(shape).for_each(|(own, length)| *own = length.max(*own));
        }
        draft.section.results.push((value, why));
        draft.bytes += bytes;
        draft.buffers += 1 + usize::from(group.is_empty());
        let count = self.facts[iterated(self.graph, value).index()].elements;
        let others = group.iter().copied().filter(|access| access.at != at);
        let all: Vec<Access> = others.chain([Access { kernel, at, count }]).collect();
        self.inline(value, &all);
    }

    /// Makes the value an operand of the kernel of these accesses.
    pub(super) fn load(&mut self, value: Value, group: &[Access]) {
        let (draft, facts) = (&mut self.drafts[group[0].kernel], &self.facts[value.index()]);
        let count: f64 = group.iter().map(|access| access.count).sum();
        let shape = lengths(self.graph.ty(value));
        let reach = |at: Point| {
            let offset = self.body.offset(at, &shape);
            let (least, greatest) = self.body.bounds(&offset);
            least..greatest + 1
        };
        let reaches = group.iter().filter_map(|access| access.at).map(reach);
        let stretch = reaches.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end));
        draft.section.operands.push(Argument { value, stretch });
        let step = |at: Point| {
            let offset = self.body.offset(at, &shape);
            self.body.least_step(&offset)
        };
        let item = facts.bytes / facts.elements;
        draft.bytes += match group.iter().find_map(|access| access.at).map_or(Some(1), step) {
            Some(step) => facts.bytes.min(count * LINE.min(step as f64 * item)),
            None => picked_bytes(count, facts.bytes),
        };
        draft.instructions += count * LOAD;
    }

    /// Makes the value a member of the kernel of these accesses, and passes them to its operands.
    pub(super) fn inline(&mut self, value: Value, group: &[Access]) {
        let (graph, kernel) = (self.graph, group[0].kernel);
        let (node, draft) = (&graph[value], &mut self.drafts[kernel]);
        draft.section.members.push(value);
        draft.buffers -= 1;
        draft.evaluations += if node.operands.is_empty() { 0 } else { group.len() };
        let count: f64 = group.iter().map(|access| access.count).sum();
        draft.instructions += count * self.facts[value.index()].instructions;
        for &access in group {
            if node.op.is_elementwise() {
                node.operands.iter().for_each(|&operand| self.access(operand, access));
            } else if let Some(at) = access.at.filter(|_| !node.operands.is_empty()) {
                let mut reads: SmallVec<[(Value, Point); 4]> = SmallVec::new();
                let read = &mut |body: &mut Body, operand: Value, at: Point| {
                    reads.push((operand, at));
                    body.load(operand.index(), (at.index() as i64).into(), graph.ty(operand).dtype)
                };
                let (facts, mut steps) = (&self.facts[value.index()], 1.0);
                if let Some(rows) = facts.rows() {
                    let space = self.drafts[kernel].space.as_mut().expect("its kernel has rows");
                    if facts.is_scatter {
                        let at = rows.point(&mut self.body, at, &space.place);
                        addition(&mut self.body, graph, (value, at), Some(rows), read);
                    } else {
                        let place = std::slice::from_ref(&space.place);
                        partial(&mut self.body, graph, (value, at), place, read);
                        steps = space.length as f64;
                    }
                    if rows.rows() == space.count && !space.spreads.contains(rows) {
                        space.spreads.push(rows.clone());
                    }
                } else if facts.is_scatter {
                    addition(&mut self.body, graph, (value, at), None, read);
                } else {
                    element(&mut self.body, graph, value, at, read);
                }
                for (operand, at) in reads {
                    let position = node.operands.iter().position(|&x| x == operand).unwrap_or(0);
                    let count = access.count * steps * share(graph, value, position);
                    self.access(operand, Access { kernel, at: Some(at), count });
                }
            }
        }
        for &operand in &node.operands {
            self.access(operand, Access { kernel, at: None, count: 0.0 });
        }
    }

    fn access(&mut self, value: Value, new: Access) {
        if self.facts[value.index()].elements == 0.0 {
            return;
        }
        // The accesses of the latest kernels are last.
        let accesses = &mut self.accesses[value.index()];
        let mut is_first = true;
        for old in accesses.iter_mut().rev().filter(|old| old.kernel == new.kernel) {
            if old.at == new.at || old.at.is_none() || new.at.is_none() {
                *old = Access { at: old.at.or(new.at), count: old.count.max(new.count), ..new };
                return;
            }
            is_first = false;
        }
        accesses.push(new);
        self.drafts[new.kernel].buffers += usize::from(is_first);
    }
}
