//! The same op on every piece of a concatenation, as one op on the whole. An unrolled loop over
//! slices rolls up again this way, one op at a time.

use std::mem::discriminant;

use rustc_hash::FxHashSet;

use super::super::regrouping::kept_axis;
use super::Draft;
use crate::ir::{Axes, Binary, DType, Op, Reduction, Unary, Value, element_count};
use crate::search::egraph::{Id, Term};

/// A sum with fewer terms is not taken for a loop.
const MIN_LOOP: usize = 4;

pub(super) fn concatenate_of_elementwise(draft: &mut Draft, term: &Term) -> Option<Value> {
    let &Op::Concatenate { axis } = term.op() else { return None };
    elementwise_on_whole(draft, term.operands(), axis).or_else(|| {
        // The first and the last step of a loop often lack a neighbour. Only a value that the program
        // has is tried so: this rule's own results would peel a recurrence down to nothing.
        draft.egraph.facts(term.id()).usage.whole.then_some(())?;
        let [first, inner @ .., last] = term.operands() else { return None };
        let inner =
            (inner.len() >= MIN_LOOP).then(|| elementwise_on_whole(draft, inner, axis))??;
        let pieces = [draft.value(*first), inner, draft.value(*last)];
        draft.concatenate(&pieces, axis)
    })
}

fn elementwise_on_whole(draft: &mut Draft, pieces: &[Id], axis: usize) -> Option<Value> {
    let egraph = draft.egraph;
    let mut models =
        egraph.terms(*pieces.last()?).iter().filter(|model| model.op().is_elementwise());
    let (model, rows) = models.find_map(|model| {
        let rows = pieces.iter().map(|&piece| operands_like(draft, piece, model));
        Some((model, rows.collect::<Option<Vec<_>>>()?))
    })?;
    let mut columns = Vec::new();
    for position in 0..model.operands().len() {
        let value = |(row, &piece): (&Vec<Option<Id>>, &Id)| match row[position] {
            Some(class) => Some(draft.value(class)),
            None => draft.full(1, egraph.ty(piece).clone()),
        };
        let column: Vec<Value> = rows.iter().zip(pieces).map(value).collect::<Option<_>>()?;
        columns.push(draft.concatenate(&column, axis)?);
    }
    draft.push(model.op().clone(), &columns)
}

/// The operands with which `piece` is the model's op, in the form that looks most like the model.
/// `None` stands for the factor 1 that another rule has dropped.
fn operands_like(draft: &Draft, piece: Id, model: &Term) -> Option<Vec<Option<Id>>> {
    let egraph = draft.egraph;
    let dtype = egraph.ty(piece).dtype;
    let scales = *model.op() == Op::Binary(Binary::Multiply)
        && (dtype.is_float() || dtype.is_integer())
        && draft.fill(model.operands()[1]).is_some();
    let by_one = scales.then(|| vec![Some(piece), None]);
    let written = egraph.terms(piece).iter().filter(|term| term.op() == model.op());
    let written = written.map(|term| term.operands().iter().copied().map(Some).collect());
    let alike = |left: &Term, right: &Term| match left.op().is_elementwise() {
        true => left.op() == right.op(),
        false => discriminant(left.op()) == discriminant(right.op()),
    };
    let likeness = |row: &Vec<Option<Id>>| {
        let resembles = |&(own, &other): &(&Option<Id>, &Id)| {
            let others = egraph.terms(other);
            own.is_none_or(|own| {
                egraph.terms(own).iter().any(|a| others.iter().any(|b| alike(a, b)))
            })
        };
        row.iter().zip(model.operands()).filter(resembles).count()
    };
    by_one.into_iter().chain(written).max_by_key(likeness)
}

pub(super) fn concatenate_of_views(draft: &mut Draft, term: &Term) -> Option<Value> {
    let &Op::Concatenate { axis } = term.op() else { return None };
    let egraph = draft.egraph;
    let (pieces, shape) = (term.operands(), &egraph.ty(term.id()).shape);
    let first = egraph.find(pieces[0]);
    let source_of = |piece: Id| {
        let source =
            |term: &Term| matches!(term.op(), Op::Broadcast(_)).then(|| term.operands()[0]);
        egraph.find(draft.find(piece, source).unwrap_or(piece))
    };
    let repeated = source_of(first);
    if pieces.iter().all(|&piece| source_of(piece) == repeated)
        && draft.holds(egraph.ty(repeated).shape[axis].equals(1))
    {
        let repeated = draft.value(repeated);
        return draft.push(Op::Broadcast(shape.clone()), &[repeated]);
    }
    egraph.terms(first).iter().find_map(|model| {
        let op = model.op();
        let same_kind = |other: &Term| discriminant(other.op()) == discriminant(op);
        match op {
            Op::Transpose(order) => {
                on_whole(draft, pieces, op, order[axis], |other| other.op() == op)
            }
            Op::Flip(axes) => {
                let mut pieces = pieces.to_vec();
                if axes.contains(axis) {
                    pieces.reverse();
                }
                on_whole(draft, &pieces, op, axis, |other| other.op() == op)
            }
            Op::Broadcast(_) => {
                let judge = draft.judge;
                let length = |class: Id| &egraph.ty(class).shape[axis];
                let keeps_axis =
                    |other: &Term| judge(&length(other.operands()[0]).equals(length(other.id())));
                let op = Op::Broadcast(shape.clone());
                on_whole(draft, pieces, &op, axis, |other| same_kind(other) && keeps_axis(other))
            }
            Op::Reshape(to) => {
                let source = egraph.ty(model.operands()[0]);
                let leading = || draft.holds(element_count(&to[..axis]).equals(1)).then_some(0);
                let inner_axis =
                    kept_axis(axis, to, &source.shape, draft.judge).or_else(leading)?;
                let alike =
                    |other: &Term| other.op() == op && egraph.ty(other.operands()[0]) == source;
                on_whole(draft, pieces, &Op::Reshape(shape.clone()), inner_axis, alike)
            }
            _ => None,
        }
    })
}

pub(super) fn concatenate_of_contractions(draft: &mut Draft, term: &Term) -> Option<Value> {
    let &Op::Concatenate { axis } = term.op() else { return None };
    let (egraph, pieces) = (draft.egraph, term.operands());
    egraph.terms(pieces[0]).iter().find_map(|model| {
        let (op, operands) = (model.op(), model.operands());
        let right = |term: &Term| term.operands().get(1).map(|&right| egraph.find(right));
        let alike = |other: &Term| other.op() == op && right(other) == right(model);
        match *op {
            Op::Matmul
                if egraph.ty(operands[1]).rank() == 2
                    && axis + 1 < egraph.ty(model.id()).rank() =>
            {
                let (rows, matrix) =
                    (join_operands(draft, pieces, axis, alike)?, draft.value(operands[1]));
                draft.push(Op::Matmul, &[rows, matrix])
            }
            Op::Reduce { axes, .. } if !axes.contains(axis) => {
                on_whole(draft, pieces, op, axis, alike)
            }
            Op::Reduce { kind, axes } => {
                // Each piece is reduced along the axis of the pieces, so they need a new one.
                let source = |term: &Term| {
                    Some(term.operands()[0]).filter(|&x| egraph.ty(x) == egraph.ty(operands[0]))
                };
                let source =
                    |&piece: &Id| draft.find(piece, |term| alike(term).then(|| source(term))?);
                let sources: Vec<Id> = pieces.iter().map(source).collect::<Option<_>>()?;
                let stacked = stack(draft, &sources, axis)?;
                let axes = axes.iter().map(|own| own + usize::from(own >= axis)).collect();
                let reduced = draft.push(Op::Reduce { kind, axes }, &[stacked])?;
                draft.reshape(reduced, egraph.ty(term.id()).shape.clone())
            }
            _ => None,
        }
    })
}

pub(super) fn sum_as_reduction(draft: &mut Draft, term: &Term) -> Option<Value> {
    let egraph = draft.egraph;
    let is_add = |term: &Term| *term.op() == Op::Binary(Binary::Add);
    if draft.is_inner(term.id(), is_add) {
        return None;
    }
    // A loop adds each new term on the right.
    let (mut terms, mut seen, mut rest) = (Vec::new(), FxHashSet::default(), Some(term));
    let mut first_pair = term.id();
    while let Some(&[left, right]) = rest.map(Term::operands) {
        terms.push(right);
        first_pair = rest?.id();
        let open = !draft.is_shared(left) && seen.insert(egraph.find(left));
        rest = draft.find(left, |inner| (open && is_add(inner)).then_some(inner));
        terms.extend(rest.is_none().then_some(left));
    }
    terms.reverse();
    let model = egraph.principal(*terms.last()?).op();
    let unlike = |&&class: &&Id| egraph.principal(class).op().name() != model.name();
    // The first term may have lost a factor of 1.
    (terms.len() >= MIN_LOOP && terms.iter().filter(unlike).count() <= 1).then_some(())?;
    let ty = egraph.ty(term.id());
    // Another order errs by a rounding of each term. So does the order written, except that its
    // first two terms may cancel with no error at all.
    if ty.dtype.is_inexact() && !terms[..2].iter().any(|&x| rounds(egraph.principal(x).op())) {
        terms.splice(..2, [first_pair]);
    }
    let mut sum = stack(draft, &terms, 0)?;
    // In float16, terms of an everyday size may overflow in another order.
    let is_narrow = ty.dtype == DType::Float16;
    if is_narrow {
        sum = draft.push(Op::Cast(DType::Float32), &[sum])?;
    }
    sum = draft.push(Op::Reduce { kind: Reduction::Sum, axes: Axes::one(0) }, &[sum])?;
    if is_narrow {
        sum = draft.push(Op::Cast(ty.dtype), &[sum])?;
    }
    draft.reshape(sum, ty.shape.clone())
}

/// Whether the op is among those whose result is known to be rounded.
fn rounds(op: &Op) -> bool {
    match op {
        Op::Unary(Unary::Square) | Op::Binary(Binary::Multiply | Binary::Divide) => true,
        Op::Unary(_) => !op.is_reproducible(DType::Float32),
        _ => matches!(op, Op::Matmul | Op::Reduce { kind: Reduction::Sum, .. }),
    }
}

fn stack(draft: &mut Draft, classes: &[Id], axis: usize) -> Option<Value> {
    let values: Vec<Value> = classes.iter().map(|&class| draft.value(class)).collect();
    draft.stack(&values, axis)
}

fn on_whole(
    draft: &mut Draft,
    pieces: &[Id],
    op: &Op,
    axis: usize,
    alike: impl Fn(&Term) -> bool,
) -> Option<Value> {
    let joined = join_operands(draft, pieces, axis, alike)?;
    draft.push(op.clone(), &[joined])
}

/// The concatenation of the first operands of the pieces' terms that are `alike`.
fn join_operands(
    draft: &mut Draft,
    pieces: &[Id],
    axis: usize,
    alike: impl Fn(&Term) -> bool,
) -> Option<Value> {
    let source = |&piece: &Id| draft.find(piece, |term| alike(term).then(|| term.operands()[0]));
    let sources: Vec<Id> = pieces.iter().map(source).collect::<Option<_>>()?;
    let types: Vec<_> = sources.iter().map(|&source| draft.egraph.ty(source)).collect();
    let op = Op::Concatenate { axis };
    op.result_type(&types).ok()?;

    draft.holds(op.conditions(&types)).then_some(())?;
    let sources: Vec<Value> = sources.into_iter().map(|source| draft.value(source)).collect();
    draft.push(op, &sources)
}
