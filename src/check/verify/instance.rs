//! The two sides of a rule for one choice of its variables, and whether they agree.

use super::agreement::{Leeway, has_float_sum};
use super::choices::Choices;
use super::data::{Flavor, Inputs};
use super::sample::Sample;
use crate::error::{Error, Result};
use crate::ir::interpret::evaluate;
use crate::ir::{Cond, Graph, Mode, Op, Repeats, Sizes, Tensor, Value};
use crate::search::egraph::{Term, Terms};
use crate::search::rules::{Body, Case, Rule, Unbuilt};

/// Computes one value of a graph on something other than the reference interpreter.
pub(crate) type Backend<'a> =
    &'a (dyn Fn(&Graph, Value, &[Option<Tensor>]) -> Result<Tensor> + Sync);

#[derive(Clone)]
pub(super) struct Instance {
    /// Just what the two sides need. The left side's values come first.
    pub graph: Graph,
    pub left: Value,
    /// An error if the right-hand side is not a valid program.
    pub right: Result<Value>,
    pub exact: bool,
}

/// What the two sides gave, where they disagree.
pub(super) struct Mismatch {
    pub inputs: Inputs,
    pub expected: Tensor,
    pub found: Result<Tensor>,
}

pub(super) enum Outcome {
    /// The left-hand side has no value: an index is out of range, or breaks a promise.
    Void,
    Agrees,
    Differs(Mismatch),
}

impl Instance {
    fn new(graph: &Graph, left: Value, right: Result<Value>, exact: bool) -> Instance {
        let mut live = Graph::default();
        let left = live.import(graph, &[left], |_| None)[0];
        let right = right.map(|right| live.import(graph, &[right], |_| None)[0]);
        Instance { graph: live, left, right, exact }
    }

    /// `None` if the rule does not apply to the sample.
    pub fn of_sample(rule: &Rule, case: &Case, sample: Sample) -> Option<Instance> {
        let Sample { mut builder, bindings, left } = sample;
        case.condition(&bindings, &Cond::proved).proved().then_some(())?;
        let Some(right) = &case.right else {
            let terms = Terms::of(builder.graph(), &[left]);
            return Instance::of_term(rule, &terms, terms.principal(terms.roots().next()?));
        };
        let ty = builder.ty(left).clone();
        let right = match right.build(&mut builder, &bindings, Some(&ty), &Cond::proved) {
            Err(Unbuilt::Undefined) => return None,
            Err(Unbuilt::Invalid(error)) => Err(error),
            Ok(value) => Ok(value),
        };
        Some(Instance::new(builder.graph(), left, right, rule.exact))
    }

    /// What a rule in Rust makes of a term of an e-graph to which nothing has been added.
    pub fn of_term(rule: &Rule, terms: &Terms, term: &Term) -> Option<Instance> {
        let Body::Coded(coded) = &rule.body else { return None };
        let rewrite =
            coded.may_match(term.op()).then(|| coded.rewrite(terms, term, &Cond::proved))??;
        let (mut graph, mut values) = (Graph::default(), Vec::new());
        for term in terms.written() {
            let operands: Vec<Value> =
                term.operands().iter().map(|&id| values[usize::from(id)]).collect();
            let value = graph.push_typed(term.op().clone(), &operands, terms.ty(term.id()).clone());
            graph.note_origin(value, &terms.facts(term.id()).origin);
            values.push(value);
        }
        let right = graph.import(rewrite.graph(), &[rewrite.value], |op| match op {
            Op::Input { position, .. } => Some(values[usize::from(rewrite.inputs[*position])]),
            _ => None,
        });
        Some(Instance::new(&graph, values[usize::from(term.id())], Ok(right[0]), rule.exact))
    }

    pub fn roots(&self) -> Vec<Value> {
        [self.left].into_iter().chain(self.right.clone()).collect()
    }

    fn may_reorder(&self) -> bool {
        !self.exact && has_float_sum(&self.graph)
    }

    /// Compares the sides on this many sets of inputs.
    pub fn test(&self, seed: u64, rounds: usize, backend: Option<Backend>) -> Outcome {
        // A sum of wide numbers may overflow in one order and not in another.
        let widest = if self.may_reorder() { Flavor::Special } else { Flavor::Wide };
        let (mut choices, mut outcome) = (Choices::random(seed), Outcome::Void);
        for flavor in [Flavor::Plain, Flavor::Special, widest].into_iter().cycle().take(rounds) {
            let inputs = choices.inputs(&self.graph, &[self.left], &Sizes::new(), flavor);
            match inputs.map(|inputs| self.compare(inputs, backend)) {
                None | Some(Outcome::Void) => {}
                Some(Outcome::Agrees) => outcome = Outcome::Agrees,
                Some(differs) => return differs,
            }
        }
        outcome
    }

    pub fn compare(&self, inputs: Inputs, backend: Option<Backend>) -> Outcome {
        let arguments: Vec<Option<&Tensor>> = inputs.iter().map(Option::as_ref).collect();
        let interpret = |graph: &Graph, root: Value| -> Result<Tensor> {
            Ok(evaluate(graph, &[root], &arguments, &Sizes::new())?.remove(0))
        };
        // The interpreter goes first even so: it refuses an index on which MLX reads stray memory.
        let run = |root: Value| {
            let reference = interpret(&self.graph, root)?;
            backend.map_or(Ok(reference), |backend| backend(&self.graph, root, &inputs))
        };
        let Ok(expected) = run(self.left) else { return Outcome::Void };
        let found = self.right.clone().and_then(|right| {
            if let Some(strict) = self.without_lax_order() {
                let cause = "it lets any value of a repeated index win";
                interpret(&strict, right).map_err(|_| Error::new(cause))?;
            }
            run(right)
        });
        let leeway = || match self.may_reorder() {
            true => {
                let steps: Vec<Value> = self.graph.values().take(self.left.index() + 1).collect();
                let values = evaluate(&self.graph, &steps, &arguments, &Sizes::new());
                Leeway::for_sums(values.iter().flatten())
            }
            false if self.exact => Leeway::Nothing,
            false => Leeway::SignOfZero,
        };
        if found
            .as_ref()
            .is_ok_and(|found| *found == expected || leeway().accepts(&expected, found))
        {
            return Outcome::Agrees;
        }
        Outcome::Differs(Mismatch { inputs, expected, found })
    }

    /// The interpreter lets the last value win where any may. So if only the right-hand side
    /// leaves the order open, this is the graph in which it promises that no index repeats.
    fn without_lax_order(&self) -> Option<Graph> {
        let is_lax =
            |op: &Op| matches!(op, Op::Scatter { mode: Mode::Set, repeats: Repeats::AnyOrder, .. });
        self.graph
            .values()
            .find(|&value| is_lax(&self.graph[value].op))
            .filter(|&v| v > self.left)?;
        let mut strict = Graph::default();
        for value in self.graph.values() {
            let op = match self.graph[value].op.clone() {
                ref op @ Op::Scatter { axis, mode, .. } if is_lax(op) => {
                    Op::Scatter { axis, mode, repeats: Repeats::Never }
                }
                op => op,
            };
            strict.push_distinct(op, &self.graph[value].operands).ok()?;
        }
        Some(strict)
    }
}
