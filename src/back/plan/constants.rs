//! Keeps scalar constants from being garbled by a fused kernel.
//!
//! `mx.compile` prints them into the kernel's source, and names the kernel by their texts run
//! together. Each constant gets the cheapest of three forms that is sound:
//!
//! - As it is, if it prints exactly and is short, or the only one in its kernel, or among
//!   a few whose texts can be read in one way only.
//! - Marked, if it prints exactly: the kernel computes it from its negative. The minus sign then
//!   shows where it starts, and the extra op, which the kernel's compiler folds away, sets the
//!   kernel apart from those of other programs. A call pays only where `mx.compile`'s limit on
//!   depth leaves that op outside the kernel.
//! - Hidden, so that the kernel reads it from memory. A call pays for one or two ops.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::ir::{Axes, Binary, DType, Dim, Scalar, Tensor, Type, Unary};
use crate::mlx::{Hazard, Target};
use crate::schedule::{Bounds, Call, Calls, Class, FusionBounds, Step, StepId};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Form {
    Marked,
    Hidden(Hazard),
}

/// CUDA keeps arrays of up to this many bytes in the host's memory, where each read is slow.
const SMALL_BYTES: usize = 8;

/// Whether no part of the text is a constant's text, as with `-7` and `0.5`, and unlike `34`.
fn is_short(value: Scalar) -> bool {
    !value.is_finite() || (value.real().abs() < 10.0 && (2.0 * value.real()).fract() == 0.0)
}

/// The hazard by which a kernel would get another value than this step's.
fn garbled_by(step: &Step, target: &Target) -> Option<Hazard> {
    let (value, dtype) = match step.call {
        Call::Scalar(Scalar::Float(value)) => (value, step.ty.dtype),
        Call::Scalar(Scalar::Complex(..)) | Call::Size(_) => {
            return Some(Hazard::ConstDigitsRunTogether);
        }
        _ => return None,
    };
    let digits = if dtype == DType::Float64 { 16 } else { 7 };
    let printed = format!("{value:.*e}", digits - 1).parse().map(Scalar::Float);
    let hazard = match printed {
        _ if value == 0.0 && value.is_sign_negative() => Hazard::ConstNegativeZero,
        _ if !value.is_finite() => Hazard::ConstNan,
        Ok(printed) if printed.cast(dtype) == Scalar::Float(value) => return None,
        _ => Hazard::ConstDigits,
    };
    target.has(hazard).then_some(hazard)
}

/// Whether the negative of the constant is a plain literal of the same dtype.
fn can_mark(value: Scalar, dtype: DType) -> bool {
    dtype.is_float() || (dtype.is_signed() && value.real().abs() < f64::from(i32::MAX))
}

pub(super) fn protect(calls: &mut Calls) {
    let changes = choose_forms(calls);
    let mut made: FxHashMap<(StepId, Form), StepId> = FxHashMap::default();
    for &(user, position, form) in &changes {
        let constant = calls.steps[user].operands[position];
        let protected = *made.entry((constant, form)).or_insert_with(|| match form {
            Form::Marked => mark(calls, constant, user),
            Form::Hidden(hazard) => hide(calls, constant, user, hazard),
        });
        calls.steps[user].operands[position] = protected;
    }
    if !changes.is_empty() {
        calls.tidy();
    }
}

/// The operands that cannot stay as they are, as `(user, position, form)`.
fn choose_forms(calls: &Calls) -> Vec<(StepId, usize, Form)> {
    let (steps, fusion) = (&calls.steps, FusionBounds::of(calls));
    let mut uses = Vec::new();
    for (id, step) in steps.iter().enumerate() {
        for (position, &operand) in step.operands.iter().enumerate() {
            let reaches_kernel = || match step.call.class() {
                Class::Broadcast => fusion.feeds_kernel(id),
                Class::Opaque => true,
                Class::Elementwise => fusion.may_fuse(id),
                Class::Update if step.is_window_inc() => step.may_return(steps).is_some(),
                Class::Data | Class::Copy => false,
                Class::View | Class::Gather | Class::Update | Class::Library | Class::Generated => {
                    fusion.feeds_kernel(id) && step.may_be(operand, steps)
                }
            };
            if matches!(steps[operand].call, Call::Scalar(_) | Call::Size(_)) && reaches_kernel() {
                uses.push((id, position, operand, garbled_by(&steps[operand], &calls.target)));
            }
        }
    }

    let mut constants: FxHashMap<StepId, IndexSet<(Scalar, DType), FxBuildHasher>> =
        FxHashMap::default();
    // `None` stands for "several".
    let mut only_group: FxHashMap<StepId, Option<StepId>> = FxHashMap::default();
    for &(user, _, constant, _) in uses.iter().filter(|(.., garbled)| garbled.is_none()) {
        let (group, Step { call, ty, .. }) = (fusion.group(user), &steps[constant]);
        if let Call::Scalar(value) = *call {
            constants.entry(group).or_default().insert((value, ty.dtype));
        }
        only_group.entry(constant).or_insert(Some(group)).take_if(|only| *only != group);
    }
    let mut verdicts: FxHashMap<Vec<(Scalar, DType)>, bool> = FxHashMap::default();
    let is_plain = |(group, own): (StepId, IndexSet<_, _>)| {
        let confused = |own: &Vec<_>| own.len() > 1 && calls.target.may_confuse(own);
        (group, !*verdicts.entry(Vec::from_iter(own)).or_insert_with_key(confused))
    };
    let is_plain: FxHashMap<StepId, bool> = constants.into_iter().map(is_plain).collect();
    let form = |user: StepId, constant: StepId| {
        let Call::Scalar(value) = steps[constant].call else { return None };
        if is_short(value) || (is_plain[&fusion.group(user)] && !fusion.is_open(user)) {
            return None;
        }
        // A marker with users in two kernels would be a kernel of its own.
        let fuses = steps[user].is_elementwise() && only_group[&constant].is_some();
        let markable = fuses && can_mark(value, steps[constant].ty.dtype);
        Some(if markable { Form::Marked } else { Form::Hidden(Hazard::ConstDigitsRunTogether) })
    };
    let change = |&(user, position, constant, garbled): &(_, _, _, Option<_>)| {
        Some((user, position, garbled.map(Form::Hidden).or_else(|| form(user, constant))?))
    };
    uses.iter().filter_map(change).collect()
}

fn mark(calls: &mut Calls, constant: StepId, user: StepId) -> StepId {
    let negative = match calls.steps[constant].call {
        Call::Scalar(Scalar::Int(value)) if value > 0 => Some(Scalar::Int(-value)),
        Call::Scalar(Scalar::Float(value)) if value > 0.0 => Some(Scalar::Float(-value)),
        _ => None,
    };
    let hazard = Hazard::ConstDigitsRunTogether;
    let marker = match negative {
        Some(negative) => {
            calls
                .steps
                .push(Step { call: Call::Scalar(negative), ..calls.steps[constant].clone() });
            calls.wrap(calls.steps.len() - 1, Call::Unary(Unary::Negative), hazard)
        }
        None => calls.wrap(constant, Call::Binary(Binary::Minimum), hazard),
    };
    calls.steps[marker].on_cpu = calls.steps[user].on_cpu;
    marker
}

fn hide(calls: &mut Calls, constant: StepId, user: StepId, hazard: Hazard) -> StepId {
    let Step { call, ty, .. } = calls.steps[constant].clone();
    let on_cuda = calls.target.includes_cuda() && !calls.steps[user].on_cpu;
    let value = match call {
        Call::Scalar(value) if on_cuda && ty.dtype.bytes() < SMALL_BYTES => value,
        _ => return calls.wrap(constant, Call::Contiguous { allow_col_major: false }, hazard),
    };
    // The first of a few copies, which together are large enough to move to the device.
    let count = SMALL_BYTES / ty.dtype.bytes() + 1;
    let copies = Tensor::from_words(ty.dtype, vec![count], vec![value.to_word(); count]);
    let table = Step {
        ty: copies.ty(),
        call: Call::Constant(copies.into()),
        ..calls.steps[constant].clone()
    };
    calls.steps.push(table);
    let first = Bounds { start: None, stop: Some(Dim::ONE), step: Dim::ONE };
    let first = calls.append(calls.steps.len() - 1, Call::Slice([first].into()));
    let hidden = calls.wrap(first, Call::Squeeze(Axes::one(0)), hazard);
    calls.steps[first].ty = Type::new(ty.dtype, [1]);
    calls.steps[hidden].ty = ty;
    hidden
}
