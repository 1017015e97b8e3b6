//! Divides the fused kernels that would need more buffers than Metal has.
//!
//! This comes last, because a hidden constant is a buffer.

use rustc_hash::FxHashMap;

use crate::mlx::Hazard;
use crate::mlx::limits::MAX_KERNEL_ARRAYS;
use crate::schedule::{Call, Calls, StepId, crowded_kernels};

/// Kernels are counted at typical sizes. At others a broadcast may come or go, and move their edge.
const MARGIN: usize = 2;

pub(super) fn divide_kernels(calls: &mut Calls) {
    let hazard = Hazard::KernelBuffers;
    if !calls.target.has(hazard) || calls.steps.len() <= MAX_KERNEL_ARRAYS - MARGIN {
        return;
    }
    // A divided kernel has room for ops that it could not take before, so it is counted again.
    loop {
        let mut crowded = crowded_kernels(calls, MAX_KERNEL_ARRAYS - MARGIN);
        crowded.retain(|members| !calls.steps[members[0]].on_cpu);
        let middles: Vec<StepId> = crowded.iter().filter_map(|each| middle(calls, each)).collect();
        if middles.is_empty() {
            return;
        }
        let count = calls.steps.len();
        let mut walls = vec![None; count];
        for id in middles {
            let call = Call::Contiguous { allow_col_major: calls.steps[id].ty.rank() > 1 };
            walls[id] = Some(calls.wrap(id, call, hazard));
        }
        for operand in calls.steps[..count].iter_mut().flat_map(|step| &mut step.operands) {
            *operand = walls[*operand].unwrap_or(*operand);
        }
        calls.tidy();
    }
}

/// The member below which about half of the kernel lies.
fn middle(calls: &Calls, members: &[StepId]) -> Option<StepId> {
    let mut sizes: FxHashMap<StepId, usize> = FxHashMap::default();
    let mut is_counted = vec![false; members.len()];
    let mut names_dtype = vec![false; members.len()];
    for &id in members {
        let (step, mut size) = (&calls.steps[id], 1);
        for operand in &step.operands {
            let Ok(position) = members.binary_search(operand) else { continue };
            names_dtype[position] |= step.converts();
            if !std::mem::replace(&mut is_counted[position], true) {
                size += sizes[operand];
            }
        }
        sizes.insert(id, size);
    }
    // The op below a cast or a comparison may be what puts its dtype into the kernel's name.
    let badness = |&position: &usize| {
        (names_dtype[position], (2 * sizes[&members[position]]).abs_diff(members.len()))
    };
    (0..members.len() - 1).min_by_key(badness).map(|position| members[position])
}
