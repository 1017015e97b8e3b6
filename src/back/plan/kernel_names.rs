//! Makes the name of a fused kernel say which dtypes it reads.
//!
//! `mx.compile` finds kernels by name, on disk too. On MLX 0.31.1 the name has the dtype of each
//! op's result and of no input, so it leaves open what a cast or a comparison reads.

use rustc_hash::FxHashSet;

use crate::ir::{Binary, DType};
use crate::mlx::Hazard;
use crate::schedule::{Call, Calls, FusionBounds, StepId};

pub(super) fn name_dtypes(calls: &mut Calls) {
    let hazard = Hazard::SameKernelOtherDtype;
    if !calls.target.has(hazard) {
        return;
    }
    // `mx.compile` merges equal ops, and an op with users in two kernels is fused into neither.
    let own_ops = calls.steps.iter().filter_map(|step| match (&step.call, &step.operands[..]) {
        (Call::Binary(op), [a, b]) if a == b => Some((*op, *a)),
        _ => None,
    });
    let mut taken: FxHashSet<(Binary, StepId)> = own_ops.collect();
    let (mut tags, mut ends) = (Vec::new(), Vec::new());
    let fusion = FusionBounds::of(calls);
    for (id, step) in calls.steps.iter().enumerate() {
        // A kernel's root is either alone or fused with an op that makes its operand.
        if !step.converts() || fusion.is_root(id) || !fusion.may_fuse(id) {
            continue;
        }
        let room = fusion.has_room_below(id);
        let is_named = |operand: &StepId| {
            fusion.takes_in(id, *operand) && ends.binary_search(operand).is_err()
        };
        if room && step.operands.iter().any(is_named) {
            continue;
        }
        let (source, mut identities) =
            (step.operands[0], [Binary::Maximum, Binary::Minimum].into_iter());
        let comparable = calls.steps[source].ty.dtype != DType::Complex64;
        match identities.find(|&op| room && comparable && taken.insert((op, source))) {
            Some(op) => tags.push((id, op)),
            None => ends.push(id),
        }
    }

    for (id, op) in tags {
        let tag = calls.wrap(calls.steps[id].operands[0], Call::Binary(op), hazard);
        calls.steps[tag].on_cpu = calls.steps[id].on_cpu;
        calls.steps[tag].origin.name = None;
        calls.steps[id].operands[0] = tag;
    }
    let count = calls.steps.len();
    let mut walls = vec![None; count];
    for id in ends {
        walls[id] = Some(calls.wrap(id, Call::Contiguous { allow_col_major: true }, hazard));
    }
    for operand in calls.steps[..count].iter_mut().flat_map(|step| &mut step.operands) {
        *operand = walls[*operand].unwrap_or(*operand);
    }
    calls.tidy();
}
