//! Settles the instances of one rule, with one z3 process.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::encode::{Detail, Model, Query, Question, query};
use super::instances::Instance;
use super::solver::{Answer, Products, Solver};
use super::witness::{self, Counterexample};
use crate::error::Result;
use crate::ir::{Graph, Op, Value};

/// Why an instance is not proved.
pub(super) enum Gap {
    Refuted(Counterexample),
    Open(String),
}

pub(super) struct Session {
    solver: Solver,
    answers: FxHashMap<(String, Products), Answer>,
    /// The models that may be used, from the one that assumes least.
    models: Vec<Model>,
    /// Those that a proof has needed.
    pub used: BTreeSet<Model>,
    /// Whether a proof has taken floats for real numbers.
    pub ignores_rounding: bool,
}

impl Session {
    pub fn start(models: Vec<Model>) -> Result<Session> {
        let solver = Solver::start()?;
        let (answers, used) = Default::default();
        Ok(Session { solver, answers, models, used, ignores_rounding: false })
    }

    /// How many different queries z3 has had.
    pub fn queries(&self) -> usize {
        self.answers.len()
    }

    pub fn work(&mut self) -> Result<u64> {
        self.solver.work()
    }

    /// Whether some lengths and indices satisfy the instance's assumptions.
    pub fn has_example(&mut self, instance: &Instance) -> Result<bool> {
        let Some(query) = query(instance, Question::Example, Model::Uninterpreted, Detail::Lean)
        else {
            return Ok(false);
        };
        Ok(matches!(self.answer(&query, Products::Real)?, Answer::Sat(_)))
    }

    /// `None` if the instance is proved.
    pub fn settle(&mut self, instance: &Instance) -> Result<Option<Gap>> {
        let (plain, graph) = ([Model::Uninterpreted], &instance.applied.graph);
        // z3 takes minutes to give up on these.
        if scatters_to_scattered_slots(graph) {
            return Ok(Some(Gap::Open("it takes the indices of one scatter from another".into())));
        }
        let only_moves = |op: &Op| {
            op.is_view()
                || matches!(op, Op::Input { .. } | Op::Concatenate { .. } | Op::Roll { .. })
        };
        let computes = !graph.values().all(|value| only_moves(&graph[value].op));
        let models = if computes { self.models.clone() } else { plain.to_vec() };
        for (question, models) in
            [(Question::Misfit, plain.to_vec()), (Question::Difference, models)]
        {
            let answer = self.decide(instance, question, &models)?;
            if answer == Answer::Unsat {
                continue;
            }
            let strongest = models[models.len() - 1];
            let found = witness::search(&mut self.solver, instance, question, strongest)?;
            let reason = match (&instance.applied.right, answer) {
                (Err(cause), _) => {
                    format!("the right side cannot be built for unknown lengths: {cause}")
                }
                (_, Answer::Unknown) => "z3 reached its limit of work".into(),
                _ if question == Question::Misfit => {
                    "the right side is not shown to be valid".into()
                }
                _ => "it needs a law that the prover's models lack".into(),
            };
            return Ok(Some(found.map_or(Gap::Open(reason), Gap::Refuted)));
        }
        Ok(None)
    }

    /// Tries each model in each way, until one gives a proof.
    fn decide(
        &mut self,
        instance: &Instance,
        question: Question,
        models: &[Model],
    ) -> Result<Answer> {
        let mut outcome = Answer::Sat(Vec::new());
        let mut models = models.to_vec();
        if self.used.contains(&Model::Reals) {
            models.sort_by_key(|&model| model != Model::Reals);
        }
        let described =
            [Detail::Lean, Detail::Thorough].map(|detail| (detail, Products::Described));
        // z3's own nonlinear arithmetic is the last resort.
        for ways in [&described[..], &[(Detail::Lean, Products::Real)]] {
            for (&model, &(detail, products)) in
                models.iter().flat_map(|m| ways.iter().map(move |way| (m, way)))
            {
                let answer = match query(instance, question, model, detail) {
                    Some(query) if query.is_linear => self.answer(&query, Products::Described)?,
                    Some(query) => self.answer(&query, products)?,
                    None => Answer::Unsat,
                };
                match answer {
                    Answer::Unsat => {
                        let graph = &instance.applied.graph;
                        self.ignores_rounding |= model == Model::Reals
                            && graph.values().any(|value| graph.ty(value).dtype.is_inexact());
                        self.used.insert(model);
                        return Ok(answer);
                    }
                    Answer::Unknown => outcome = answer,
                    Answer::Sat(_) => {}
                }
            }
        }
        Ok(outcome)
    }

    fn answer(&mut self, query: &Query, products: Products) -> Result<Answer> {
        let key = (query.text.clone(), products);
        if let Some(answer) = self.answers.get(&key) {
            return Ok(answer.clone());
        }
        let answer = self.solver.check(&query.text, products, &[])?;
        self.answers.insert(key, answer.clone());
        Ok(answer)
    }
}

/// Whether some scatter has an index that is gathered from the result of another.
fn scatters_to_scattered_slots(graph: &Graph) -> bool {
    let is_scatter = |value: &Value| matches!(graph[*value].op, Op::Scatter { .. });
    let is_slot = |&index: &Value| {
        matches!(graph[index].op, Op::Gather { .. }) && is_scatter(&graph[index].operands[0])
    };
    graph.values().filter(is_scatter).any(|value| graph[value].operands[2..].iter().any(is_slot))
}
