//! Makes signed arithmetic wrap where a fused kernel could tell that it does not.
//!
//! A kernel's compiler assumes that no signed op overflows. That changes nothing while the result
//! is only added, multiplied, chosen or stored. Elsewhere the op is computed in the unsigned dtype.

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::{Call, Calls, Class, FusionBounds, Step, StepId, Workaround};
use crate::ir::{Binary, DType, Scalar, Unary};
use crate::mlx::Hazard;
use crate::mlx::limits::wrapping_dtype;

pub(super) fn make_wrap(calls: &mut Calls) {
    let hazard = Hazard::SignedOverflow;
    if !calls.target.has(hazard) || !calls.steps.iter().any(may_overflow) {
        return;
    }
    let is_examined = examined(calls);
    let count = calls.steps.len();
    let mut unsigned: FxHashMap<StepId, StepId> = FxHashMap::default();
    for id in (0..count).filter(|&id| is_examined[id]) {
        let step = calls.steps[id].clone();
        let Some(dtype) = wrapping_dtype(step.ty.dtype).filter(|_| may_overflow(&step)) else {
            continue;
        };
        let cast = |&x: &StepId| *unsigned.entry(x).or_insert_with(|| converted(calls, x, dtype));
        let operands = step.operands.iter().map(cast).collect();
        let avoiding = calls.steps.len();
        if step.call == Call::Unary(Unary::Abs) {
            let negative = like(calls, id, Call::Unary(Unary::Negative), operands, dtype);
            let negative = like(calls, id, Call::AsType, smallvec![negative], step.ty.dtype);
            calls.steps[id].call = Call::Binary(Binary::Maximum);
            calls.steps[id].operands.push(negative);
        } else {
            let wrapped = like(calls, id, step.call, operands, dtype);
            unsigned.insert(id, wrapped);
            calls.steps[id].call = Call::AsType;
            calls.steps[id].operands = smallvec![wrapped];
        }
        calls.workarounds.push(Workaround { hazard, step: avoiding, value: step.value });
    }
    if calls.steps.len() > count {
        merge_equal(calls);
    }
}

/// `mx.compile` merges a new step with an equal one of the program's, which decides what it fuses.
fn merge_equal(calls: &mut Calls) {
    calls.tidy();
    let mut known = FxHashMap::default();
    let mut first: Vec<StepId> = Vec::with_capacity(calls.steps.len());
    for (id, step) in calls.steps.iter_mut().enumerate() {
        step.operands.iter_mut().for_each(|operand| *operand = first[*operand]);
        let key = (step.call.clone(), step.operands.clone(), step.ty.clone(), step.bypass.clone());
        first.push(*known.entry(key).or_insert(id));
    }
    for step in calls.roots.iter_mut().chain(calls.step_of.iter_mut().flatten()) {
        *step = first[*step];
    }
    calls.tidy();
}

/// Whether the op's low bits depend on its operands' low bits alone, and it carries between them.
fn is_modular(call: &Call) -> bool {
    use {Binary::*, Unary::*};
    matches!(call, Call::Binary(Add | Subtract | Multiply) | Call::Unary(Negative | Square))
}

fn may_overflow(step: &Step) -> bool {
    wrapping_dtype(step.ty.dtype).is_some()
        && (is_modular(&step.call)
            || matches!(step.call, Call::Binary(Binary::Power) | Call::Unary(Unary::Abs)))
}

/// For each step, whether its kernel may go on to do what depends on the range of its result.
fn examined(calls: &Calls) -> Vec<bool> {
    let (steps, fusion) = (&calls.steps, FusionBounds::of(calls));
    let mut is_examined = vec![false; steps.len()];
    for (id, step) in steps.iter().enumerate().rev() {
        for &operand in step.operands.iter().filter(|&&x| fusion.group(x) == fusion.group(id)) {
            let dtype = steps[operand].ty.dtype;
            let keeps_bits = match step.call {
                Call::AsType => {
                    step.ty.dtype.is_integer() && step.ty.dtype.bytes() <= dtype.bytes()
                }
                Call::Where => true,
                _ => is_modular(&step.call),
            };
            let computes = matches!(step.call.class(), Class::Elementwise | Class::Opaque);
            is_examined[operand] |=
                dtype.is_integer() && (is_examined[id] || (computes && !keeps_bits));
        }
    }
    is_examined
}

fn converted(calls: &mut Calls, x: StepId, dtype: DType) -> StepId {
    match calls.steps[x].call {
        // A negative constant would become a long one, which a kernel cannot have in its text.
        Call::Scalar(value @ Scalar::Int(0..)) => {
            like(calls, x, Call::Scalar(value), SmallVec::new(), dtype)
        }
        _ => like(calls, x, Call::AsType, smallvec![x], dtype),
    }
}

/// Appends a step with the shape of another.
fn like(
    calls: &mut Calls,
    model: StepId,
    call: Call,
    operands: SmallVec<[StepId; 4]>,
    dtype: DType,
) -> StepId {
    let Step { ty, value, origin, .. } = &calls.steps[model];
    let mut step = Step::new(call, operands, ty.with_dtype(dtype), *value, origin.clone());
    step.origin.name = None;
    calls.steps.push(step);
    calls.steps.len() - 1
}
