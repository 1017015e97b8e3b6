//! A list of MLX calls, and edits of it. A pass appends steps and repoints operands, then tidies.

use rustc_hash::FxHashSet;
use smallvec::smallvec;

use super::{Call, Step, StepId};
use crate::ir::{DType, Value};
use crate::mlx::{Hazard, Target};

/// The calls that compute some values of a graph.
#[derive(Clone, Debug)]
pub(crate) struct Calls {
    pub target: Target,
    /// Once tidied, operands come before their users, and every step is needed.
    pub steps: Vec<Step>,
    pub roots: Vec<StepId>,
    pub workarounds: Vec<Workaround>,
    /// The values that the calls compute, operands first.
    pub(super) order: Vec<Value>,
    /// For each value of the graph, a step that broadcasts to it, if one is left.
    pub(super) step_of: Vec<Option<StepId>>,
}

/// A hazard that the calls take steps to avoid.
#[derive(Clone, Debug)]
pub(crate) struct Workaround {
    pub hazard: Hazard,
    /// The step that avoids it, or the last of them.
    pub step: StepId,
    /// The program's value that would have met it.
    pub value: Value,
}

impl Calls {
    /// Appends a step that calls `call` on `source` alone, keeps its type and avoids the hazard.
    pub fn wrap(&mut self, source: StepId, call: Call, hazard: Hazard) -> StepId {
        let step = self.append(source, call);
        self.workarounds.push(Workaround { hazard, step, value: self.steps[step].value });
        step
    }

    /// Appends a step that calls `call` on `source` alone, and keeps its type.
    pub fn append(&mut self, source: StepId, call: Call) -> StepId {
        let operands = smallvec![source; if matches!(call, Call::Binary(_)) { 2 } else { 1 }];
        let (step, Step { ty, value, origin, .. }) = (self.steps.len(), self.steps[source].clone());
        let on_cpu = ty.dtype == DType::Float64 && self.target.has(Hazard::Float64OnGpu);
        self.steps.push(Step { on_cpu, ..Step::new(call, operands, ty, value, origin) });
        step
    }

    pub(super) fn move_float64_to_cpu(&mut self) {
        let hazard = Hazard::Float64OnGpu;
        if !self.target.has(hazard) {
            return;
        }
        for id in 0..self.steps.len() {
            let step = &self.steps[id];
            let is_op = !step.operands.is_empty() || matches!(step.call, Call::Opaque { .. });
            let is_double = |&id: &StepId| self.steps[id].ty.dtype == DType::Float64;
            let mut makes_double = is_double(&id);
            if let Call::Opaque { call, .. } = &step.call {
                makes_double |= call.results.iter().any(|ty| ty.dtype == DType::Float64);
            }
            if is_op && (makes_double || step.operands.iter().any(is_double)) {
                self.workarounds.push(Workaround { hazard, step: id, value: step.value });
                self.steps[id].on_cpu = true;
            }
        }
    }

    /// Drops the steps that nothing needs, and moves appended ones before their first user.
    pub fn tidy(&mut self) {
        let mut needed = vec![false; self.steps.len()];
        let mut pending: Vec<StepId> = self.roots.clone();
        while let Some(id) = pending.pop() {
            if !std::mem::replace(&mut needed[id], true) {
                pending.extend(&self.steps[id].operands);
            }
        }

        let mut old: Vec<Option<Step>> = self.steps.drain(..).map(Some).collect();
        let mut new: Vec<Option<StepId>> = vec![None; old.len()];
        let mut pending: Vec<StepId> = (0..old.len()).rev().filter(|&id| needed[id]).collect();
        while let Some(id) = pending.pop() {
            let Some(mut step) = old[id].take() else { continue };
            match step.operands.iter().map(|&operand| new[operand]).collect() {
                Some(operands) => {
                    step.operands = operands;
                    new[id] = Some(self.steps.len());
                    self.steps.push(step);
                }
                None => {
                    pending.push(id);
                    pending.extend(step.operands.iter().rev());
                    old[id] = Some(step);
                }
            }
        }

        for step in &mut self.step_of {
            *step = step.and_then(|step| new[step]);
        }
        for root in &mut self.roots {
            *root = new[*root].expect("a root is needed");
        }
        let mut seen = FxHashSet::default();
        self.workarounds.retain_mut(|workaround| {
            new[workaround.step].is_some_and(|step| {
                workaround.step = step;
                seen.insert((workaround.hazard, step))
            })
        });
        self.workarounds.sort_by_key(|workaround| workaround.step);
    }
}
