//! A second e-graph, with egg's explanations on, that repeats the rewrites of the search.
//!
//! With explanations egg gives each spelling of a term an id of its own. The search's budget and
//! its order go by ids, so turning them on there would change the result.

use std::sync::Arc;

use egg::{EGraph, Language};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::ir::{Graph, Op, Type, Value};
use crate::search::egraph::{Id, Term, Terms};
use crate::search::saturate::Firing;

/// An op, by its position in [`Replay::ops`], applied to particular terms.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Node {
    /// `None` joins the results of a program.
    op: Option<usize>,
    operands: SmallVec<[Id; 4]>,
}

impl Language for Node {
    type Discriminant = Option<usize>;

    fn discriminant(&self) -> Option<usize> {
        self.op
    }

    fn matches(&self, other: &Node) -> bool {
        self.op == other.op && self.operands.len() == other.operands.len()
    }

    fn children(&self) -> &[Id] {
        &self.operands
    }

    fn children_mut(&mut self) -> &mut [Id] {
        &mut self.operands
    }
}

/// One use of a rule. The reason of its union is its position in [`Replay::instances`].
pub(super) struct Instance {
    pub rule: usize,
    pub left: Id,
    pub right: Id,
    /// The terms that the rule did not look into, each with the program's name for it.
    pub leaves: FxHashMap<Id, Option<Arc<str>>>,
    pub line: Option<u32>,
}

pub(super) struct Replay {
    pub egraph: EGraph<Node, ()>,
    pub instances: Vec<Instance>,
    ops: IndexSet<Op, FxBuildHasher>,
    /// By term.
    types: Vec<Type>,
    /// The term here for each term of the search.
    twins: Vec<Id>,
}

impl Default for Replay {
    fn default() -> Replay {
        let (instances, ops, types, twins) = Default::default();
        Replay {
            egraph: EGraph::default().with_explanations_enabled(),
            instances,
            ops,
            types,
            twins,
        }
    }
}

/// For classes of the search, the term here that stands for each in one instance.
type Spelling = FxHashMap<Id, Id>;

impl Replay {
    /// The op of a term, its type and its operands.
    pub fn term(&self, id: Id) -> (&Op, &Type, &[Id]) {
        let node = self.egraph.id_to_node(id);
        let op = &self.ops[node.op.expect("no rule rewrites the list of results")];
        (op, &self.types[usize::from(id)], &node.operands)
    }

    /// Adds the last terms, two graphs, and gives one term for all the results of each.
    pub fn conclude(&mut self, sides: [(&Graph, &[Value]); 2]) -> [Id; 2] {
        let results = sides.map(|(graph, roots)| self.add_graph(graph, roots, &[]));
        let ends = results.map(|operands| self.egraph.add_uncanonical(Node { op: None, operands }));
        self.egraph.rebuild();
        ends
    }

    /// Unites the two sides of a rewrite, spelled with the very terms that it matched. The proof
    /// then has to show how those came about.
    pub fn repeat(&mut self, search: &Terms, Firing { rule, term, rewrite }: Firing) {
        self.add_twins(search, search.written().len(), &Spelling::default());
        let mut matched = Spelling::default();
        for &inner in rewrite.matched.iter().rev() {
            matched.insert(search.find(inner), inner);
        }
        let mut left = LeftSide {
            search,
            inputs: rewrite.inputs.iter().map(|&input| search.find(input)).collect(),
            matched,
            spelling: Spelling::default(),
            leaves: FxHashMap::default(),
        };
        let left_term = left.spell(self, search.term(term));

        let inputs: Vec<Id> = rewrite.inputs.iter().map(|&input| left.leaf(self, input)).collect();
        let right = self.add_graph(rewrite.graph(), &[rewrite.value], &inputs)[0];
        self.add_twins(search, search.len(), &left.spelling);
        self.egraph.union_trusted(left_term, right, self.instances.len().to_string());
        let line = search.facts(term).origin.span.map(|span| span.line);
        self.instances.push(Instance { rule, left: left_term, right, leaves: left.leaves, line });
    }

    /// Gives a twin to each term of the search below `end`.
    fn add_twins(&mut self, search: &Terms, end: usize, spelling: &Spelling) {
        for id in (self.twins.len()..end).map(Id::from) {
            let term = search.term(id);
            let spelled = |&operand: &Id| {
                spelling
                    .get(&search.find(operand))
                    .copied()
                    .unwrap_or(self.twins[usize::from(operand)])
            };
            let operands = term.operands().iter().map(spelled).collect();
            let twin = self.add(term.op(), search.ty(id), operands);
            self.twins.push(twin);
        }
    }

    fn add_graph(&mut self, graph: &Graph, roots: &[Value], inputs: &[Id]) -> SmallVec<[Id; 4]> {
        let needed = graph.needed_by(roots.iter().copied());
        let mut ids = vec![Id::default(); graph.len()];
        for value in graph.values().filter(|value| needed[value.index()]) {
            let operands = graph[value].operands.iter().map(|x| ids[x.index()]).collect();
            ids[value.index()] = match graph[value].op {
                Op::Input { position, .. } if position < inputs.len() => inputs[position],
                ref op => self.add(op, graph.ty(value), operands),
            };
        }
        roots.iter().map(|root| ids[root.index()]).collect()
    }

    fn add(&mut self, op: &Op, ty: &Type, operands: SmallVec<[Id; 4]>) -> Id {
        let op = Some(self.ops.insert_full(op.clone()).0);
        let id = self.egraph.add_uncanonical(Node { op, operands });
        if usize::from(id) == self.types.len() {
            self.types.push(ty.clone());
        }
        id
    }
}

/// Puts together the left-hand side of one rewrite.
struct LeftSide<'a> {
    search: &'a Terms,
    /// The classes that the right-hand side uses.
    inputs: FxHashSet<Id>,
    /// The term that the rule read in a class. Each is taken once, since a class may contain itself.
    matched: FxHashMap<Id, Id>,
    spelling: Spelling,
    leaves: FxHashMap<Id, Option<Arc<str>>>,
}

impl LeftSide<'_> {
    /// A rule in Rust may read a chain of any length, so this keeps its own stack.
    fn spell(&mut self, replay: &mut Replay, root: &Term) -> Id {
        let (mut term, mut operands, mut outer) = (root, SmallVec::new(), Vec::new());
        loop {
            let id = if let Some(&operand) = term.operands().get(operands.len()) {
                if let Some(inner) = self.take_inner(operand) {
                    outer.push((term, std::mem::take(&mut operands)));
                    term = self.search.term(inner);
                    continue;
                }
                self.leaf(replay, operand)
            } else {
                let id = replay.add(term.op(), self.search.ty(term.id()), operands);
                let class = self.search.find(term.id());
                let Some(parent) = outer.pop() else { return id };
                (term, operands) = parent;
                self.spelling.entry(class).or_insert(id);
                id
            };
            operands.push(id);
        }
    }

    /// The term that the rule read in an operand, if it read one.
    fn take_inner(&mut self, operand: Id) -> Option<Id> {
        let (search, class) = (self.search, self.search.find(operand));
        if let Some(noted) = self.matched.remove(&class) {
            return Some(noted);
        }
        if self.spelling.contains_key(&class) || self.inputs.contains(&class) {
            return None;
        }
        // Numbers, and what rules in Rust read in passing, are not noted.
        let is_input = |&operand: &Id| self.inputs.contains(&search.find(operand));
        let on_inputs =
            search.terms(class).iter().filter(|term| term.operands().iter().all(is_input));
        on_inputs.map(Term::id).min()
    }

    /// The term for a class: the one that this instance has for it already, else that of `id`.
    fn leaf(&mut self, replay: &Replay, id: Id) -> Id {
        *self.spelling.entry(self.search.find(id)).or_insert_with(|| {
            let twin = replay.twins[usize::from(id)];
            self.leaves.insert(twin, self.search.facts(id).origin.name.clone());
            twin
        })
    }
}
