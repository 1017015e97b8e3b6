//! A program as a list of MLX calls, with the target's hazards worked around.

mod broadcasts;
mod constants;
mod edit;
mod empty;
mod fusion;
mod kernel_names;
mod layout;
mod lower;
mod step;
#[cfg(test)]
mod tests;

pub(crate) use lower::literal_calls;
pub(crate) use step::{Bounds, Bypass, Call, Combine, Instead, Step, StepId};

use crate::error::Result;
use crate::ir::{Input, Program, Requirement, Value};
use crate::mlx::{Hazard, Target};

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
}

/// A `bool` of rank 0 that is false when an index array is out of range.
#[derive(Clone, Debug)]
pub(crate) struct Check {
    pub holds: StepId,
    pub message: String,
}

/// A hazard that the plan takes steps to avoid.
#[derive(Clone, Debug)]
pub(crate) struct Workaround {
    pub hazard: Hazard,
    /// The step that avoids it, or the last of them.
    pub step: StepId,
    /// The program's value that would have met it.
    pub value: Value,
}

/// The calls that give the program's results on every release and device of the target.
///
/// Fails on an op that the target cannot run; see [`Target::can_run`].
pub(crate) fn lower(program: &Program, target: &Target) -> Result<Plan> {
    let mut plan = lower::calls(program, target)?;
    plan.tidy();
    empty::skip_kernels(&mut plan);
    plan.move_float64_to_cpu();
    broadcasts::compute_before_broadcast(&mut plan);
    layout::make_forward(&mut plan);
    kernel_names::name_dtypes(&mut plan);
    constants::protect(&mut plan);
    Ok(plan)
}
