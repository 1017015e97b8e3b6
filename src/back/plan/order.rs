//! Keeps MLX from making many large temporaries at once.
//!
//! MLX runs a graph level by level, counted from its end. So it would unfold the windows for all
//! the weight gradients of a network first, and only then multiply them.

use crate::kernel::element_count;
use crate::schedule::{Call, Calls, Class, Kernels, Step, StepId};

/// A temporary counts as large from this size, if it is also twice that of what it is made from.
const LEAST_BYTES: i64 = 1 << 20;

/// Makes each kernel that expands its operands for one product wait for the product before it.
pub(super) fn one_temporary_at_a_time(calls: &mut Calls, kernels: &Kernels) {
    let (steps, users) = (&calls.steps, only_users(calls));
    let mut depths = vec![0; steps.len()];
    for (id, step) in steps.iter().enumerate() {
        depths[id] = step.operands.iter().map(|&x| depths[x] + 1).max().unwrap_or(0);
    }
    let pair = |id: StepId| {
        let product = users[id].filter(|&user| steps[user].call == Call::Matmul)?;
        (expands(&steps[id], steps, kernels) && !steps[product].on_cpu).then_some((id, product))
    };
    // No product needs a later one, so the new edges close no cycle.
    let mut pairs: Vec<(StepId, StepId)> = (0..steps.len()).filter_map(pair).collect();
    pairs.sort_by_key(|&(_, product)| (depths[product], product));
    pairs.dedup_by_key(|&mut (_, product)| product);

    for (&(_, earlier), &(kernel, _)) in pairs.iter().zip(pairs.iter().skip(1)) {
        let delayed = calls.append(calls.steps[kernel].operands[0], Call::Depends);
        calls.steps[delayed].operands.push(earlier);
        calls.steps[kernel].operands[0] = delayed;
    }
    if pairs.len() > 1 {
        calls.tidy();
    }
}

fn expands(step: &Step, steps: &[Step], kernels: &Kernels) -> bool {
    let Call::Generated { kernel, .. } = step.call else { return false };
    let bytes = |step: &Step| element_count(&step.ty) * step.ty.dtype.bytes() as i64;
    let read: i64 = step.operands.iter().map(|&x| bytes(&steps[x])).sum();
    kernels.all[kernel].results.len() == 1 && read > 0 && bytes(step) >= LEAST_BYTES.max(2 * read)
}

/// For each step, the call that reads it or a view of it, if nothing else needs it.
fn only_users(calls: &Calls) -> Vec<Option<StepId>> {
    let steps = &calls.steps;
    let (mut users, mut counts) = (vec![None; steps.len()], vec![0; steps.len()]);
    calls.roots.iter().for_each(|&root| counts[root] += 2);
    for (id, step) in steps.iter().enumerate().rev() {
        users[id] = users[id].filter(|_| counts[id] == 1);
        let user = if step.call.class() == Class::View { users[id] } else { Some(id) };
        for &operand in &step.operands {
            users[operand] = user;
            counts[operand] += 1;
        }
    }
    users
}
