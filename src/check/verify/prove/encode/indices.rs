//! Index arrays.
//!
//! That every index is valid, that none repeats and that a writer is the last are statements about
//! all places in an index array. A script states them for the places that it reads.

use indexmap::IndexSet;

use super::poly::Poly;
use super::script::{FALSE, TRUE, all, any, implies, not};
use super::{Element, Encoder};
use crate::ir::{Graph, Mode, Op, Repeats, Value};

pub(super) struct Indices {
    /// The values that some op indexes by.
    arrays: Vec<Value>,
    /// The places at which index arrays are read.
    places: IndexSet<Vec<Poly>>,
    writers: Vec<Writer>,
}

impl Indices {
    pub fn of(graph: &Graph) -> Indices {
        let indexings = graph.values().filter_map(|value| Indexing::of(graph, value));
        let arrays = indexings.flat_map(|indexing| indexing.indices).copied().collect();
        Indices { arrays, places: IndexSet::new(), writers: Vec::new() }
    }

    pub fn note_read(&mut self, value: Value, at: &[Poly]) {
        if self.arrays.contains(&value) {
            self.places.insert(at.to_vec());
        }
    }

    /// A place in a window may be one in the index of a scatter that does the same.
    pub fn note_window(&mut self, at: &[Poly]) {
        if !self.arrays.is_empty() {
            self.places.extend(at.iter().map(|k| vec![k.clone()]));
        }
    }
}

/// The place in a scatter's indices that writes an element last, if any does.
#[derive(Clone)]
struct Writer {
    scatter: Value,
    target: Vec<Poly>,
    place: Vec<Poly>,
    exists: String,
}

/// The operands of an op that indexes by arrays.
struct Indexing<'a> {
    source: Value,
    axis: usize,
    indices: &'a [Value],
}

impl Indexing<'_> {
    fn of(graph: &Graph, value: Value) -> Option<Indexing<'_>> {
        let operands = &graph[value].operands;
        let (axis, first) = match graph[value].op {
            Op::Gather { axis } | Op::TakeAlong { axis } => (axis, 1),
            Op::Scatter { axis, .. } => (axis, 2),
            _ => return None,
        };
        Some(Indexing { source: operands[0], axis, indices: &operands[first..] })
    }
}

impl Encoder<'_> {
    fn index(&mut self, index: Value, place: &[Poly]) -> Poly {
        let element = self.element(index, place);
        match &self.graph[index].op {
            Op::Arange { start, step, .. } => self.dim(start) + self.dim(step) * &place[0],
            _ => Poly::of(self.normal(&element, self.graph.ty(index).dtype).remove(0)),
        }
    }

    /// The coordinates in `source`, from `axis` on, that the indices name at a place.
    pub(super) fn named(
        &mut self,
        source: Value,
        axis: usize,
        indices: &[Value],
        place: &[Poly],
    ) -> Vec<Poly> {
        let lengths = self.shape(source).split_off(axis);
        let wrap = |(&index, length): (&Value, Poly)| {
            let index = self.index(index, place);
            let is_plain = self.not_negative(&index);
            self.choose(&is_plain, &index, &(&index + length))
        };
        indices.iter().zip(lengths).map(wrap).collect()
    }

    /// Whether there is such a place in the indices of a scatter, and it names `target`.
    pub(super) fn hits(&mut self, scatter: Value, place: &[Poly], target: &[Poly]) -> String {
        let Some(Indexing { source, axis, indices }) = Indexing::of(self.graph, scatter) else {
            return FALSE.into();
        };
        let (named, shape) = (self.named(source, axis, indices, place), self.shape(indices[0]));
        let hits = all([self.within(place, &shape), self.coincide(&named, target)]);
        self.script.share("Bool", hits)
    }

    pub(super) fn scattered(&mut self, scatter: Value, at: &[Poly]) -> Element {
        let (graph, operands) = (self.graph, &self.graph[scatter].operands);
        let base = self.element(operands[0], at);
        let Op::Scatter { axis, mode, repeats } = graph[scatter].op else { return base };
        if mode == Mode::Set || repeats == Repeats::Never {
            return self.last_write(scatter, axis, mode, at).0;
        }
        let (increments, dtype) = (self.fold(scatter, at), graph.ty(scatter).dtype);
        let element = self.incremented(&base, &increments, dtype);
        let writes = |op: &Op| {
            matches!(
                op,
                Op::Update { .. }
                    | Op::Where
                    | Op::Scatter { mode: Mode::Set, .. }
                    | Op::Scatter { repeats: Repeats::Never, .. }
            )
        };
        if graph.values().any(|value| writes(&graph[value].op)) {
            // If no place but the last names the element, that is its one increment.
            let (once, Writer { target, place, .. }) = self.last_write(scatter, axis, mode, at);
            let other = self.any_position(place.len());
            let is_alone =
                implies(&self.hits(scatter, &other, &target), self.coincide(&other, &place));
            let lemma = implies(&is_alone, self.same(&element, &once, dtype));
            self.script.assert(lemma);
        }
        element
    }

    /// An element of a scatter, if only the last write to it counts.
    fn last_write(
        &mut self,
        scatter: Value,
        axis: usize,
        mode: Mode,
        at: &[Poly],
    ) -> (Element, Writer) {
        let operands = &self.graph[scatter].operands;
        let (base, mut from) = (self.element(operands[0], at), at.to_vec());
        let place = self.any_position(self.graph.ty(operands[2]).rank());
        let target: Vec<Poly> =
            from.splice(axis..axis + operands.len() - 2, place.clone()).collect();
        let exists = self.hits(scatter, &place, &target);
        let element = self.written(&base, &exists, operands[1], &from, mode);
        let writer = Writer { scatter, target, place, exists };
        self.indices.writers.push(writer.clone());
        (element, writer)
    }

    /// Whether an op's indices are in range at a place, if there is such a place.
    fn is_valid(&mut self, indexing: &Indexing, place: &[Poly]) -> String {
        let lengths = self.shape(indexing.source).split_off(indexing.axis);
        let shape = self.shape(indexing.indices[0]);
        let exists = self.within(place, &shape);
        let in_range = |(&index, length): (&Value, Poly)| {
            let from_lowest = self.index(index, place) + &length;
            self.within(&[from_lowest], &[length * 2])
        };
        implies(&exists, all(indexing.indices.iter().zip(lengths).map(in_range)))
    }

    /// Whether a scatter keeps its promise, if it makes one, at two places.
    fn is_unique(&mut self, scatter: Value, first: &[Poly], second: &[Poly]) -> String {
        let operands = &self.graph[scatter].operands;
        let Op::Scatter { axis, repeats: Repeats::Never, .. } = self.graph[scatter].op else {
            return TRUE.into();
        };
        let target = self.named(operands[0], axis, &operands[2..], first);
        let shape = self.shape(operands[1]);
        let has_elements = self.within(&vec![Poly::default(); shape.len()], &shape);
        let hits = [first, second].map(|place| self.hits(scatter, place, &target));
        implies(&all(hits.into_iter().chain([has_elements])), self.coincide(first, second))
    }

    /// The claim that the indices of these ops are valid, and unique where they promise it.
    pub(super) fn indices_are_sound(&mut self, values: &[Value]) -> String {
        let (graph, mut claims) = (self.graph, Vec::new());
        for &value in values {
            if let Some(indexing) = Indexing::of(graph, value) {
                let rank = graph.ty(indexing.indices[0]).rank();
                let (first, second) = (self.any_position(rank), self.any_position(rank));
                claims.push(self.is_valid(&indexing, &first));
                claims.push(self.is_unique(value, &first, &second));
            }
        }
        all(claims)
    }

    /// Assumes the same of these ops, at both ends of their indices and wherever one has been read.
    pub(super) fn assume_sound_indices(&mut self, values: &[Value]) {
        let graph = self.graph;
        let read: Vec<Vec<Poly>> = self.indices.places.iter().cloned().collect();
        for &value in values {
            let Some(indexing) = Indexing::of(graph, value) else { continue };
            let shape = self.shape(indexing.indices[0]);
            let ends = [vec![Poly::default(); shape.len()], shape.iter().map(|n| n - 1).collect()];
            let places: Vec<&Vec<Poly>> = read.iter().filter(|p| p.len() == shape.len()).collect();
            for place in places.iter().copied().chain(&ends) {
                let valid = self.is_valid(&indexing, place);
                self.script.assert(valid);
            }
            for (at, first) in places.iter().enumerate() {
                for second in &places[..at] {
                    let unique = self.is_unique(value, first, second);
                    self.script.assert(unique);
                }
            }
        }
    }

    /// States of each writer that no place that has been read writes its element later.
    pub(super) fn define_writers(&mut self) {
        let (graph, sides) = (self.graph, &self.sides);
        let any_order =
            |v: Value| matches!(graph[v].op, Op::Scatter { repeats: Repeats::AnyOrder, .. });
        // A right side may leave the winner open only if the left side does.
        let may_be_open = sides.left.iter().copied().any(any_order);
        let places: Vec<Vec<Poly>> = self.indices.places.iter().cloned().collect();
        for Writer { scatter, target, place, exists } in std::mem::take(&mut self.indices.writers) {
            for other in places.iter().filter(|other| other.len() == place.len()) {
                let mut is_last = TRUE.to_string();
                for (own, other) in place.iter().zip(other).rev() {
                    let tie = all([self.is_zero(&(own - other)), is_last]);
                    is_last = any([self.not_negative(&(own - other - 1)), tie]);
                }
                if any_order(scatter) && !may_be_open {
                    is_last = TRUE.into();
                }
                let misses = not(&self.hits(scatter, other, &target));
                self.script.assert(any([misses, all([exists.clone(), is_last])]));
            }
        }
    }
}
