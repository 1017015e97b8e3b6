//! A program as a list of MLX calls, with the target's hazards worked around.

mod step;

pub(crate) use step::{Bounds, Bypass, Call, Combine, Instead, Step, StepId};

use crate::ir::{Input, Requirement, Value};
use crate::target::{Hazard, Target};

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
    pub hazard: &'static Hazard,
    /// The step that avoids it, or the last of them.
    pub step: StepId,
    /// The program's value that would have met it.
    pub value: Value,
}
