//! Keeps negative strides away from the calls that cannot read them.

use super::{Call, Calls, Class, FusionBounds, Step, StepId};
use crate::ir::{Dim, Graph, Op};
use crate::mlx::{Hazard, Misread, Target};

/// Puts `mx.contiguous` after each argument, opaque result and reversing slice whose strides could
/// reach such a call. There it is needed once, and costs no copy if an argument is an ordinary array.
pub(super) fn make_forward(calls: &mut Calls, graph: &Graph, is_final: bool) {
    if !calls.target.misreads_flips() {
        return;
    }
    let steps = &calls.steps;
    let fusion = calls.target.misread_in_kernel().map(|_| FusionBounds::of(calls));
    // What a negative stride in each step's result would meet in the steps that share its memory.
    let mut ahead: Vec<Option<Misread>> = vec![None; steps.len()];
    let mut reads = Vec::new();
    for (id, step) in steps.iter().enumerate().rev() {
        let may_fuse = || fusion.as_ref().is_some_and(|fusion| fusion.may_fuse(id));
        let own = misread(step, steps, may_fuse, graph, &calls.target);
        for (position, &operand) in step.operands.iter().enumerate() {
            let inherited = ahead[id].filter(|_| may_share(step, operand, steps));
            match stricter(own, inherited) {
                Some(misread) if may_reverse(&steps[operand], misread) => {
                    reads.push((id, position, misread.hazard));
                }
                misread => ahead[operand] = stricter(misread, ahead[operand]),
            }
        }
    }
    if reads.is_empty() {
        return;
    }
    let mut copies: Vec<Option<StepId>> = vec![None; steps.len()];
    for (user, position, hazard) in reads.into_iter().rev() {
        let source = calls.steps[user].operands[position];
        let call = guard(&calls.steps[source], &calls.target, is_final);
        let copy = *copies[source].get_or_insert_with(|| calls.wrap(source, call, hazard));
        calls.steps[user].operands[position] = copy;
    }
    calls.tidy();
}

/// A call that gives the step's result with no negative stride.
fn guard(step: &Step, target: &Target, is_final: bool) -> Call {
    // `mx.contiguous` also copies a row-major part of a larger array, such as a batch of a data
    // set, and `mx.as_strided` does not. But it has no vmap, and its vjp is a scatter.
    let is_batch = matches!(step.call, Call::Input(_)) && step.ty.rank() > 2;
    if is_batch && is_final && !target.has(Hazard::StridedOfView) {
        let shape = &step.ty.shape;
        let stride = |axis: usize| shape[axis + 1..].iter().fold(Dim::from(1), |all, n| all * n);
        return Call::Strided { strides: (0..shape.len()).map(stride).collect(), offset: 0.into() };
    }
    Call::Contiguous { allow_col_major: step.ty.rank() > 1 }
}

/// What the step would meet on a reversed operand.
fn misread(
    step: &Step,
    steps: &[Step],
    may_fuse: impl Fn() -> bool,
    graph: &Graph,
    target: &Target,
) -> Option<Misread> {
    if step.on_cpu {
        return None;
    }
    // The stages of a long sum have more axes than its op.
    let own = || step.operands.iter().map(|&operand| &steps[operand].ty).collect::<Vec<_>>();
    if let Call::Reduce { kind, axes } = step.call {
        return target.misread(&Op::Reduce { kind, axes }, &own());
    } else if step.call == Call::Matmul {
        return target.misread(&Op::Matmul, &own());
    }
    match step.call.class() {
        Class::Data | Class::Broadcast | Class::View | Class::Copy | Class::Gather => None,
        Class::Generated => None,
        Class::Elementwise => target.misread_in_kernel().filter(|_| may_fuse()),
        Class::Update | Class::Library | Class::Opaque => {
            target.misread(&graph[step.value].op, &graph.operand_types(step.value))
        }
    }
}

fn stricter(first: Option<Misread>, second: Option<Misread>) -> Option<Misread> {
    first.filter(|first| first.distrusts_unknown).or(second).or(first)
}

/// Whether the result may have a negative stride that its operands do not have.
fn may_reverse(step: &Step, misread: Misread) -> bool {
    let long = |axis: usize| !step.ty.shape[axis].at_most(1).proved();
    if let Call::Slice(slices) = &step.call {
        return (0..slices.len()).any(|axis| long(axis) && !slices[axis].step.at_least(1).proved());
    }
    let is_unknown = matches!(step.call, Call::Input(_) | Call::Opaque { .. });
    is_unknown && misread.distrusts_unknown && (0..step.ty.rank()).any(long)
}

/// Whether the result may be a view of this operand.
fn may_share(step: &Step, operand: StepId, steps: &[Step]) -> bool {
    // An update of no elements is its base.
    let is_base = matches!(step.call, Call::SliceUpdate { .. }) && operand == step.operands[0];
    matches!(step.call.class(), Class::Broadcast | Class::View)
        || is_base
        || step.may_be(operand, steps)
}
