//! A nest of loops, and what its innermost iteration stores.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::ir::{Graph, Op, Value};
use crate::kernel::Region;
use crate::kernel::body::{Body, Conditions, Id, Index, Node, Point};
use crate::kernel::element::{element, lengths};

/// One digit of the row-major position in the kernel's domain.
#[derive(Clone, Debug)]
pub(crate) struct Loop {
    pub range: Range<i64>,
    /// How far a step moves that position.
    pub stride: i64,
    /// Whether the body has all of its steps, so that no loop is written.
    pub is_unrolled: bool,
}

impl Loop {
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
        let mut positions = vec![Index::default()];
        for (number, each) in loops.iter().enumerate() {
            let steps: Vec<Index> = match each.is_unrolled {
                true => each.range.clone().map(Index::from).collect(),
                false => vec![body.counter(number, each.range.clone())],
            };
            let pairs = positions.iter().flat_map(|outer| steps.iter().map(move |k| (outer, k)));
            positions = pairs.map(|(outer, k)| k.clone() * each.stride + outer).collect();
        }

        let graph = &domain.region.graph;
        let (mut inliner, mut stores) =
            (Inliner { graph, known: FxHashMap::default() }, Vec::new());
        for position in positions {
            let at = body.unflatten(&position, domain.shape);
            for (result, &value) in domain.region.results.iter().enumerate() {
                let shape = lengths(graph.ty(value));
                let short = (0..shape.len()).filter(|&axis| shape[axis] < domain.shape[axis]);
                let room = short.map(|axis| -at[axis].clone() + (shape[axis] - 1));
                let Some(when) = body.not_negative(room) else { continue };
                let point = body.point(at.clone(), &shape);
                let element = inliner.element(&mut body, value, point);
                stores.push(Store { result, offset: body.offset(point, &shape), element, when });
            }
        }
        let roots = stores.iter().flat_map(|store| {
            let terms = store.offset.terms.iter().map(|term| term.0);
            terms.chain(store.when.iter().copied()).chain([store.element])
        });
        Nest { nodes: body.needed_by(roots), loops, body, stores }
    }

    /// About how many statements it has.
    pub fn size(&self) -> usize {
        self.nodes.len() + self.stores.len()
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

struct Inliner<'a> {
    graph: &'a Graph,
    known: FxHashMap<(Value, Point), Id>,
}

impl Inliner<'_> {
    /// This recurs on the depth of the region, which the schedule bounds.
    fn element(&mut self, body: &mut Body, value: Value, at: Point) -> Id {
        if let Some(&id) = self.known.get(&(value, at)) {
            return id;
        }
        let graph = self.graph;
        let id = if let Op::Input { position, ty } = &graph[value].op {
            let offset = body.offset(at, &lengths(ty));
            body.load(*position, offset, ty.dtype)
        } else {
            element(body, graph, value, at, &mut |body, x, at| self.element(body, x, at))
        };
        self.known.insert((value, at), id);
        id
    }
}
