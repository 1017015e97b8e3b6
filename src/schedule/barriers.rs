//! Keeps work on a small array out of the kernel that broadcasts it. `mx.compile` fuses through a
//! broadcast, so `x * cos(angle)` would take a cosine for every element of `x`.

use super::{Call, Calls, Step, StepId};
use crate::ir::Type;
use crate::mlx::Layout;
use crate::mlx::cost::{Price, Rates};

/// The work saved must be this many times that of the further kernel.
const MARGIN: f64 = 2.0;

pub(super) fn compute_before_broadcast(calls: &mut Calls) {
    let rates = Rates::blended(&calls.target);
    let mut users = vec![0u32; calls.steps.len()];
    calls.steps.iter().flat_map(|step| &step.operands).for_each(|&operand| users[operand] += 1);
    // Seconds for one element of each step, with the steps that would be fused into it.
    let mut efforts: Vec<f64> = Vec::with_capacity(users.len());
    for id in 0..users.len() {
        let step = &calls.steps[id];
        if !step.is_elementwise() && step.call != Call::Broadcast {
            efforts.push(0.0);
            continue;
        }
        let mut effort = own_effort(step, &rates);
        for position in 0..step.operands.len() {
            let operand = calls.steps[id].operands[position];
            if users[operand] > 1 || efforts[operand] == 0.0 {
                continue;
            }
            let small = Layout::dense(&calls.steps[operand].ty);
            let repeats = Layout::dense(&calls.steps[id].ty).elements() - small.elements();
            if efforts[operand] * repeats > MARGIN * rates.seconds(&small.copy()) {
                calls.steps[id].operands[position] = barrier(calls, operand);
            } else {
                effort += efforts[operand];
            }
        }
        efforts.push(effort);
    }
    if calls.steps.len() > users.len() {
        calls.tidy();
    }
}

/// Only functions such as `exp` count: a kernel that waits for memory does arithmetic for free.
fn own_effort(step: &Step, rates: &Rates) -> f64 {
    let Some(op) = step.call.arithmetic() else { return 0.0 };
    rates.seconds(&Price::of(&op, &Type::new(step.ty.dtype, [0; 0]), &[]).work.functions())
}

/// `mx.contiguous` ends a fused kernel, and does not copy an array that a kernel has just made.
fn barrier(calls: &mut Calls, source: StepId) -> StepId {
    let call = Call::Contiguous { allow_col_major: calls.steps[source].ty.rank() > 1 };
    calls.append(source, call)
}
