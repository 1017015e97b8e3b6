//! The two sides of a rule for one choice of its variables, and whether they agree.

use std::slice::from_ref;

use super::accuracy::Written;
use super::agreement::{agree, is_sum};
use super::choices::Choices;
use super::data::{Flavor, Inputs, is_finite_throughout};
use super::sample::Sample;
use crate::error::{Error, Result};
use crate::ir::interpret::evaluate;
use crate::ir::{Axes, Cond, Graph, Mode, Op, Repeats, Sizes, Tensor, Value};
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
    /// Whether the sides need agree only where every number of the left one is finite.
    pub finite: bool,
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
    fn new(graph: &Graph, left: Value, right: Result<Value>, rule: &Rule) -> Instance {
        let mut live = Graph::default();
        let left = live.import(graph, &[left], |_| None)[0];
        let right = right.map(|right| live.import(graph, &[right], |_| None)[0]);
        Instance { graph: live, left, right, exact: rule.exact, finite: rule.finite }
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
        Some(Instance::new(builder.graph(), left, right, rule))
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
        Some(Instance::new(&graph, values[usize::from(term.id())], Ok(right[0]), rule))
    }

    pub fn roots(&self) -> Vec<Value> {
        [self.left].into_iter().chain(self.right.clone()).collect()
    }

    /// Whether the sides may round differently: the rule is not exact, it has a sum of floats, and
    /// neither side alone makes a jump of a sum's last digit, as a comparison or `floor` does.
    fn may_reorder(&self) -> bool {
        let graph = &self.graph;
        let (left, right) = (graph.needed_by([self.left]), graph.needed_by(self.right.clone()));
        let mut follows_sum = vec![false; graph.len()];
        for value in graph.values() {
            let (node, at, is_float) =
                (&graph[value], value.index(), graph.ty(value).dtype.is_inexact());
            let reads_sum = node.operands.iter().any(|operand| follows_sum[operand.index()]);
            let jumps = !is_float || node.op.has_steps();
            if reads_sum && jumps && left[at] != right[at] {
                return false;
            }
            follows_sum[at] = !jumps && (reads_sum || is_sum(&node.op));
        }
        !self.exact && self.roots().iter().any(|root| follows_sum[root.index()])
    }

    /// Compares the sides on this many sets of inputs of each flavor.
    pub fn test(&self, seed: u64, rounds: usize, backend: Option<Backend>) -> Outcome {
        let adds_floats =
            |value| self.graph.ty(value).dtype.is_inexact() && is_sum(&self.graph[value].op);
        let mut flavors = vec![Flavor::Plain, Flavor::Special, Flavor::Wide];
        flavors.extend(self.graph.values().any(adds_floats).then_some(Flavor::IllScaled));
        let (mut choices, mut outcome) = (Choices::random(seed), Outcome::Void);
        for flavor in flavors.repeat(rounds) {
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
        if self.finite
            && !is_finite_throughout(&self.graph, &[self.left], &arguments, &Sizes::new())
        {
            return Outcome::Void;
        }
        let found = self.right.clone().and_then(|right| {
            if let Some((other, root)) = self.with_first_winning(right)
                && interpret(&other, root)? != interpret(&self.graph, right)?
            {
                return Err(Error::new("it lets any value of a repeated index win"));
            }
            run(right)
        });
        let (graph, roots, sizes) = (&self.graph, &[self.left], &Sizes::new());
        let written = Written { graph, roots, inputs: &arguments, sizes };
        let is_near = |found: &Tensor| match self.may_reorder() {
            true => written.allows(from_ref(&expected), from_ref(found)),
            false => !self.exact && agree(&expected, found),
        };
        if found.as_ref().is_ok_and(|found| *found == expected || is_near(found)) {
            return Outcome::Agrees;
        }
        Outcome::Differs(Mismatch { inputs, expected, found })
    }

    /// The interpreter lets the last value win where any may. So if only the right-hand side
    /// leaves the order open, this is that side with the order turned round.
    fn with_first_winning(&self, right: Value) -> Option<(Graph, Value)> {
        let is_lax =
            |op: &Op| matches!(op, Op::Scatter { mode: Mode::Set, repeats: Repeats::AnyOrder, .. });
        let mut values = self.graph.values();
        values.find(|&value| is_lax(&self.graph[value].op)).filter(|&lax| lax > self.left)?;
        let (mut other, mut copies) = (Graph::default(), Vec::new());
        for value in self.graph.values() {
            let node = &self.graph[value];
            let mut operands: Vec<Value> =
                node.operands.iter().map(|operand| copies[operand.index()]).collect();
            if is_lax(&node.op)
                && let Op::Scatter { axis, .. } = node.op
            {
                let rank = other.ty(operands[2]).rank();
                for (position, operand) in operands.iter_mut().enumerate().skip(1) {
                    let first = if position == 1 { axis } else { 0 };
                    let axes: Axes = (first..first + rank).collect();
                    *operand = other.push(Op::Flip(axes), &[*operand]).ok()?;
                }
            }
            copies.push(other.push(node.op.clone(), &operands).ok()?);
        }
        Some((other, copies[right.index()]))
    }
}
