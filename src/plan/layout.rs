//! Keeps negative strides away from the calls that cannot read them.

use super::fusion::Fusion;
use super::{Call, Plan, Step, StepId};
use crate::target::Hazard;

impl Step {
    /// Whether the result may have a negative stride that its operands do not have.
    fn may_reverse(&self) -> bool {
        let long = |axis: usize| !self.ty.shape[axis].at_most(1).proved();
        match &self.call {
            Call::Input(_) | Call::Opaque { .. } => (0..self.ty.rank()).any(long),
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

/// Puts `mx.contiguous` after each argument, opaque result and reversing slice whose strides could
/// reach such a call. There it is needed once, and costs no copy if an argument is an ordinary array.
pub(super) fn make_forward(plan: &mut Plan) {
    let present = |names: &[&'static str]| {
        names
            .iter()
            .map(|name| Hazard::named(name))
            .find(|hazard| plan.target.is_affected_by(hazard))
    };
    let in_kernel = present(&["fused_flip"]);
    let in_reduction = present(&["column_sum_flipped", "row_sum_flipped"]);
    let in_opaque = present(&["fused_flip", "sort_flipped_rows"]).or(in_reduction);
    if in_opaque.is_none() {
        return;
    }
    let (steps, fusion) = (&plan.steps, Fusion::of(plan));
    let mut feared: Vec<Option<&'static Hazard>> = vec![None; steps.len()];
    let mut reads = Vec::new();
    for (id, step) in steps.iter().enumerate().rev() {
        let own = match step.call {
            _ if step.on_cpu => None,
            Call::SliceUpdate { .. } | Call::Scatter(_) => in_kernel,
            Call::Reduce { .. } if step.ty.rank() > 1 => in_reduction,
            Call::Opaque { .. } => in_opaque,
            _ => in_kernel.filter(|_| step.is_elementwise() && fusion.may_fuse(id)),
        };
        for (position, &operand) in step.operands.iter().enumerate() {
            let inherited = || feared[id].filter(|_| step.may_share(operand, steps));
            match own.or_else(inherited) {
                Some(hazard) if steps[operand].may_reverse() => reads.push((id, position, hazard)),
                Some(hazard) => feared[operand] = Some(hazard),
                None => {}
            }
        }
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
