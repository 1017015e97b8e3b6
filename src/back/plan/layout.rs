//! Keeps negative strides away from the calls that cannot read them.

use super::fusion::Fusion;
use super::{Call, Plan, Step, StepId};
use crate::mlx::{Hazard, Reader, Target};

impl Step {
    /// Whether the result may have a negative stride that its operands do not have.
    fn may_reverse(&self, if_unknown: bool) -> bool {
        let long = |axis: usize| !self.ty.shape[axis].at_most(1).proved();
        match &self.call {
            Call::Input(_) | Call::Opaque { .. } => if_unknown && (0..self.ty.rank()).any(long),
            Call::Slice(slices) => {
                (0..slices.len()).any(|axis| long(axis) && !slices[axis].step.at_least(1).proved())
            }
            _ => false,
        }
    }

    /// Whether the result may be a view of this operand.
    fn may_share(&self, operand: StepId, steps: &[Step]) -> bool {
        use Call::*;
        match self.call {
            Broadcast | Reshape | Squeeze(_) | ExpandDims(_) | Transpose(_) | Slice(_) => true,
            // An update of no elements is its base.
            SliceUpdate { .. } if operand == self.operands[0] => true,
            _ => self.may_be(operand, steps),
        }
    }
}

/// Why a value must not have a negative stride.
#[derive(Clone, Copy)]
struct Fear {
    hazard: Hazard,
    /// Whether it extends to the strides of arguments and opaque results, which are not known.
    of_unknown: bool,
}

/// What the step would meet on a reversed operand.
fn fear(step: &Step, steps: &[Step], is_fused: bool, target: &Target) -> Option<Fear> {
    let of_any =
        |reader| target.flip_hazard(reader).map(|hazard| Fear { hazard, of_unknown: true });
    match &step.call {
        _ if step.on_cpu => None,
        Call::SliceUpdate { .. } | Call::Scatter(_) => of_any(Reader::Kernel),
        Call::Reduce { .. } if step.ty.rank() > 1 => of_any(Reader::Reduction),
        Call::Matmul => {
            // MLX folds the batch into the rows when the right operand is one matrix.
            let right = &steps[step.operands[1]].ty.shape;
            let mut batch = right.iter().rev().skip(2);
            of_any(Reader::Batch).filter(|_| batch.any(|length| !length.at_most(1).proved()))
        }
        Call::Opaque { call, .. } => {
            of_any(Reader::Kernel).or(of_any(Reader::Sort)).or_else(|| {
                let has_batch = step.operands.iter().any(|&x| steps[x].ty.rank() > 2);
                let fear =
                    of_any(Reader::Reduction).or(of_any(Reader::Batch).filter(|_| has_batch));
                // The layouts that a host's functions hand each other, as in attention, must not be copied.
                fear.map(|fear| Fear { of_unknown: !call.is_of_host(), ..fear })
            })
        }
        _ => of_any(Reader::Kernel).filter(|_| step.is_elementwise() && is_fused),
    }
}

/// Puts `mx.contiguous` after each argument, opaque result and reversing slice whose strides could
/// reach such a call. There it is needed once, and costs no copy if an argument is an ordinary array.
pub(super) fn make_forward(plan: &mut Plan) {
    if Reader::ALL.iter().all(|&reader| plan.target.flip_hazard(reader).is_none()) {
        return;
    }
    let (steps, fusion) = (&plan.steps, Fusion::of(plan));
    let wider = |a: Option<Fear>, b: Option<Fear>| a.filter(|a| a.of_unknown).or(b).or(a);
    let mut feared: Vec<Option<Fear>> = vec![None; steps.len()];
    let mut reads = Vec::new();
    for (id, step) in steps.iter().enumerate().rev() {
        let own = fear(step, steps, fusion.may_fuse(id), &plan.target);
        for (position, &operand) in step.operands.iter().enumerate() {
            let inherited = feared[id].filter(|_| step.may_share(operand, steps));
            match wider(own, inherited) {
                Some(fear) if steps[operand].may_reverse(fear.of_unknown) => {
                    reads.push((id, position, fear.hazard));
                }
                fear => feared[operand] = wider(fear, feared[operand]),
            }
        }
    }
    if reads.is_empty() {
        return;
    }
    let mut copies: Vec<Option<StepId>> = vec![None; steps.len()];
    for (user, position, hazard) in reads.into_iter().rev() {
        let source = plan.steps[user].operands[position];
        let call = Call::Contiguous { allow_col_major: plan.steps[source].ty.rank() > 1 };
        let copy = *copies[source].get_or_insert_with(|| plan.wrap(source, call, hazard));
        plan.steps[user].operands[position] = copy;
    }
    plan.tidy();
}
