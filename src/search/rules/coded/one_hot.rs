//! Sums and products in which all terms but one are zero, because a label is compared with a range.

use super::super::needs::summed_axis;
use super::super::regrouping::kept_axis;
use super::Draft;
use super::affine::Affine;
use crate::ir::{
    Axes, Binary, DType, Dim, Mode, Op, Range, Reduction, Repeats, Scalar, Value, Window,
};
use crate::search::egraph::{Id, Term};

/// How many ops may stand between the comparison and its sum or product.
const MAX_DEPTH: usize = 6;

/// An array that is zero along an axis, except where `first` plus the position is the label.
struct OneHot {
    /// It has length 1 on that axis, and may name no position.
    label: Value,
    first: Dim,
    /// An array with the element that is there; `None` for 1.
    weights: Option<Value>,
}

/// Where the element of a [`OneHot`] is, and what it is. Without one, both are 0.
struct Pick {
    position: Value,
    element: Value,
}

impl OneHot {
    /// `is_finite` says that a product of floats with zero is zero.
    fn of(
        draft: &mut Draft,
        class: Id,
        axis: usize,
        is_finite: bool,
        depth: usize,
    ) -> Option<OneHot> {
        let (egraph, depth) = (draft.egraph, depth.checked_sub(1)?);
        let ty = egraph.ty(class);
        let of_term = |draft: &mut Draft, term: &Term| {
            let operands = term.operands();
            let inner = |draft: &mut Draft, k: usize, axis| {
                OneHot::of(draft, operands[k], axis, is_finite, depth)
            };
            let viewed = |draft: &mut Draft, axis: usize, on_label: Op| {
                let hot = inner(draft, 0, axis)?;
                let label = draft.push(on_label, &[hot.label])?;
                OneHot { label, ..hot }.map_weights(draft, term.op())
            };
            let (from, narrow) =
                (egraph.ty(*operands.first()?), ty.with_length(axis, Dim::ONE).shape);
            match term.op() {
                Op::Binary(Binary::Equal) => {
                    [(0, 1), (1, 0)].into_iter().find_map(|(range, label)| {
                        OneHot::of_comparison(draft, operands[range], operands[label], axis)
                    })
                }
                Op::Cast(_) => inner(draft, 0, axis)?.map_weights(draft, term.op()),
                Op::Where if draft.fill(operands[2]).is_some_and(Scalar::is_zero) => {
                    let hot = inner(draft, 0, axis).filter(|hot| hot.weights.is_none())?;
                    Some(OneHot { weights: Some(draft.value(operands[1])), ..hot })
                }
                Op::Binary(Binary::Multiply) if is_finite || !ty.dtype.is_inexact() => (0..2)
                    .find_map(|k| {
                        let (hot, mut factor) =
                            (inner(draft, k, axis)?, draft.value(operands[1 - k]));
                        if let Some(weights) = hot.weights {
                            factor = draft.binary(Binary::Multiply, weights, factor)?;
                        }
                        Some(OneHot { weights: Some(factor), ..hot })
                    }),
                Op::Broadcast(_) if from.shape[axis] == ty.shape[axis] => {
                    viewed(draft, axis, Op::Broadcast(narrow))
                }
                Op::Reshape(_) => {
                    let kept = kept_axis(axis, &ty.shape, &from.shape, draft.judge)?;
                    viewed(draft, kept, Op::Reshape(narrow))
                }
                Op::Transpose(order) => viewed(draft, order[axis], term.op().clone()),
                _ => None,
            }
        };
        egraph
            .terms(class)
            .iter()
            .find_map(|term| of_term(draft, term).inspect(|_| draft.note_match(term.id())))
    }

    fn of_comparison(draft: &mut Draft, range: Id, label: Id, axis: usize) -> Option<OneHot> {
        let (egraph, shape) = (draft.egraph, &draft.egraph.ty(range).shape);
        draft.find(label, |term| {
            let is_broadcast = matches!(term.op(), Op::Broadcast(_));
            (is_broadcast && egraph.ty(term.operands()[0]).shape[axis].is(1)).then_some(())
        })?;
        let Affine { start, steps } = Affine::of(draft, range)?;
        let counts = steps.iter().enumerate().all(|(own, step)| step.is(i64::from(own == axis)));
        (counts && draft.holds(shape[axis].at_least(1))).then_some(())?;
        let label = draft.value(label);
        let label = draft.slice(label, Window::along(shape, axis, Range::whole(&Dim::ONE)))?;
        Some(OneHot { label, first: start, weights: None })
    }

    fn map_weights(self, draft: &mut Draft, op: &Op) -> Option<OneHot> {
        let Some(weights) = self.weights else { return Some(self) };
        Some(OneHot { weights: Some(draft.push(op.clone(), &[weights])?), ..self })
    }
}

impl Pick {
    fn of(draft: &mut Draft, class: Id, axis: usize, is_finite: bool) -> Option<Pick> {
        let OneHot { label, first, weights } =
            OneHot::of(draft, class, axis, is_finite, MAX_DEPTH)?;
        let ty = draft.egraph.ty(class);
        let last = draft.integer(&first + &ty.shape[axis] - 1, draft.ty(label).dtype)?;
        let first = draft.integer(first, draft.ty(label).dtype)?;
        let nearest = draft.binary(Binary::Maximum, label, first)?;
        let nearest = draft.binary(Binary::Minimum, nearest, last)?;
        let is_there = draft.binary(Binary::Equal, nearest, label)?;
        let position = draft.binary(Binary::Subtract, nearest, first)?;
        let Some(weights) = weights else {
            return Some(Pick { position, element: draft.cast(is_there, ty.dtype)? });
        };
        let weight = draft.push(Op::TakeAlong { axis }, &[weights, position])?;
        let zero = draft.full(0, draft.ty(weight).clone())?;
        Some(Pick { position, element: draft.push(Op::Where, &[is_there, weight, zero])? })
    }
}

pub(super) fn sum_of_one_hot(draft: &mut Draft, term: &Term) -> Option<Value> {
    sum_of_picks(draft, term, false)
}

pub(super) fn sum_of_one_hot_product(draft: &mut Draft, term: &Term) -> Option<Value> {
    sum_of_picks(draft, term, true)
}

fn sum_of_picks(draft: &mut Draft, term: &Term, is_finite: bool) -> Option<Value> {
    let &Op::Reduce { kind: kind @ Reduction::Sum, axes } = term.op() else { return None };
    axes.iter().find_map(|axis| {
        let pick = Pick::of(draft, term.operands()[0], axis, is_finite)?;
        match axes.toggle(Axes::one(axis)) {
            others if others.is_empty() => Some(pick.element),
            others => draft.push(Op::Reduce { kind, axes: others }, &[pick.element]),
        }
    })
}

pub(super) fn one_hot_matmul(draft: &mut Draft, term: &Term) -> Option<Value> {
    draft.egraph.ty(term.id()).dtype.is_float().then_some(())?;
    let as_gather = (0..2).find_map(|side| product_as_gather(draft, term, side));
    as_gather.or_else(|| (0..2).find_map(|side| product_as_scatter(draft, term, side)))
}

/// The operand at `side` is one-hot along the axis that is summed.
fn product_as_gather(draft: &mut Draft, term: &Term, side: usize) -> Option<Value> {
    let (types, shape) = (draft.operand_types(term), &draft.egraph.ty(term.id()).shape);
    let summed = |side: usize| summed_axis(&types, side);
    let Pick { position, element } = Pick::of(draft, term.operands()[side], summed(side), true)?;
    let (other, axis) = (draft.value(term.operands()[1 - side]), summed(1 - side));
    let picked = if types[1].rank() == 2 {
        let mut labels = types[side].shape.to_vec();
        labels.remove(summed(side));
        let index = draft.reshape(position, labels.into())?;
        draft.push(Op::Gather { axis }, &[other, index])?
    } else {
        let index = draft.broadcast(position, shape.clone())?;
        draft.push(Op::TakeAlong { axis }, &[other, index])?
    };
    draft.binary(Binary::Multiply, picked, element)
}

/// The matrix at `side` is one-hot along the axis that the result keeps.
fn product_as_scatter(draft: &mut Draft, term: &Term, side: usize) -> Option<Value> {
    let (types, ty) = (draft.operand_types(term), draft.egraph.ty(term.id()));
    (types[side].rank() == 2).then_some(())?;
    let Pick { position, element } = Pick::of(draft, term.operands()[side], side, true)?;
    let index = draft.reshape(position, [types[side].shape[1 - side].clone()].into())?;
    let factors = draft.push(Op::Transpose([1, 0].into()), &[element])?;
    // A matrix product adds 16-bit floats in 32 bits.
    let wide = ty.dtype.promote(DType::Float32);
    let other = draft.value(term.operands()[1 - side]);
    let (other, factors) = (draft.cast(other, wide)?, draft.cast(factors, wide)?);
    let terms = draft.binary(Binary::Multiply, other, factors)?;
    let zeros = draft.full(0, ty.with_dtype(wide))?;
    let add =
        Op::Scatter { axis: ty.rank() - 2 + side, mode: Mode::Inc, repeats: Repeats::InOrder };
    let sums = draft.push(add, &[zeros, terms, index])?;
    draft.cast(sums, ty.dtype)
}
