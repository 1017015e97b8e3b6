//! A nest of loops, and what its innermost iteration stores.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::ir::{Op, Value};
use crate::kernel::body::{Body, Conditions, Id, Index, Node, Point};
use crate::kernel::element::{element, element_count, lengths, reshaped};
use crate::kernel::rows::{Rows, Spread, kind, partial};
use crate::kernel::scatter::{addition, iterated, sets};
use crate::kernel::{Kind, Region};

/// One digit of the row-major position in the kernel's domain. With rows, it is a digit of the
/// row's number or of the place in the row.
#[derive(Clone, Debug)]
pub(crate) struct Loop {
    pub range: Range<i64>,
    /// How far a step moves that position.
    pub stride: i64,
    /// Whether the body has all of its steps, so that no loop is written.
    pub is_unrolled: bool,
    pub is_in_row: bool,
}

impl Loop {
    pub fn whole(count: i64) -> Loop {
        Loop { range: 0..count, stride: 1, is_unrolled: false, is_in_row: false }
    }

    pub fn count(&self) -> i64 {
        self.range.end - self.range.start
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Store {
    pub result: usize,
    pub offset: Index,
    pub element: Id,
    pub when: Conditions,
    pub kind: StoreKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum StoreKind {
    Plain,
    /// It is made once for each row, and not at each place.
    OfRow,
    /// It adds to what is there.
    Addition,
    /// It keeps the greater of the two.
    Maximum,
    /// It fills this many elements, before the row's additions.
    Fill(i64),
}

impl Store {
    pub fn is_scattered(&self) -> bool {
        matches!(self.kind, StoreKind::Addition | StoreKind::Maximum)
    }

    pub fn operands(&self) -> impl Iterator<Item = Id> {
        let terms = self.offset.terms.iter().map(|term| term.0);
        terms.chain(self.when.iter().copied()).chain([self.element])
    }
}

/// The points at which a region's results are computed. It may reach beyond any of them.
#[derive(Clone, Copy)]
pub(crate) struct Domain<'a> {
    pub region: &'a Region,
    pub shape: &'a [i64],
}

#[derive(Clone, Debug)]
pub(crate) struct Nest {
    /// Outermost first. A [`Node::Counter`] has its loop's position here.
    pub loops: Vec<Loop>,
    pub body: Body,
    pub stores: Vec<Store>,
    /// The nodes that the stores need, operands first.
    pub nodes: Vec<Id>,
}

impl Nest {
    pub fn new(domain: Domain, loops: Vec<Loop>) -> Nest {
        let mut body = Body::default();
        let [positions, places] = [false, true].map(|in_row| positions(&mut body, &loops, in_row));
        let has_row_loop = places[0].known().is_none();
        let region = domain.region;
        let mut inliner =
            Inliner { region, places: &places, has_row_loop, known: FxHashMap::default() };
        let mut stores = Vec::new();
        for position in &positions {
            match &region.kind {
                Kind::Rows(rows) => inliner.store_row(&mut body, rows, position, &mut stores),
                Kind::Points | Kind::Scatter => {
                    inliner.store_point(&mut body, domain.shape, position, &mut stores)
                }
            }
        }
        let nodes = body.needed_by(stores.iter().flat_map(Store::operands), |_| false);
        Nest { loops, body, stores, nodes }
    }

    /// About how many statements it has.
    pub fn size(&self) -> usize {
        self.nodes.len() + self.stores.len()
    }

    pub fn additions(&self) -> impl Iterator<Item = &Store> {
        self.stores.iter().filter(|store| store.is_scattered())
    }

    /// How many points of the domain it covers.
    pub fn volume(&self) -> i64 {
        self.loops.iter().map(Loop::count).product()
    }

    /// The numbers of the loops that are written and have several steps, outermost first.
    pub fn rolled(&self) -> impl DoubleEndedIterator<Item = usize> {
        (0..self.loops.len()).filter(|&k| !self.loops[k].is_unrolled && self.loops[k].count() > 1)
    }

    pub fn innermost(&self) -> Option<usize> {
        self.rolled().next_back()
    }

    pub fn iterations(&self) -> i64 {
        self.rolled().map(|number| self.loops[number].count()).product()
    }

    /// The iterations of the loops along the row, or of the others.
    pub fn steps(&self, in_row: bool) -> i64 {
        let own = self.rolled().filter(|&number| self.loops[number].is_in_row == in_row);
        own.map(|number| self.loops[number].count()).product()
    }

    /// The loops whose counters the index has, each with its coefficient.
    pub fn counters<'a>(&'a self, index: &'a Index) -> impl Iterator<Item = (usize, i64)> + 'a {
        index.terms.iter().filter_map(|&(node, coefficient)| match self.body[node] {
            Node::Counter { number, .. } => Some((number, coefficient)),
            _ => None,
        })
    }

    /// The same nest with one more loop unrolled.
    pub fn unrolled(&self, domain: Domain, number: usize) -> Nest {
        let mut loops = self.loops.clone();
        loops[number].is_unrolled = true;
        Nest::new(domain, loops)
    }
}

/// Makes two of a whole loop. The inner one has `count` steps, which must divide those of the loop.
pub(crate) fn split(loops: &mut Vec<Loop>, number: usize, count: i64) {
    let inner = Loop { range: 0..count, ..loops[number].clone() };
    loops[number].range.end /= count;
    loops[number].stride *= count;
    loops.insert(number + 1, inner);
}

/// What the loops along the row, or the others, add up to in each unrolled step.
fn positions(body: &mut Body, loops: &[Loop], in_row: bool) -> Vec<Index> {
    let mut positions = vec![Index::default()];
    for (number, each) in loops.iter().enumerate().filter(|(_, each)| each.is_in_row == in_row) {
        let steps: Vec<Index> = match each.is_unrolled {
            true => each.range.clone().map(Index::from).collect(),
            false => vec![body.counter(number, each.range.clone())],
        };
        let pairs = positions.iter().flat_map(|outer| steps.iter().map(move |k| (outer, k)));
        positions = pairs.map(|(outer, k)| k.clone() * each.stride + outer).collect();
    }
    positions
}

struct Inliner<'a> {
    region: &'a Region,
    /// Those of the row that one iteration has.
    places: &'a [Index],
    has_row_loop: bool,
    known: FxHashMap<(Value, Point), Id>,
}

impl Inliner<'_> {
    fn store_point(
        &mut self,
        body: &mut Body,
        domain: &[i64],
        position: &Index,
        stores: &mut Vec<Store>,
    ) {
        let at = body.unflatten(position, domain);
        for (result, &value) in self.region.results.iter().enumerate() {
            let graph = &self.region.graph;
            let shape = lengths(graph.ty(iterated(graph, value)));
            let short = (0..shape.len()).filter(|&axis| shape[axis] < domain[axis]);
            let room = short.map(|axis| -at[axis].clone() + (shape[axis] - 1));
            if let Some(when) = body.not_negative(room) {
                let store = match self.region.kind {
                    Kind::Scatter => self.addition(body, result, at.clone(), None),
                    _ => self.store(body, result, at.clone()),
                };
                stores.push(Store { when, ..store });
            }
        }
    }

    fn store_row(&mut self, body: &mut Body, rows: &Rows, row: &Index, stores: &mut Vec<Store>) {
        for (result, spread) in rows.results.iter().enumerate() {
            let (graph, value) = (&self.region.graph, self.region.results[result]);
            if let Op::Scatter { .. } = graph[value].op {
                let (ty, when) = (graph.ty(value), Conditions::new());
                let count = element_count(ty) / rows.count;
                let (offset, element) = (row.clone() * count, body.literal(0, ty.dtype));
                stores.push(Store { result, offset, element, when, kind: StoreKind::Fill(count) });
                for place in self.places {
                    let at = spread.indices(body, row, place);
                    stores.push(self.addition(body, result, at, Some(spread)));
                }
                continue;
            }
            let shape = lengths(graph.ty(value));
            let is_of_row = spread.along.is_empty();
            for place in if is_of_row { &self.places[..1] } else { self.places } {
                let at = spread.indices(body, row, place);
                let at = reshaped(body, &at, &spread.shape, &shape);
                let kind = if is_of_row { StoreKind::OfRow } else { StoreKind::Plain };
                stores.push(Store { kind, ..self.store(body, result, at) });
            }
        }
    }

    fn store(&mut self, body: &mut Body, result: usize, at: Vec<Index>) -> Store {
        let (graph, value) = (&self.region.graph, self.region.results[result]);
        let shape = lengths(graph.ty(value));
        let (point, when) = (body.point(at, &shape), Conditions::new());
        let (element, offset) = (self.element(body, value, point), body.offset(point, &shape));
        Store { result, offset, element, when, kind: StoreKind::Plain }
    }

    fn addition(
        &mut self,
        body: &mut Body,
        result: usize,
        at: Vec<Index>,
        rows: Option<&Spread>,
    ) -> Store {
        let (graph, scatter) = (&self.region.graph, self.region.results[result]);
        let point = body.point(at, &lengths(graph.ty(iterated(graph, scatter))));
        let read = &mut |body: &mut Body, x, at| self.element(body, x, at);
        let (element, offset) = addition(body, graph, (scatter, point), rows, read);
        let kind = if sets(graph, scatter) { StoreKind::Maximum } else { StoreKind::Addition };
        Store { result, offset, element, when: Conditions::new(), kind }
    }

    /// This recurs on the depth of the region, which the schedule bounds.
    fn element(&mut self, body: &mut Body, value: Value, at: Point) -> Id {
        if let Some(&id) = self.known.get(&(value, at)) {
            return id;
        }
        let (graph, places, has_row_loop) = (&self.region.graph, self.places, self.has_row_loop);
        let read = &mut |body: &mut Body, x, at| self.element(body, x, at);
        let id = if let Op::Input { position, ty } = &graph[value].op {
            let offset = body.offset(at, &lengths(ty)) - self.region.buffers[*position].1;
            body.load(*position, offset, ty.dtype)
        } else if Spread::of_loop(graph, value).is_some() {
            let term = partial(body, graph, (value, at), places, read);
            if has_row_loop { body.total(kind(graph, value), term) } else { term }
        } else {
            element(body, graph, value, at, read)
        };
        self.known.insert((value, at), id);
        id
    }
}
