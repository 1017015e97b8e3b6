//! The egg e-graph over core ops. A class is one value; its terms are the ways to compute it.

mod term;
mod usage;

use std::cell::RefCell;

use egg::{Analysis, DidMerge, EGraph, Language};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashSet};
use smallvec::SmallVec;

use crate::ir::{Dim, Graph, Op, Origin, Type, Value};
pub(crate) use egg::Id;
use term::SharedOp;
pub(crate) use term::Term;
pub(crate) use usage::Usage;

/// What is known of a class.
#[derive(Clone, Debug)]
pub(crate) struct Facts {
    pub ty: Type,
    pub origin: Origin,
    pub usage: Usage,
    /// Whether the value is the same in every call.
    pub constant: bool,
}

#[derive(Default)]
struct Bookkeeper {
    /// The facts of the term that is being added. Its maker has worked them out already.
    incoming: Option<Facts>,
    touched: Vec<Id>,
}

impl Analysis<Term> for Bookkeeper {
    type Data = Facts;

    fn make(egraph: &mut EGraph<Term, Self>, _: &Term, _: Id) -> Facts {
        egraph.analysis.incoming.take().expect("`Terms::add` supplies the facts")
    }

    fn merge(&mut self, kept: &mut Facts, other: Facts) -> DidMerge {
        kept.origin.name = kept.origin.name.take().or(other.origin.name);
        kept.origin.span = kept.origin.span.or(other.origin.span);
        kept.usage = kept.usage.merge(other.usage);
        kept.constant |= other.constant;
        DidMerge(false, false)
    }

    fn modify(egraph: &mut EGraph<Term, Self>, class: Id) {
        egraph.analysis.touched.push(class);
    }
}

/// An e-graph. It may be read between rebuilds; then it can miss an equality, but never invents one.
#[derive(Default)]
pub(crate) struct Terms {
    egraph: EGraph<Term, Bookkeeper>,
    ops: FxHashSet<SharedOp>,
    roots: Vec<Id>,
    /// How many terms the program had as written. They have the lowest ids.
    written: usize,
    /// Constant indices, each with the length of its axis, that are known not to be a few runs.
    pub irregular: RefCell<FxHashSet<(Id, Dim)>>,
}

impl Terms {
    /// The e-graph of what `roots` need of a graph.
    pub fn of(graph: &Graph, roots: &[Value]) -> Terms {
        let mut terms = Terms::default();
        terms.roots = terms.add_graph(graph, roots, &[], None);
        terms.written = terms.len();
        terms.rebuild();
        terms
    }

    /// Adds what `roots` need of a graph, in which input `k` stands for `inputs[k]` if there is one.
    /// New classes that have no position in the source get that of the class `near`.
    pub fn add_graph(
        &mut self,
        graph: &Graph,
        roots: &[Value],
        inputs: &[Id],
        near: Option<Id>,
    ) -> Vec<Id> {
        let span = near.and_then(|class| self.facts(class).origin.span);
        let needed = graph.needed_by(roots.iter().copied());
        let mut ids: SmallVec<[Id; 16]> = smallvec::smallvec![Id::default(); graph.len()];
        for value in graph.values().filter(|value| needed[value.index()]) {
            let node = &graph[value];
            ids[value.index()] = match node.op {
                Op::Input { position, .. } if position < inputs.len() => inputs[position],
                _ => {
                    let origin = graph.origin(value);
                    let origin = Origin { name: origin.name.clone(), span: origin.span.or(span) };
                    let operands =
                        node.operands.iter().map(|operand| ids[operand.index()]).collect();
                    self.add(&node.op, operands, graph.ty(value), origin)
                }
            };
        }
        roots.iter().map(|root| ids[root.index()]).collect()
    }

    fn add(&mut self, op: &Op, operands: SmallVec<[Id; 4]>, ty: &Type, origin: Origin) -> Id {
        let op = self.ops.get(op).cloned().unwrap_or_else(|| {
            let new = SharedOp::new(op.clone(), self.ops.len());
            self.ops.insert(new.clone());
            new
        });
        let term = Term::new(op, operands, self.len().into());
        let constant = !matches!(term.op(), Op::Input { .. } | Op::Opaque { .. })
            && term.operands().iter().all(|&operand| self.facts(operand).constant);
        self.egraph.analysis.incoming =
            Some(Facts { ty: ty.clone(), origin, usage: Usage::default(), constant });
        self.egraph.add_uncanonical(term)
    }

    /// The class of a value of `graph`, whose input `k` is `inputs[k]`, if it is here already.
    pub fn lookup(&self, graph: &Graph, root: Value, inputs: &[Id]) -> Option<Id> {
        let mut ids: Vec<Option<Id>> = Vec::with_capacity(graph.len());
        for value in graph.values() {
            let node = &graph[value];
            let operands = node.operands.iter().map(|operand| ids[operand.index()]);
            ids.push(match (&node.op, operands.collect(), self.ops.get(&node.op)) {
                (Op::Input { position, .. }, ..) => inputs.get(*position).copied(),
                (_, Some(operands), Some(op)) => {
                    self.egraph.lookup(Term::new(op.clone(), operands, Id::default()))
                }
                _ => None,
            });
        }
        ids[root.index()]
    }

    /// Records that two values are equal. Returns whether that is news.
    pub fn union(&mut self, left: Id, right: Id) -> bool {
        if !self.egraph.union(left, right) {
            return false;
        }
        // Nothing beats an input or a fill. And rules would unroll without end a term that is its
        // own operand.
        let class = self.find(left);
        let mut terms = std::mem::take(&mut self.egraph[class].nodes);
        let is_loop = |term: &Term| term.operands().iter().any(|&x| self.find(x) == class);
        if terms.iter().any(|term| term.op().is_free()) {
            terms.retain(|term| term.op().is_free());
        } else if !terms.iter().all(is_loop) {
            terms.retain(|term| !is_loop(term));
        }
        self.egraph[class].nodes = terms;
        true
    }

    /// Hides a term from the rules, but not from extraction, unless it is the last of its class.
    /// Returns whether it did.
    pub fn retire(&mut self, term: Id) -> bool {
        let terms = &mut self.egraph[term].nodes;
        let position = terms.iter().position(|own| own.id() == term).filter(|_| terms.len() > 1);
        position.map(|at| terms.remove(at)).is_some()
    }

    pub fn rebuild(&mut self) {
        self.egraph.rebuild();
    }

    /// The classes that were made, or changed, since the last call.
    pub fn take_touched(&mut self) -> Vec<Id> {
        std::mem::take(&mut self.egraph.analysis.touched)
    }

    /// How many terms have ever been added. Every [`Id`] is below this.
    pub fn len(&self) -> usize {
        self.egraph.nodes().len()
    }

    pub fn find(&self, id: Id) -> Id {
        self.egraph.find(id)
    }

    /// The classes that the program returns.
    pub fn roots(&self) -> impl Iterator<Item = Id> + '_ {
        self.roots.iter().map(|&root| self.find(root))
    }

    pub fn facts(&self, class: Id) -> &Facts {
        &self.egraph[class].data
    }

    pub fn ty(&self, class: Id) -> &Type {
        &self.facts(class).ty
    }

    /// The terms of a class that are not retired. There is always one.
    pub fn terms(&self, class: Id) -> &[Term] {
        &self.egraph[class].nodes
    }

    /// The term that was added under this id, with its operands as they were then.
    pub fn term(&self, id: Id) -> &Term {
        self.egraph.id_to_node(id)
    }

    /// The oldest term of a class that is not retired.
    pub fn principal(&self, class: Id) -> &Term {
        self.terms(class).iter().min_by_key(|term| term.id()).expect("a class has a term")
    }

    /// The terms that have this class as an operand, retired ones among them.
    pub fn users(&self, class: Id) -> impl Iterator<Item = &Term> {
        self.egraph[class].parents().map(|user| self.term(user))
    }

    /// Every term, retired or not, with canonical operands. Of equal terms only the oldest is here,
    /// so each operand has a term before its first user.
    pub fn all_terms(&self) -> Vec<Term> {
        let canonical = |term: &Term| term.clone().map_children(|operand| self.find(operand));
        let terms: IndexSet<Term, FxBuildHasher> =
            self.egraph.nodes().iter().map(canonical).collect();
        terms.into_iter().collect()
    }

    /// The terms of the program as it was written, operands first.
    pub fn written(&self) -> &[Term] {
        &self.egraph.nodes()[..self.written]
    }
}
