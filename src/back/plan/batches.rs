//! Ends MLX's batches of CUDA launches early, so that their temporaries can be used again.
//!
//! MLX starts a batch only when it has 100 launches, and frees nothing until the batch is done.
//! Generated kernels are few, so one batch would hold the temporaries of a whole model.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use crate::kernel::byte_count;
use crate::mlx::Device;
use crate::schedule::{Call, Calls, Class, StepId};

/// A batch ends once it holds this much that nothing will read again. To write and read so much
/// takes a GPU several times as long as the host takes to start a batch.
const DEAD_BYTES: i64 = 128 << 20;

/// The batches end just before generated kernels. To end one reads an array, which would keep
/// MLX from updating it in place if a kernel did not read it anyway.
pub(super) fn end_early(calls: &mut Calls) {
    let is_generated = |call: &Call| call.class() == Class::Generated;
    if calls.target.only_device() != Some(Device::Cuda)
        || !calls.steps.iter().any(|step| is_generated(&step.call))
    {
        return;
    }
    let freed = bytes_freed(calls);
    // Each result of a kernel is a step, and they must keep equal operands.
    let mut ends: FxHashMap<_, Option<(usize, StepId)>> = FxHashMap::default();
    let mut dead = 0;
    for (id, freed) in freed.iter().enumerate() {
        if let Call::Generated { kernel, .. } = calls.steps[id].call {
            let operands = calls.steps[id].operands.clone();
            let end = match ends.entry((kernel, operands.clone())) {
                Entry::Occupied(known) => *known.get(),
                Entry::Vacant(new) => {
                    let largest = (0..operands.len())
                        .max_by_key(|&k| byte_count(&calls.steps[operands[k]].ty));
                    *new.insert(largest.filter(|_| dead >= DEAD_BYTES).map(|position| {
                        dead = 0;
                        (position, calls.append(operands[position], Call::EndBatch))
                    }))
                }
            };
            if let Some((position, end)) = end {
                calls.steps[id].operands[position] = end;
            }
        }
        dead += freed;
    }
    if calls.steps.len() > freed.len() {
        calls.tidy();
    }
}

/// For each step, the bytes of the temporaries that it is the last to read.
fn bytes_freed(calls: &Calls) -> Vec<i64> {
    let steps = &calls.steps;
    let shares = |id: StepId| {
        matches!(steps[id].call.class(), Class::View | Class::Broadcast | Class::Update)
    };
    let mut last: Vec<StepId> = (0..steps.len()).collect();
    calls.roots.iter().for_each(|&root| last[root] = steps.len());
    let mut freed = vec![0; steps.len()];
    for (id, step) in steps.iter().enumerate().rev() {
        for (position, &operand) in step.operands.iter().enumerate() {
            let end = if position == 0 && shares(id) { last[id] } else { id };
            last[operand] = last[operand].max(end);
        }
        if last[id] < steps.len() && !shares(id) && step.call.class() != Class::Data {
            freed[last[id]] += byte_count(&step.ty);
        }
    }
    freed
}
