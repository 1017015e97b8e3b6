//! Keeps MLX from making many large temporaries at once.
//!
//! MLX runs a graph level by level, counted from its end. So it would unfold the windows for all
//! the weight gradients of a network first, and only then multiply them.

use crate::kernel::byte_count;
use crate::schedule::{Call, Calls, Class, Kernels, Step, StepId};

/// A temporary counts as large from this size, if it is also twice that of what it is made from.
const LEAST_BYTES: i64 = 1 << 20;

/// Makes each kernel that expands its operands for one product wait for the product before it.
pub(super) fn one_temporary_at_a_time(calls: &mut Calls, kernels: &Kernels) {
    let (steps, users) = (&calls.steps, only_users(calls));
    let mut kernel_of = vec![None; steps.len()];
    for (id, user) in users.into_iter().enumerate() {
        let product = user.filter(|&user| steps[user].call == Call::Matmul && !steps[user].on_cpu);
        if let Some(product) = product.filter(|_| expands(&steps[id], steps, kernels)) {
            kernel_of[product] = Some(id);
        }
    }
    // Only the products that no other one needs can take any order.
    let (mut pairs, mut is_needed) = (Vec::new(), vec![false; steps.len()]);
    for (id, step) in steps.iter().enumerate().rev() {
        pairs.extend(kernel_of[id].filter(|_| !is_needed[id]).map(|kernel| (kernel, id)));
        if is_needed[id] || kernel_of[id].is_some() {
            step.operands.iter().for_each(|&operand| is_needed[operand] = true);
        }
    }
    // The largest come last, when a backward pass has freed most of its arrays.
    pairs.sort_by_key(|&(kernel, _)| byte_count(&steps[kernel].ty));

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
    let read: i64 = step.operands.iter().map(|&x| byte_count(&steps[x].ty)).sum();
    kernels.all[kernel].results.len() == 1
        && read > 0
        && byte_count(&step.ty) >= LEAST_BYTES.max(2 * read)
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
