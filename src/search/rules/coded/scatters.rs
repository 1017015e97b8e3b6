//! Does without the array of zeros that a scatter adds into, and rounds as if it were there.

use super::Draft;
use super::summands::{Summand, scale, signed};
use crate::ir::{Binary, DType, Dim, Mode, Op, Repeats, Scalar, Type, Value, element_count};
use crate::search::egraph::{Id, Term};

pub(super) fn scatter_into_sum(draft: &mut Draft, term: &Term) -> Option<Value> {
    let (&Op::Binary(op), &[left, right]) = (term.op(), term.operands()) else { return None };
    let negated = op == Binary::Subtract;
    let sides = [Summand::whole(left), Summand { negated, ..Summand::whole(right) }];
    [(0, 1), (1, 0)].into_iter().find_map(|(base, other)| {
        let (multiple, scatter) = scatter_onto_zeros(draft, sides[other].clone())?;
        let base_value = draft.value(sides[base].class);
        let base = signed(draft, base_value, sides[base].negated)?;
        add_totals(draft, base, &multiple, scatter)
    })
}

pub(super) fn factor_into_scatter(draft: &mut Draft, term: &Term) -> Option<Value> {
    let inner = Summand::whole(term.id()).scaled(draft, term)?;
    let (multiple, scatter) = scatter_onto_zeros(draft, inner)?;
    let zeros = draft.value(scatter.operands()[0]);
    add_totals(draft, zeros, &multiple, scatter)
}

/// The value as a multiple of a scatter that adds floats into zeros, and that nothing else needs.
fn scatter_onto_zeros<'a>(draft: &Draft<'a>, value: Summand) -> Option<(Summand, &'a Term)> {
    let adds_to_zeros = |term: &&Term| {
        matches!(term.op(), Op::Scatter { mode: Mode::Inc, .. })
            && draft.egraph.ty(term.id()).dtype.is_inexact()
            && draft.fill(term.operands()[0]).is_some_and(Scalar::is_zero)
    };
    let forms = value.unscalings(draft).into_iter();
    let own: Vec<Summand> = forms.take_while(|form| !draft.is_shared(form.class)).collect();
    // The innermost, since the others may be the results of these rules.
    own.into_iter().rev().find_map(|form| {
        draft.find(form.class, |term| Some(term).filter(adds_to_zeros)).map(|term| (form, term))
    })
}

/// Adds to each element of `base`, once, the multiple of all that the scatter adds there.
fn add_totals(draft: &mut Draft, base: Value, multiple: &Summand, scatter: &Term) -> Option<Value> {
    let (&Op::Scatter { axis, repeats, .. }, [_, value, indices @ ..]) =
        (scatter.op(), scatter.operands())
    else {
        return None;
    };
    let count = element_count(&draft.egraph.ty(indices[0]).shape);
    let mut totals = draft.value(*value);
    if repeats != Repeats::Never && !draft.holds(count.at_most(1)) {
        totals = sum_repeats(draft, draft.egraph.ty(scatter.id()), totals, indices, axis)?;
    }
    let totals = scale(draft, totals, &multiple.factors)?;
    let mut operands = vec![base, signed(draft, totals, multiple.negated)?];
    operands.extend(indices.iter().map(|&index| draft.value(index)));
    draft.push(scatter.op().clone(), &operands)
}

/// Of the values for one element of the table, one becomes their sum and the others zero.
fn sum_repeats(
    draft: &mut Draft,
    table: &Type,
    value: Value,
    indices: &[Id],
    axis: usize,
) -> Option<Value> {
    let index_shape = draft.egraph.ty(indices[0]).shape.clone();
    let indices: Vec<Value> = indices.iter().map(|&index| draft.value(index)).collect();
    let (count, end) = (element_count(&index_shape), axis + indices.len());
    // The buffer must be the smaller one, or it would get a buffer of its own, without end.
    if draft.holds(element_count(&table.shape[axis..end]).at_most(&count)) {
        return None;
    }

    // Each index writes its own position, and reads back the one that has won.
    let dtype = DType::Int32;
    let all = Op::Arange { start: Dim::ZERO, step: Dim::ONE, count: count.clone(), dtype };
    let positions = draft.push(all, &[])?;
    let positions = draft.reshape(positions, index_shape)?;
    let blank = draft.full(0, Type::new(dtype, &table.shape[axis..end]))?;
    let claim = Op::Scatter { axis: 0, mode: Mode::Set, repeats: Repeats::AnyOrder };
    let winners = draft.push(claim, &[&[blank, positions], &indices[..]].concat())?;
    let slots = draft.push(Op::Gather { axis: 0 }, &[&[winners], &indices[..]].concat())?;

    let compact = [&table.shape[..axis], &[count], &table.shape[end..]].concat();
    let zeros = draft.full(0, Type::new(table.dtype, compact))?;
    let add = Op::Scatter { axis, mode: Mode::Inc, repeats: Repeats::InOrder };
    let sums = draft.push(add, &[zeros, value, slots])?;
    draft.reshape(sums, draft.ty(value).shape.clone())
}
