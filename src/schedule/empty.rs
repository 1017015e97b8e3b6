//! Keeps CUDA from launching a kernel whose result has no elements.
//!
//! MLX is lazy, so only the last call of a run of empty results needs a guard.

use super::lower::is_empty;
use super::{Bypass, Call, Calls, Class, Instead, Step, Workaround};
use crate::mlx::Hazard;

pub(super) fn skip_kernels(calls: &mut Calls) {
    let hazard = Hazard::EmptyKernel;
    if !calls.target.has(hazard) {
        return;
    }
    // Whether something may evaluate the step although it is empty.
    let mut is_exposed = vec![false; calls.steps.len()];
    calls.roots.iter().for_each(|&root| is_exposed[root] = true);
    for id in (0..calls.steps.len()).rev() {
        let step = &calls.steps[id];
        // A broadcast joins the kernel that makes its operand, if there is one.
        if step.call == Call::Broadcast && calls.steps[step.operands[0]].operands.is_empty() {
            continue;
        }
        for (position, &operand) in step.operands.iter().enumerate() {
            is_exposed[operand] |= match step.call.class() {
                Class::View => is_exposed[id],
                // These are left out when they write nothing.
                Class::Update => position == 0,
                Class::Data
                | Class::Elementwise
                | Class::Broadcast
                | Class::Copy
                | Class::Gather
                | Class::Library
                | Class::Generated
                | Class::Opaque => {
                    !(step.can_be_zeros() && step.is_empty_with(&calls.steps[operand]))
                }
            };
        }
        let empty = is_empty(&step.ty.shape);
        if is_exposed[id] && step.can_be_zeros() && !empty.refuted() {
            calls.workarounds.push(Workaround { hazard, step: id, value: step.value });
            let bypass = &mut calls.steps[id].bypass;
            let when = match bypass.take() {
                Some(earlier) if earlier.when != empty => earlier.when | empty,
                _ => empty,
            };
            *bypass = Some(Bypass { when, result: Instead::Zeros });
        }
    }
}

impl Step {
    /// Whether the step may run a kernel, and `mx.zeros` can stand in when the result is empty.
    fn can_be_zeros(&self) -> bool {
        let runs_kernel = match self.call.class() {
            Class::Elementwise | Class::Broadcast | Class::Copy | Class::Gather => true,
            Class::Library => !self.operands.is_empty() && self.call != Call::Full,
            Class::Data | Class::View | Class::Update | Class::Opaque => false,
            // Its results are never empty.
            Class::Generated => false,
        };
        runs_kernel && self.bypass.as_ref().is_none_or(|bypass| bypass.result == Instead::Zeros)
    }

    /// Whether the result is empty whenever the operand is.
    fn is_empty_with(&self, operand: &Step) -> bool {
        let mut lengths = operand.ty.shape.iter();
        self.is_elementwise()
            || lengths.all(|length| self.ty.shape.contains(length) || length.at_least(1).proved())
    }
}
