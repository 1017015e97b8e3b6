//! Runs a rule on a left-hand side, as the optimizer does.

use super::Left;
use crate::ir::{Cond, Graph, Op, Value};
use crate::search::egraph::Terms;
use crate::search::rules::{Body, Case, Judge, Rule, Unbuilt};

/// What a rule makes of a left-hand side.
pub(in super::super) struct Applied {
    /// Both sides. The left one keeps its values.
    pub graph: Graph,
    /// The right side's root, or why it is not a valid program.
    pub right: Result<Value, String>,
    /// What the builder asks of the lengths for the right side.
    pub requirements: Vec<Cond>,
}

/// `None` if the rule does not apply. The guard goes to `assume`, and so has no branch for failing.
pub(super) fn apply(
    (rule, case): (&Rule, &Case),
    (left, root): (&Left, Value),
    judge: Judge,
    assume: Judge,
) -> Option<Applied> {
    assume(&case.condition(&left.bindings, judge)).then_some(())?;
    let mut graph = left.builder.graph().clone();
    let Body::Coded(coded) = &rule.body else {
        let mut builder = left.builder.clone();
        let side = case.right.as_ref()?;
        let right = match side.build(&mut builder, &left.bindings, Some(graph.ty(root)), judge) {
            Ok(value) => Ok(value),
            Err(Unbuilt::Undefined) => return None,
            Err(Unbuilt::Invalid(error)) => Err(error.message().into()),
        };
        let requirements = builder.requirements().iter().map(|each| each.cond.clone()).collect();
        return Some(Applied { graph: builder.graph().clone(), right, requirements });
    };
    let values: Vec<Value> = graph.values().collect();
    let mut egraph = Terms::default();
    let classes = egraph.add_graph(&graph, &values, &[], None);
    egraph.rebuild();
    let term = egraph.principal(classes[root.index()]);
    coded.may_match(term.op()).then_some(())?;
    let rewrite = coded.rewrite(&egraph, term, judge)?;
    let original = |op: &Op| {
        let Op::Input { position, .. } = op else { return None };
        let class = rewrite.inputs[*position];
        classes.iter().position(|&own| egraph.find(own) == class).map(|at| values[at])
    };
    let right = graph.import(rewrite.graph(), &[rewrite.value], original)[0];
    Some(Applied { graph, right: Ok(right), requirements: Vec::new() })
}
