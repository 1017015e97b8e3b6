//! Whether a value is computed again or stored, and which kernel stores it.

use smallvec::SmallVec;

use super::advance::Advance;
use super::draft::Berth;
use super::space::Space;
use super::{Access, Partition};
use crate::ir::{Axes, Value};
use crate::kernel::{Dialect, Spread, lengths, parts};
use crate::mlx::cost::Work;
use crate::schedule::generated::facts::{Facts, LOAD};

/// Results of different shapes share a kernel if each fills this much of the shape that holds both.
const LEAST_FILL: f64 = 0.9;

/// The same, where a launch takes longer than this many instructions for each point.
const LEAST_BRIEF_FILL: f64 = 0.25;
const BRIEF: f64 = 500.0;

/// The host's work for a further array of a kernel, beside that for a node of MLX's graph.
const ARRAY: f64 = 0.5;

impl Partition<'_> {
    /// Whether to compute the value at each access is cheaper than to store it and load it.
    pub(super) fn is_cheaper_again(&mut self, value: Value, groups: &[&[Access]]) -> bool {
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
    pub(super) fn space_for(&mut self, value: Value, group: &[Access]) -> Option<Space> {
        let Facts { row_length, elements, .. } = self.facts[value.index()];
        let (length, draft) = (row_length?, &self.drafts[group.first()?.kernel]);
        // With several points, a row would do the work of several, and fewer would run side by side.
        let [Access { at: Some(at), .. }] = *group else { return None };
        let is_whole = |&(result, _): &(Value, _)| lengths(self.graph.ty(result)) == draft.shape;
        let space = match &draft.space {
            Some(own) if own.length == length && own.holds_still(&self.body, at) => own.clone(),
            None if !draft.is_scatter() && draft.section.results.iter().all(is_whole) => {
                Space::around(&mut self.body, &draft.shape, at, length)?
            }
            _ => return None,
        };
        (space.count as f64 <= elements).then_some(space)
    }

    /// A kernel that gains by storing this value too: one that reads it, or what it is made from.
    pub(super) fn host(&mut self, value: Value, groups: &[&[Access]]) -> Option<(Berth, Advance)> {
        let users = groups.iter().map(|group| group[0].kernel);
        let sources = &self.facts[value.index()].cone.sources;
        let siblings = sources.iter().flat_map(|(source, _)| self.readers_of(*source)).copied();
        let candidates: SmallVec<[usize; 8]> = users.chain(siblings).collect();
        let mut best = (0.0, None);
        for kernel in candidates {
            let draft = &self.drafts[kernel];
            if draft.buffers + self.graph[value].operands.len() >= self.max_buffers {
                continue;
            }
            let Some(advance) = self.advance_for(value, kernel, groups) else { continue };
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
                best = (gain, Some((berth, advance)));
            }
        }
        best.1
    }

    /// The values of the kernel's scatters with rows.
    pub(super) fn scatters_of(&self, kernel: usize) -> impl Iterator<Item = &Spread> {
        let results = self.drafts[kernel].section.results.iter();
        results.filter_map(|(result, _)| self.facts[result.index()].scattered.as_ref())
    }

    fn readers_of(&self, source: Value) -> &[usize] {
        self.readers.get(&source).map_or(&[], |readers| readers)
    }

    /// Where the kernel, which has these accesses of the value, could store it.
    fn berth(&mut self, value: Value, kernel: usize, group: &[Access]) -> Option<Berth> {
        let (shape, draft) = (lengths(self.graph.ty(value)), &self.drafts[kernel]);
        if let Some(rows) = &self.facts[value.index()].scattered {
            let space =
                draft.space.as_ref().filter(|x| group.is_empty() && x.spreads.contains(rows))?;
            let at = space.row_point(&mut self.body, &rows.collapsed());
            return Some(Berth { kernel, at, rows: Some((space.clone(), rows.clone())) });
        }
        // A scatter into a large result cannot be made in parts, and would keep this from the cores.
        if self.scatters_of(kernel).any(|rows| parts(rows, Dialect::C) > 1) {
            return None;
        }
        let space = match (&self.facts[value.index()].reduced, &draft.space) {
            _ if draft.is_scatter() || self.facts[value.index()].is_scatter => return None,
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
}
