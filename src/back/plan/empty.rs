//! Keeps CUDA from launching a kernel whose result has no elements.
//!
//! MLX is lazy, so only the last call of a run of empty results needs a guard.

use super::lower::is_empty;
use super::{Bypass, Call, Instead, Plan, Step, Workaround};
use crate::mlx::Hazard;

pub(super) fn skip_kernels(plan: &mut Plan) {
    let hazard = Hazard::EmptyKernel;
    if !plan.target.has(hazard) {
        return;
    }
    // Whether something may evaluate the step although it is empty.
    let mut is_exposed = vec![false; plan.steps.len()];
    plan.roots().for_each(|root| is_exposed[root] = true);
    for id in (0..plan.steps.len()).rev() {
        let step = &plan.steps[id];
        // A broadcast joins the kernel that makes its operand, if there is one.
        if step.call == Call::Broadcast && plan.steps[step.operands[0]].operands.is_empty() {
            continue;
        }
        for (position, &operand) in step.operands.iter().enumerate() {
            is_exposed[operand] |= match step.call {
                _ if step.is_view() => is_exposed[id],
                // These are left out when they write nothing.
                Call::SliceUpdate { .. } | Call::Scatter(_) => position == 0,
                _ => !(step.can_be_zeros() && step.is_empty_with(&plan.steps[operand])),
            };
        }
        let empty = is_empty(&step.ty.shape);
        if is_exposed[id] && step.can_be_zeros() && !empty.refuted() {
            plan.workarounds.push(Workaround { hazard, step: id, value: step.value });
            let bypass = &mut plan.steps[id].bypass;
            let when = match bypass.take() {
                Some(earlier) if earlier.when != empty => earlier.when | empty,
                _ => empty,
            };
            *bypass = Some(Bypass { when, result: Instead::Zeros });
        }
    }
}

impl Step {
    fn is_view(&self) -> bool {
        use Call::*;
        matches!(
            self.call,
            Reshape | Squeeze(_) | ExpandDims(_) | Transpose(_) | Slice(_) | Strided { .. }
        )
    }

    /// Whether the step may run a kernel, and `mx.zeros` can stand in when the result is empty.
    fn can_be_zeros(&self) -> bool {
        let is_update = matches!(self.call, Call::SliceUpdate { .. } | Call::Scatter(_));
        let is_exempt = matches!(self.call, Call::Full | Call::Opaque { .. });
        !(self.operands.is_empty() || self.is_view() || is_update || is_exempt)
            && self.bypass.as_ref().is_none_or(|bypass| bypass.result == Instead::Zeros)
    }

    /// Whether the result is empty whenever the operand is.
    fn is_empty_with(&self, operand: &Step) -> bool {
        let mut lengths = operand.ty.shape.iter();
        self.is_elementwise()
            || lengths.all(|length| self.ty.shape.contains(length) || length.at_least(1).proved())
    }
}
