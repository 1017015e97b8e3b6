//! A second opinion on a plan, which shares no reasoning with the code that made it.
//!
//! Lowering argues about all sizes at once. The audit instead replays what MLX would do with the
//! calls, its fusion included, at a few sizes: 0, 1, 2, ordinary ones and a long one.

mod calls;
mod kernels;
mod literal;
mod trace;

use std::{collections::BTreeSet, fmt};

use crate::back::plan::{Plan, StepId};
use crate::ir::{Dim, Sizes};
use crate::mlx::{Device, Hazard, Target};
pub(crate) use literal::literal_kernels;
use trace::Trace;

/// A length at which a float32 sum needs stages.
const LONG: i64 = 840;

/// A hazard that a plan would meet on its target.
#[derive(Clone, Debug)]
pub(crate) struct Finding {
    pub hazard: Hazard,
    pub step: StepId,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "step {} meets {}: {}",
            self.step,
            self.hazard.name(),
            self.hazard.description().summary
        )
    }
}

struct Auditor<'a> {
    plan: &'a Plan,
    target: &'a Target,
    findings: BTreeSet<(StepId, Hazard)>,
}

impl Auditor<'_> {
    /// Notes that the step meets the hazard, if the step runs anywhere that has it.
    fn meets(&mut self, step: StepId, hazard: Hazard) {
        let is_affected = match self.plan.steps[step].on_cpu {
            true => {
                hazard.is_on_device(Device::Cpu)
                    && self.target.clone().device(Device::Cpu).has(hazard)
            }
            false => self.target.has(hazard),
        };
        if is_affected {
            self.findings.insert((step, hazard));
        }
    }
}

/// The hazards that the plan would meet on the target, in the order of its steps.
pub(crate) fn audit(plan: &Plan, target: &Target) -> Vec<Finding> {
    let mut auditor = Auditor { plan, target, findings: BTreeSet::new() };
    auditor.check_calls();
    for sizes in samples(plan) {
        if let Some(trace) = Trace::record(plan, &sizes, Some(&mut auditor)) {
            auditor.check_kernels(&trace);
        }
    }
    auditor.findings.into_iter().map(|(step, hazard)| Finding { hazard, step }).collect()
}

/// Sizes that the plan accepts: the edge cases, and ordinary ones with `int` inputs of each kind.
fn samples(plan: &Plan) -> Vec<Sizes> {
    let lengths = plan.inputs.iter().flat_map(|input| &input.ty).flat_map(|ty| ty.shape.iter());
    let sample = |length: &dyn Fn(i64) -> i64, integer: i64| {
        let lengths = lengths.clone().filter_map(Dim::name).zip(0..);
        let mut sizes: Sizes = lengths.map(|(name, k)| (name.clone(), length(k))).collect();
        let integers = plan.inputs.iter().filter(|input| input.ty.is_none());
        sizes.extend(integers.map(|input| (input.name.clone(), integer)));
        plan.requirements.iter().all(|r| r.cond.holds_for(&sizes)).then_some(sizes)
    };
    let mut samples: Vec<Sizes> = [0, 1, 2].into_iter().filter_map(|n| sample(&|_| n, n)).collect();
    for integer in [1, -1, 1 << 20] {
        let equal = || [3, 4, 12, 64, 840].into_iter().find_map(|n| sample(&|_| n, integer));
        samples.extend(sample(&|k| 5 + k, integer).or_else(equal));
    }
    samples.extend(sample(&|_| LONG, 1));
    samples.dedup();
    samples
}
