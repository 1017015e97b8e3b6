//! Argsorts: their ends, and what follows from their naming each position once.

use super::Draft;
use crate::ir::{Axes, Binary, DType, Dim, Mode, Op, Reduction, Repeats, Sort, Type, Value};
use crate::search::egraph::{Id, Term};

pub(super) fn end_of_argsort(draft: &mut Draft, term: &Term) -> Option<Value> {
    let Op::Sort(sort @ Sort { positions: true, axis, .. }) = term.op() else { return None };
    let (ty, is_first) = (draft.egraph.ty(term.operands()[0]), sort.start.is(0));
    let is_end = sort.count.is(1) && (is_first || draft.holds(sort.end().equals(&ty.shape[*axis])));
    is_end.then_some(())?;
    let x = draft.value(term.operands()[0]);
    let end = draft.push(Op::Sort(Sort { positions: false, ..sort.clone() }), &[x])?;
    let mut is_tied = draft.binary(Binary::Equal, x, end)?;
    if ty.dtype.is_float() {
        // The first is NaN only if all are, and the last is as soon as one is.
        let suspect = if is_first { end } else { x };
        let is_nan = draft.binary(Binary::NotEqual, suspect, suspect)?;
        is_tied = draft.binary(Binary::LogicalOr, is_tied, is_nan)?;
    }
    let positions = draft.positions(&ty.with_dtype(DType::Int32), *axis)?;
    let (kind, no_position) =
        if is_first { (Reduction::Min, i32::MAX) } else { (Reduction::Max, 0) };
    let tied = draft.builder().select(is_tied, positions, no_position).ok()?;
    let position = draft.push(Op::Reduce { kind, axes: Axes::one(*axis) }, &[tied])?;
    draft.cast(position, DType::Uint32)
}

/// An array that is a whole argsort along an axis, in any dtype that holds every position, and
/// with any axes of length 1 added, dropped or repeated.
#[derive(Clone, Copy)]
struct Permutation {
    axis: usize,
    /// The class of the argsort, and that of its operand.
    class: Id,
    keys: Id,
    /// The axis of the argsort.
    sorted: usize,
    /// The axes of the array along which it varies. They are the argsort's long ones, in order.
    varying: Axes,
}

/// How many casts and views may hide an argsort.
const MAX_VIEWS: usize = 4;

impl Permutation {
    fn of(draft: &Draft, class: Id) -> Option<Permutation> {
        Permutation::below(draft, class, MAX_VIEWS)
    }

    fn below(draft: &Draft, class: Id, views: usize) -> Option<Permutation> {
        let (egraph, ty) = (draft.egraph, draft.egraph.ty(class));
        ty.dtype.is_index().then_some(())?;
        let long = |shape: &[Dim]| -> Vec<usize> {
            (0..shape.len()).filter(|&k| !shape[k].is(1)).collect()
        };
        draft.find(class, |term| {
            let operand = egraph.find(*term.operands().first()?);
            let from = &egraph.ty(operand).shape;
            let inner = || Permutation::below(draft, operand, views.checked_sub(1)?);
            match term.op() {
                Op::Sort(sort @ Sort { positions: true, axis, .. }) => {
                    let (class, varying) = (egraph.find(class), long(from).into_iter().collect());
                    let whole =
                        Permutation { axis: *axis, class, keys: operand, sorted: *axis, varying };
                    draft.holds(sort.is_whole(&from[*axis])).then_some(whole)
                }
                Op::Cast(_) => inner(),
                Op::Broadcast(_) => inner().filter(|own| {
                    own.varying.iter().chain([own.axis]).all(|k| from[k] == ty.shape[k])
                }),
                Op::Reshape(_) => {
                    let (before, after) = (long(from), long(&ty.shape));
                    let lengths = after.iter().map(|&k| &ty.shape[k]);
                    before.iter().map(|&k| &from[k]).eq(lengths).then_some(())?;
                    let moved = |axis| Some(after[before.iter().position(|&own| own == axis)?]);
                    let own = inner()?;
                    let varying = own.varying.iter().map(moved).collect::<Option<_>>()?;
                    Some(Permutation { axis: moved(own.axis)?, varying, ..own })
                }
                _ => None,
            }
        })
    }

    /// The permutation of which this one is the argsort.
    fn undone(self, draft: &Draft) -> Option<Permutation> {
        Permutation::of(draft, self.keys).filter(|other| other.axis == self.sorted)
    }

    fn cancels(self, other: Permutation, draft: &Draft) -> bool {
        let undoes =
            |a: Permutation, b: Permutation| a.undone(draft).is_some_and(|it| it.class == b.class);
        (self.axis, self.varying) == (other.axis, other.varying)
            && (undoes(self, other) || undoes(other, self))
    }
}

pub(super) fn argsort_of_permutation(draft: &mut Draft, term: &Term) -> Option<Value> {
    let Op::Sort(sort @ Sort { positions: true, .. }) = term.op() else { return None };
    let (order, ty) = (term.operands()[0], draft.egraph.ty(term.id()));
    Permutation::of(draft, order).filter(|own| own.axis == sort.axis)?;
    draft.holds(sort.is_whole(&draft.egraph.ty(order).shape[sort.axis])).then_some(())?;
    let mut operands = vec![draft.full(0, ty.clone())?, draft.positions(ty, sort.axis)?];
    for axis in 0..ty.rank() {
        operands.push(match axis == sort.axis {
            true => draft.value(order),
            false => draft.positions(draft.egraph.ty(order), axis)?,
        });
    }
    draft.push(Op::Scatter { axis: 0, mode: Mode::Set, repeats: Repeats::Never }, &operands)
}

pub(super) fn permutations_cancel(draft: &mut Draft, term: &Term) -> Option<Value> {
    let &[source, index] = term.operands() else { return None };
    let (outer, ty) = (Permutation::of(draft, index)?, draft.egraph.ty(term.id()));
    let is_along_it = match *term.op() {
        Op::TakeAlong { axis } => axis == outer.axis,
        _ => draft.egraph.ty(index).rank() == 1,
    };
    is_along_it.then_some(())?;
    let is_inverse = |class: Id| {
        draft.egraph.ty(class).shape == draft.egraph.ty(index).shape
            && Permutation::of(draft, class).is_some_and(|inner| inner.cancels(outer, draft))
    };
    if is_inverse(source) {
        return draft.positions(ty, outer.axis);
    }
    let original = draft.find(source, |inner| match *inner.operands() {
        [original, index] if inner.op() == term.op() && is_inverse(index) => Some(original),
        _ => None,
    })?;
    // The inner one may have picked from a longer axis.
    (draft.egraph.ty(original) == ty).then(|| draft.value(original))
}

pub(super) fn scatter_by_permutation(draft: &mut Draft, term: &Term) -> Option<Value> {
    let (&Op::Scatter { axis, mode, .. }, &[base, value, index]) = (term.op(), term.operands())
    else {
        return None;
    };
    let (length, ty) = (&draft.egraph.ty(base).shape[axis], draft.egraph.ty(index));
    let order = Permutation::of(draft, index).filter(|_| *ty == Type::new(ty.dtype, [length]))?;
    let inverse = match order.undone(draft) {
        Some(undone) => draft.value(undone.class),
        None => {
            let sort = Sort { axis: 0, start: Dim::ZERO, count: length.clone(), positions: true };
            let order = draft.value(index);
            draft.push(Op::Sort(sort), &[order])?
        }
    };
    let inverse = draft.reshape(inverse, ty.shape.clone())?;
    let (base, value) = (draft.value(base), draft.value(value));
    let moved = draft.push(Op::Gather { axis }, &[value, inverse])?;
    match mode {
        Mode::Set => Some(moved),
        Mode::Inc => draft.binary(Binary::Add, base, moved),
    }
}
