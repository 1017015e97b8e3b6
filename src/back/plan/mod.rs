//! A program as a list of MLX calls, with the target's hazards worked around.
//!
//! The calls are the schedule's. The plan adds the signature, protects the names and the
//! constants of fused kernels, divides those that Metal could not take, and keeps large
//! temporaries from piling up.

mod batches;
mod buffers;
mod constants;
mod kernel_names;
mod order;
#[cfg(test)]
mod tests;

use super::sources::sources;
use crate::ir::{Input, Program, Requirement};
use crate::kernel::Kernel;
use crate::mlx::Target;
pub(crate) use crate::schedule::{Bounds, Call, Combine, Instead, Step, StepId};
use crate::schedule::{Calls, Schedule, Workaround};

/// What a back end has to do: check the arguments, then make these calls under `mx.compile`.
#[derive(Clone, Debug)]
pub(crate) struct Plan {
    pub target: Target,
    pub inputs: Vec<Input>,
    /// Checked in order, before any step.
    pub requirements: Vec<Requirement>,
    /// Operands come before their users, and every step is needed.
    pub steps: Vec<Step>,
    pub outputs: Vec<StepId>,
    pub assertions: Vec<Check>,
    pub workarounds: Vec<Workaround>,
    /// The generated kernels that the steps call, each once.
    pub kernels: Vec<Kernel>,
    pub recipe: Option<Recipe>,
}

/// What it takes to optimize the program again when it is called: without the plan's kernels if
/// they cannot be built, or, if it has none because sizes are symbolic, with kernels for that call.
#[derive(Clone, Debug)]
pub(crate) struct Recipe {
    pub program: Program,
    pub exact: bool,
    pub assume_finite: bool,
    pub budget: usize,
    /// The text of the user's rules.
    pub rules: String,
}

/// A `bool` of rank 0 that is false when an index array is out of range.
#[derive(Clone, Debug)]
pub(crate) struct Check {
    pub holds: StepId,
    pub message: String,
}

impl Plan {
    /// The calls that give the program's results on every release and device of the schedule's
    /// target. The schedule must be that of the program's graph and roots.
    pub fn of(program: &Program, schedule: &Schedule) -> Plan {
        let mut calls = schedule.calls.clone();
        kernel_names::name_dtypes(&mut calls);
        constants::protect(&mut calls);
        buffers::divide_kernels(&mut calls);
        order::one_temporary_at_a_time(&mut calls, &schedule.kernels);
        batches::end_early(&mut calls);
        let launches = calls.steps.iter_mut().filter_map(|step| match &mut step.call {
            Call::Generated { kernel, .. } => Some(kernel),
            _ => None,
        });
        let sources = sources(&program.graph, &schedule.kernels, launches.collect());
        let kernels = sources.into_iter().map(|(kernel, _)| kernel).collect();
        Plan { kernels, ..Plan::unprotected(program, calls) }
    }

    /// The calls as they stand.
    pub fn unprotected(program: &Program, calls: Calls) -> Plan {
        let Calls { target, steps, roots: mut outputs, workarounds, .. } = calls;
        let checks = outputs.split_off(program.outputs.len()).into_iter().zip(&program.assertions);
        Plan {
            target,
            inputs: program.inputs.clone(),
            requirements: program.requirements.clone(),
            steps,
            outputs,
            assertions: checks
                .map(|(holds, check)| Check { holds, message: check.message.clone() })
                .collect(),
            workarounds,
            kernels: Vec::new(),
            recipe: None,
        }
    }

    /// The steps that a call must compute: the outputs, then the assertions.
    pub fn roots(&self) -> impl Iterator<Item = StepId> {
        self.outputs.iter().copied().chain(self.assertions.iter().map(|check| check.holds))
    }
}

/// The plan of a program as it is written.
#[cfg(test)]
pub(crate) fn lower(program: &Program, target: &Target) -> crate::error::Result<Plan> {
    Ok(Plan::of(program, &Schedule::of(&program.graph, &program.roots(), target, None)?))
}
