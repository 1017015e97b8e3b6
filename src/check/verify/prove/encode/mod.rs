//! Turns an instance of a rule into questions for z3. Each asks for a way in which the rule fails,
//! so `unsat` is a proof.

mod arrays;
mod floats;
mod folds;
mod indices;
mod integers;
mod numbers;
mod poly;
mod products;
mod script;

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::instances::{Instance, Solved, conjuncts};
use crate::ir::{Cond, Graph, Op, Value, same_shape};
use poly::Poly;
pub(super) use products::PRODUCT_FACTS;
use script::{Script, TRUE, all, implies, not};

/// What the elements of arrays are taken to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Model {
    /// Anything at all. Ops are unknown functions, of which `+` and `*` commute.
    Uninterpreted,
    /// Wrapping integers, and IEEE 754 floats.
    Ieee,
    /// Wrapping integers, and for floats the reals with NaN and both infinities.
    Reals,
}

/// What a script asks for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Question {
    /// Lengths for which the right side is invalid, or has another shape.
    Misfit,
    /// Given that it fits: an element that differs, or an index of the right side that is unsound.
    Difference,
    /// Lengths for which the assumptions hold. Without one, a proof would say nothing.
    Example,
}

/// How much a script says.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Detail {
    /// What is enough for most proofs.
    Lean,
    /// That, and more facts about products.
    Thorough,
    /// All about the lengths, even what a proof has no use for, so that a solution is an instance.
    Whole,
}

pub(super) struct Query {
    /// Declarations and assertions.
    pub text: String,
    /// Whether it has no product of unknown lengths.
    pub is_linear: bool,
    /// The instance's unknowns and their terms, if it is [`Detail::Whole`].
    pub unknowns: Vec<(Arc<str>, String)>,
    /// For each read of an integer array: the terms of its position, then that of the element.
    pub reads: Vec<(Value, Vec<String>)>,
}

/// One element of an array, as the terms that a model holds it in.
type Element = Vec<String>;

/// The values of the left side, and those that only the right side has.
struct Sides {
    left: Vec<Value>,
    right: Vec<Value>,
}

struct Encoder<'a> {
    instance: &'a Instance<'a>,
    graph: &'a Graph,
    sides: Sides,
    model: Model,
    exact: bool,
    /// Whether the question is one about numbers alone, with no lengths in it.
    on_numbers_alone: bool,
    /// The unknowns that the assumptions determine.
    solved: Solved,
    script: Script,
    integers: integers::Integers,
    indices: indices::Indices,
    elements: FxHashMap<(Value, Vec<Poly>), Element>,
    /// The folds that have no lemmas yet.
    folds: Vec<folds::Fold>,
    /// Integer terms that are known to be in their dtype's range.
    wrapped: FxHashSet<String>,
    reads: Vec<(Value, Vec<String>)>,
}

/// The query, or `None` if its answer is plainly `unsat`.
pub(super) fn query(
    instance: &Instance,
    question: Question,
    model: Model,
    detail: Detail,
) -> Option<Query> {
    let mut encoder = Encoder::new(instance, model);
    let claim = match (question, &instance.applied.right) {
        (Question::Misfit, &Ok(right)) => encoder.fits(right)?,
        (Question::Difference, &Ok(right)) => encoder.agrees(right, detail),
        _ => {
            encoder.assume(&instance.assumptions);
            not(TRUE)
        }
    };
    (claim != TRUE).then_some(())?;
    encoder.script.assert(not(&claim));
    Some(encoder.finish(detail))
}

impl<'a> Encoder<'a> {
    fn new(instance: &'a Instance, model: Model) -> Encoder<'a> {
        let graph = &instance.applied.graph;
        let on_left = graph.needed_by([instance.left]);
        let on_either =
            graph.needed_by(instance.applied.right.iter().copied().chain([instance.left]));
        let needed = graph.values().filter(|value| on_either[value.index()]);
        let (left, right) = needed.partition(|value| on_left[value.index()]);
        Encoder {
            instance,
            graph,
            sides: Sides { left, right },
            model,
            exact: instance.rule().exact,
            on_numbers_alone: false,
            solved: Solved::of(&instance.assumptions),
            script: Script::default(),
            integers: Default::default(),
            indices: indices::Indices::of(graph),
            elements: FxHashMap::default(),
            folds: Vec::new(),
            wrapped: FxHashSet::default(),
            reads: Vec::new(),
        }
    }

    fn values(&self) -> Vec<Value> {
        [&self.sides.left[..], &self.sides.right].concat()
    }

    fn assume(&mut self, conditions: &[Cond]) {
        let conditions = conjuncts(conditions);
        for condition in &conditions {
            if let Cond::Zero(dim) = condition {
                self.assume_zero(dim);
            }
        }
        for condition in conditions {
            let fact = self.cond(condition);
            self.script.assert(fact);
        }
    }

    /// What the lengths must satisfy for the right side to stand for the left one.
    fn right_conditions(&self, right: Value) -> Vec<Cond> {
        let graph = self.graph;
        let (wanted, own) = (graph.ty(self.instance.left), graph.ty(right));
        let of_ops =
            self.sides.right.iter().map(|&v| graph[v].op.conditions(&graph.operand_types(v)));
        let of_type = [(wanted.dtype == own.dtype).into(), same_shape(&wanted.shape, &own.shape)];
        of_ops.chain(of_type).chain(self.instance.applied.requirements.iter().cloned()).collect()
    }

    fn fits(&mut self, right: Value) -> Option<String> {
        let (conditions, assumed) =
            (self.right_conditions(right), conjuncts(&self.instance.assumptions));
        let open: Vec<&Cond> =
            conjuncts(&conditions).into_iter().filter(|cond| !assumed.contains(cond)).collect();
        (!open.is_empty()).then_some(())?;
        self.assume(&self.instance.assumptions);
        let claims = open.into_iter().map(|cond| {
            let claim = self.cond(cond);
            self.script.unless_asserted(claim)
        });
        Some(all(claims))
    }

    fn agrees(&mut self, right: Value, detail: Detail) -> String {
        let (graph, left) = (self.graph, self.instance.left);
        let is_pointwise = |value: Value| {
            let op = &graph[value].op;
            op.is_elementwise() || matches!(op, Op::Input { .. } | Op::Full { .. })
        };
        // Where every op reads its own position, the question is one about numbers alone.
        let needs_lengths = detail == Detail::Whole || !self.values().into_iter().all(is_pointwise);
        self.on_numbers_alone = !needs_lengths;
        if needs_lengths {
            self.assume(&self.instance.assumptions);
        }
        let at = self.any_position(if needs_lengths { graph.ty(left).rank() } else { 0 });
        let (expected, found) = (self.element(left, &at), self.element(right, &at));
        let mut same = self.same(&expected, &found, graph.ty(left).dtype);
        if needs_lengths && same != TRUE {
            let shape = self.shape(left);
            same = implies(&self.within(&at, &shape), same);
        }
        let claim = all([same, self.indices_are_sound(&self.sides.right.clone())]);
        if claim != TRUE && needs_lengths {
            self.assume(&self.right_conditions(right));
        }
        if self.instance.reading().folds {
            self.define_folding();
        }
        self.relate_folds(0);
        claim
    }

    fn finish(mut self, detail: Detail) -> Query {
        self.assume_sound_indices(&self.sides.left.clone());
        self.define_writers();
        let mut unknowns = Vec::new();
        for unknown in self.instance.unknowns().filter(|_| detail == Detail::Whole) {
            let value = self.dim(unknown);
            unknowns.extend(unknown.name().map(|name| (name.clone(), self.term(&value))));
        }
        if !self.integers.is_linear() {
            self.note_steps();
            self.relate_products(detail);
        }
        let is_linear = self.integers.is_linear();
        Query { text: self.script.text, is_linear, unknowns, reads: self.reads }
    }

    fn note_steps(&mut self) {
        let graph = self.graph;
        for value in self.values() {
            let steps = match &graph[value].op {
                Op::Slice(window) | Op::SliceGrad { window, .. } | Op::Update { window, .. } => {
                    window.iter().map(|range| &range.step).collect()
                }
                Op::Arange { step, .. } => vec![step],
                _ => Vec::new(),
            };
            for step in steps {
                let step = self.dim(step);
                self.note_scale(&step);
            }
        }
    }
}
