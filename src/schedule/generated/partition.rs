//! Gives out the values, from the outputs back. By its turn a value knows each point at which a
//! kernel reads it, and so what recomputing it would cost.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::facts::{Facts, LOAD, MAX_BUFFERS, gather, share};
use super::space::Space;
use super::{Argument, Ending, Generator, Section, rounding};
use crate::ir::{Axes, Graph, Value};
use crate::kernel::{
    Body, Lengths, Point, Rows, Spread, addition, element, iterated, lengths, partial,
};
use crate::mlx::cost::{Rates, Work};

/// A kernel evaluates at most about this many ops for a point. That bounds the time to build it.
const MAX_EVALUATIONS: usize = 400;

/// Results of different shapes share a kernel if each fills this much of the shape that holds both.
const LEAST_FILL: f64 = 0.9;

/// The same, where a launch takes longer than this many instructions for each point.
const LEAST_BRIEF_FILL: f64 = 0.25;
const BRIEF: f64 = 500.0;

/// The host's work for a further array of a kernel, beside that for a node of MLX's graph.
const ARRAY: f64 = 0.5;

/// One op stays a call of MLX's, which needs no build, unless a kernel is this much faster.
const MARGIN: f64 = 1.25;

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

/// A kernel that is still growing toward its operands.
struct Draft {
    /// Its members and operands are in reverse order.
    section: Section,
    shape: Lengths,
    /// Its rows, once it has any, and how each result lies over them, in reverse order.
    space: Option<Space>,
    spreads: Vec<Spread>,
    evaluations: usize,
    /// Its results, its operands, and the values that it reads which have not had their turn.
    buffers: usize,
    bytes: f64,
    instructions: f64,
}

/// Where in a kernel a further result can be stored.
struct Berth {
    kernel: usize,
    at: Point,
    /// The rows that the kernel then has, and how the result lies over them.
    rows: Option<(Space, Spread)>,
}

struct Partition<'a> {
    graph: &'a Graph,
    rates: &'a Rates,
    facts: Vec<Facts>,
    body: Body,
    accesses: Vec<SmallVec<[Access; 2]>>,
    /// Why MLX needs each value in memory, and the highest stage that does.
    needs: Vec<Option<(Ending, u32)>>,
    drafts: Vec<Draft>,
    /// The latest kernels that read each array in memory.
    readers: FxHashMap<Value, SmallVec<[usize; 4]>>,
}

/// The sections of a graph with known sizes, in its order.
pub(super) fn partition(
    graph: &Graph,
    roots: &[Value],
    generator: Generator,
    rates: &Rates,
) -> Vec<Section> {
    let mut partition = Partition {
        graph,
        rates,
        facts: gather(graph, roots, generator, rates),
        body: Body::default(),
        accesses: vec![SmallVec::new(); graph.len()],
        needs: vec![None; graph.len()],
        drafts: Vec::new(),
        readers: FxHashMap::default(),
    };
    roots.iter().for_each(|&root| partition.need(root, Ending::Output, 0));
    graph.values().rev().for_each(|value| partition.place(value));

    let Partition { facts, drafts, .. } = partition;
    let decisive = rounding::decisive(graph, |position| facts[position].is_fusable);
    let finish = |draft: Draft| {
        let mut section = draft.section;
        section.members.reverse();
        section.operands.reverse();
        section.results.reverse();
        let results = draft.spreads.into_iter().rev().collect();
        section.rows =
            draft.space.map(|Space { count, length, .. }| Rows { count, length, results });
        section.work = Work::generated(draft.bytes, draft.instructions);
        let is_rounded = |member: &Value| {
            let is_stored = || section.results.iter().any(|result| result.0 == *member);
            graph.ty(*member).dtype.is_half()
                && (generator.exact || decisive[member.index()] || is_stored())
        };
        section.rounded = section.members.iter().copied().filter(is_rounded).collect();
        section.pays = match section.members[..] {
            // A second stage is to be as accurate as the first.
            [only] if section.operands.iter().all(|x| facts[x.value.index()].reduced.is_none()) => {
                let own = rates.seconds(&(Work::launch() + section.work));
                rates.seconds(&facts[only.index()].as_call) > MARGIN * own
            }
            _ => true,
        };
        section
    };
    drafts.into_iter().rev().map(finish).collect()
}

impl Draft {
    /// Gives it these rows, unless it has them already. Its results so far fill its shape.
    fn enter(&mut self, space: Space) {
        if self.space.is_none() {
            self.spreads = vec![space.spreads[0].clone(); self.section.results.len()];
            self.space = Some(space);
        }
    }
}

impl Partition<'_> {
    fn need(&mut self, value: Value, why: Ending, stage: u32) {
        let (_, highest) = self.needs[value.index()].get_or_insert((why, stage));
        *highest = stage.max(*highest);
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
            && !self.facts[value.index()].is_scattered
            && (self.facts[value.index()].is_free
                || (need.is_none() && self.is_cheaper_again(value, &groups)))
        {
            groups.iter().for_each(|group| self.inline(value, group));
            if let Some((why, stage)) = need {
                self.graph[value].operands.iter().for_each(|&x| self.need(x, why, stage));
            }
            return;
        }

        let facts = &self.facts[value.index()];
        let otherwise = if fits { Ending::Shared } else { Ending::Full };
        let why = need.map_or(otherwise, |(why, _)| why);
        let stages = groups.iter().map(|group| self.drafts[group[0].kernel].section.stage);
        let stage = 1 + stages.chain(need.map(|(_, stage)| stage)).max().unwrap_or(0);
        let mut maker = None;
        if facts.is_fusable && !facts.is_free && !facts.is_in_place {
            let berth = self.host(value, &groups).unwrap_or_else(|| self.start(value, stage));
            let kernel = berth.kernel;
            let group = groups.iter().find(|group| group[0].kernel == kernel);
            self.store(value, why, berth, group.map_or(&[], |group| group));
            maker = Some(kernel);
        } else {
            let why = if facts.is_free { why } else { Ending::Call(value) };
            self.graph[value].operands.iter().for_each(|&operand| self.need(operand, why, stage));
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
        // What takes no statement of its own may go on a little further, so as not to be copied.
        let most = MAX_EVALUATIONS * if self.facts[value.index()].is_free { 2 } else { 1 };
        node.operands.is_empty()
            || (draft.evaluations + group.len() <= most
                && draft.buffers + node.operands.len() <= MAX_BUFFERS + 1
                && (node.op.is_elementwise() || group.iter().filter_map(|x| x.at).all(stays_near)))
    }

    /// Whether to compute the value at each access is cheaper than to store it and load it.
    fn is_cheaper_again(&mut self, value: Value, groups: &[&[Access]]) -> bool {
        let Facts { elements, bytes, cone, .. } = &self.facts[value.index()];
        let count: f64 = groups.iter().copied().flatten().map(|access| access.count).sum();
        let kernels = groups.len() as f64;
        let again = Work::generated(kernels * cone.bytes(), count * cone.instructions);
        let once = Work::generated(cone.bytes() + bytes, elements * cone.instructions)
            + Work::generated(kernels * bytes, count * LOAD);
        // Each array that a launch takes or gives costs the host some time.
        let arrays = (kernels - 1.0) * (cone.sources.len() as f64 - 1.0).max(0.0) - 1.0;
        let loss = self.rates.seconds(&again) - self.rates.seconds(&once)
            + arrays * ARRAY * self.rates.seconds(&Work::call());
        // For a large array a launch is within the model's error, and to recompute it saves memory.
        let is_small =
            self.rates.seconds(&Work::generated(*bytes, 0.0)) <= self.rates.seconds(&Work::call());
        let may_need_no_launch =
            groups.len() > 1 && is_small && !self.facts[value.index()].is_in_place;
        loss <= 0.0
            || (loss <= self.rates.seconds(&Work::launch())
                && !(may_need_no_launch && self.host(value, groups).is_some()))
    }

    /// The rows with which the kernel of these accesses computes no element of the value twice, if
    /// the value follows from a reduction.
    fn space_for(&mut self, value: Value, group: &[Access]) -> Option<Space> {
        let Facts { row_length, elements, .. } = self.facts[value.index()];
        let (length, draft) = (row_length?, &self.drafts[group.first()?.kernel]);
        // With several points, a row would do the work of several, and fewer would run side by side.
        let [Access { at: Some(at), .. }] = *group else { return None };
        let is_whole = |&(result, _): &(Value, _)| lengths(self.graph.ty(result)) == draft.shape;
        let space = match &draft.space {
            Some(own) if own.length == length && own.holds_still(&self.body, at) => own.clone(),
            None if !draft.section.is_scatter && draft.section.results.iter().all(is_whole) => {
                Space::around(&mut self.body, &draft.shape, at, length)?
            }
            _ => return None,
        };
        (space.count as f64 <= elements).then_some(space)
    }

    /// A kernel that gains by storing this value too: one that reads it, or what it is made from.
    fn host(&mut self, value: Value, groups: &[&[Access]]) -> Option<Berth> {
        let users = groups.iter().map(|group| group[0].kernel);
        let sources = &self.facts[value.index()].cone.sources;
        let siblings = sources.iter().flat_map(|(source, _)| self.readers_of(*source)).copied();
        let candidates: SmallVec<[usize; 8]> = users.clone().chain(siblings).collect();
        let mut best = (0.0, None);
        for kernel in candidates {
            let draft = &self.drafts[kernel];
            let later =
                users.clone().filter(|&user| user != kernel).map(|x| self.drafts[x].section.stage);
            let mut later = later.chain(self.needs[value.index()].map(|(_, stage)| stage));
            if later.any(|stage| stage >= draft.section.stage)
                || draft.buffers + self.graph[value].operands.len() >= MAX_BUFFERS
            {
                continue;
            }
            let group =
                groups.iter().find(|group| group[0].kernel == kernel).map_or(&[][..], |x| x);
            let Some(berth) = self.berth(value, kernel, group) else { continue };
            let Facts { elements, bytes, cone, .. } = &self.facts[value.index()];
            let store = Access { kernel, at: Some(berth.at), count: *elements };
            let shared = cone.sources.iter().filter(|x| self.readers_of(x.0).contains(&kernel));
            let spared = shared.map(|source| source.1).sum::<f64>()
                + if group.is_empty() { 0.0 } else { *bytes };
            let again = group.iter().filter(|access| access.at != store.at).map(|x| x.count);
            let gain = self.rates.seconds(&(Work::launch() + Work::generated(spared, 0.0)))
                - self.rates.seconds(&Work::generated(0.0, again.sum::<f64>() * cone.instructions));
            if gain > best.0 && self.has_room(value, &[group, &[store]].concat()) {
                best = (gain, Some(berth));
            }
        }
        best.1
    }

    fn readers_of(&self, source: Value) -> &[usize] {
        self.readers.get(&source).map_or(&[], |readers| readers)
    }

    /// Where the kernel, which has these accesses of the value, could store it.
    fn berth(&mut self, value: Value, kernel: usize, group: &[Access]) -> Option<Berth> {
        let (shape, draft) = (lengths(self.graph.ty(value)), &self.drafts[kernel]);
        let space = match (&self.facts[value.index()].reduced, &draft.space) {
            _ if draft.section.is_scatter || self.facts[value.index()].is_scattered => return None,
            (None, None) if self.is_alike(&shape, &draft.shape) => {
                return Some(Berth { kernel, at: self.whole(&shape), rows: None });
            }
            (None, Some(space)) if group.is_empty() => {
                let (at, spread) = space.like_own(&mut self.body, &shape)?;
                return Some(Berth { kernel, at, rows: Some((space.clone(), spread)) });
            }
            (None, Some(space)) => space.clone(),
            (Some(reduced), Some(space)) if group.is_empty() && space.spreads.contains(reduced) => {
                let at = space.row_point(&mut self.body, &shape);
                let spread = Spread { shape, along: Axes::default() };
                return Some(Berth { kernel, at, rows: Some((space.clone(), spread)) });
            }
            _ => self.space_for(value, group)?,
        };
        let mut points = group.iter().filter_map(|access| access.at);
        let (at, spread) =
            points.find_map(|at| Some((at, space.spread_at(&mut self.body, &shape, at)?)))?;
        Some(Berth { kernel, at, rows: Some((space, spread)) })
    }

    /// Whether one loop nest serves both shapes with little waste, or with less than a launch.
    fn is_alike(&self, a: &[i64], b: &[i64]) -> bool {
        let both: f64 = a.iter().zip(b).map(|(a, b)| *a.max(b) as f64).product();
        let fill = a.iter().product::<i64>().min(b.iter().product()) as f64 / both;
        let seconds = |work| self.rates.seconds(&work);
        let is_brief = seconds(Work::generated(0.0, both * BRIEF)) <= seconds(Work::launch());
        a.len() == b.len() && fill >= if is_brief { LEAST_BRIEF_FILL } else { LEAST_FILL }
    }

    /// A new kernel for the value.
    fn start(&mut self, value: Value, stage: u32) -> Berth {
        let shape = lengths(self.graph.ty(iterated(self.graph, value)));
        let is_scatter = self.facts[value.index()].is_scattered;
        let at = self.whole(&shape);
        let space = self.facts[value.index()].reduced.as_ref().map(|reduced| {
            let space = Space::around(&mut self.body, &shape, at, reduced.length());
            space.expect("each point gets a row")
        });
        self.drafts.push(Draft {
            section: Section { stage, is_scatter, ..Section::default() },
            shape: shape.clone(),
            space: None,
            spreads: Vec::new(),
            evaluations: 0,
            buffers: 0,
            bytes: 0.0,
            instructions: 0.0,
        });
        let rows = space.map(|space| (space, Spread { shape, along: Axes::default() }));
        Berth { kernel: self.drafts.len() - 1, at, rows }
    }

    /// The point of an array of this shape at which a kernel without rows stores it.
    fn whole(&mut self, shape: &[i64]) -> Point {
        let counters = shape.iter().enumerate().map(|(axis, &n)| self.body.counter(axis, 0..n));
        let counters: Vec<_> = counters.collect();
        self.body.point(counters, shape)
    }

    /// Makes the value a result of the kernel, which has these accesses of it already.
    fn store(&mut self, value: Value, why: Ending, berth: Berth, group: &[Access]) {
        let (kernel, at) = (berth.kernel, Some(berth.at));
        let Facts { bytes, cone, .. } = &self.facts[value.index()];
        for (source, _) in &cone.sources {
            let readers = self.readers.entry(*source).or_default();
            readers.retain(|reader| *reader != kernel);
            readers.insert(0, kernel);
            readers.truncate(4);
        }
        let draft = &mut self.drafts[kernel];
        if let Some((space, spread)) = berth.rows {
            draft.enter(space);
            draft.spreads.push(spread);
        } else if !draft.section.is_scatter {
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
    fn load(&mut self, value: Value, group: &[Access]) {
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
        draft.bytes += facts.bytes * (count / facts.elements).min(1.0);
        draft.instructions += count * LOAD;
    }

    /// Makes the value a member of the kernel of these accesses, and passes them to its operands.
    fn inline(&mut self, value: Value, group: &[Access]) {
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
                let mut steps = 1.0;
                if let Some(reduced) = &self.facts[value.index()].reduced {
                    let space = self.drafts[kernel].space.as_mut().expect("its kernel has rows");
                    let place = std::slice::from_ref(&space.place);
                    partial(&mut self.body, graph, (value, at), place, read);
                    if reduced.rows() == space.count && !space.spreads.contains(reduced) {
                        space.spreads.push(reduced.clone());
                    }
                    steps = space.length as f64;
                } else if self.facts[value.index()].is_scattered {
                    addition(&mut self.body, graph, (value, at), read);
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
