//! Joins the pieces of a concatenation, and picks from them.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::super::geometry::clip;
use super::Draft;
use crate::ir::{Dim, Op, Range, Scalar, Tensor, Value, Window};
use crate::search::egraph::{Id, Term};

/// The longest literal that a concatenation of fills becomes.
const MAX_FILLS: usize = 4096;

/// An op is moved into at most this many pieces, since each gets a kernel of its own.
const MAX_SPLIT: usize = 4;

/// A concatenation with more pieces is long: rules do not go through its pieces again and again.
const MAX_SHORT: usize = 32;

enum Piece {
    Class(Id),
    Slice(Id, Window),
    Fill(Scalar, Dim),
}

pub(super) fn concatenate_neighbours(draft: &mut Draft, term: &Term) -> Option<Value> {
    let &Op::Concatenate { axis } = term.op() else { return None };
    let egraph = draft.egraph;
    let mut pending: Vec<Id> = term.operands().iter().rev().copied().collect();
    // A nest is flattened once, from its outermost concatenation.
    let outermost = !draft.is_inner(term.id(), |user| user.op() == term.op());
    let is_written = |term: &Term| usize::from(term.id()) < egraph.written().len();
    let mut opened = FxHashSet::from_iter([egraph.find(term.id())]);
    let (mut pieces, mut changed) = (Vec::new(), term.operands().len() == 1);
    while let Some(class) = pending.pop() {
        let nested = draft.find(class, |inner| (inner.op() == term.op()).then_some(inner));
        // Rules add a term for each link of a nest. Flattened, each would repeat all below it.
        let is_worth_it = |nested: &&Term| {
            nested.operands().len() <= MAX_SHORT || is_written(term) || is_written(nested)
        };
        let nested = nested.filter(|_| outermost && !draft.is_shared(class)).filter(is_worth_it);
        if let Some(nested) = nested.filter(|_| opened.insert(egraph.find(class))) {
            if !is_written(term) && opened.len() > term.operands().len() + MAX_SHORT {
                return None;
            }
            pending.extend(nested.operands().iter().rev());
        } else if let Some(joined) = pieces.last().and_then(|last| join(draft, last, class, axis)) {
            *pieces.last_mut()? = joined;
        } else if !draft.holds(egraph.ty(class).shape[axis].equals(0)) {
            pieces.push(Piece::Class(class));
            continue;
        }
        changed = true;
    }
    changed.then_some(())?;
    let build = |piece| match piece {
        Piece::Class(class) => Some(draft.value(class)),
        Piece::Slice(source, window) => {
            let source = draft.value(source);
            draft.slice(source, window)
        }
        Piece::Fill(value, length) => {
            draft.full(value, egraph.ty(term.id()).with_length(axis, length))
        }
    };
    let pieces: Vec<Value> = pieces.into_iter().map(build).collect::<Option<_>>()?;
    draft.concatenate(&pieces, axis)
}

/// One piece for two, if `next` goes on where `last` ends.
fn join(draft: &Draft, last: &Piece, next: Id, axis: usize) -> Option<Piece> {
    let egraph = draft.egraph;
    let slices = |class: Id| {
        egraph.terms(class).iter().filter_map(|term| match term.op() {
            Op::Slice(window) => {
                Some(Piece::Slice(egraph.find(term.operands()[0]), window.clone()))
            }
            Op::Full { value, ty } => Some(Piece::Fill(*value, ty.shape[axis].clone())),
            _ => None,
        })
    };
    let join_with = |last: &Piece| {
        slices(next).find_map(|next| match (last, next) {
            (Piece::Fill(value, length), Piece::Fill(same, more)) if *value == same => {
                Some(Piece::Fill(same, length + more))
            }
            (Piece::Slice(source, first), Piece::Slice(same, second)) if *source == same => {
                let range = continued(draft, &first[axis], &second[axis])?;
                let joined = first.with(axis, range.clone());
                (joined == second.with(axis, range)).then_some(Piece::Slice(same, joined))
            }
            _ => None,
        })
    };
    match last {
        Piece::Class(class) => slices(*class).find_map(|last| join_with(&last)),
        _ => join_with(last),
    }
}

fn continued(draft: &Draft, first: &Range, second: &Range) -> Option<Range> {
    let step = if first.count.is(1) { &second.start - &first.start } else { first.step.clone() };
    let joined = Range::new(&first.start, &step, &first.count + &second.count);
    let meets = second.start.equals(&step * &first.count + &first.start);
    let same_step = second.count.equals(1) | second.step.equals(&step);
    draft.holds(meets & same_step & !step.equals(0)).then_some(joined)
}

pub(super) fn get_of_concatenate(draft: &mut Draft, term: &Term) -> Option<Value> {
    let Op::Slice(window) = term.op() else { return None };
    let source = term.operands()[0];
    let (axis, pieces) = draft.find(source, |inner| match inner.op() {
        Op::Concatenate { axis } => Some((*axis, inner.operands())),
        _ => None,
    })?;
    let range = &window[axis];
    draft.holds(range.step.at_least(1)).then_some(())?;
    let (skipped, mut offset) = pieces_before(draft, pieces, axis, &range.start);
    let (mut parts, last) = (Vec::new(), range.last());
    for &piece in &pieces[skipped..] {
        let length = &draft.egraph.ty(piece).shape[axis];
        let end = &offset + length;
        if draft.holds(last.below(&offset)) {
            break;
        } else if !draft.holds(end.at_most(&range.start)) {
            parts.push((piece, window.with(axis, clip(range, &offset, length).1)));
        }
        // Where the bounds are not shown to miss them, every piece would get a formula of its own.
        let is_vague = parts.len() > MAX_SHORT && (&last - &offset).known().is_none();
        if is_vague || (parts.len() > 1 && draft.egraph.facts(source).usage.whole) {
            return None;
        }
        offset = end;
    }
    let slice = |(piece, window)| {
        let piece = draft.value(piece);
        draft.slice(piece, window)
    };
    let parts: Vec<Value> = parts.into_iter().map(slice).collect::<Option<_>>()?;
    draft.concatenate(&parts, axis)
}

/// Some leading pieces that end at or before `start`: how many, and where the next one begins.
fn pieces_before(draft: &Draft, pieces: &[Id], axis: usize, start: &Dim) -> (usize, Dim) {
    if pieces.len() > MAX_SHORT {
        // Typical lengths give a guess, so that one comparison of formulas serves all the pieces.
        let lengths = pieces.iter().map(|&piece| &draft.egraph.ty(piece).shape[axis]);
        let mut room = start.typical();
        let fits = |length: &&Dim| {
            room = room.saturating_sub(length.typical());
            room >= 0
        };
        let before: Vec<&Dim> = lengths.take_while(fits).collect();
        let offset = Dim::sum(before.iter().copied());
        if draft.holds(offset.at_most(start)) {
            return (before.len(), offset);
        }
    }
    (0, Dim::ZERO)
}

pub(super) fn concatenate_of_fills(draft: &mut Draft, term: &Term) -> Option<Value> {
    let &Op::Concatenate { axis } = term.op() else { return None };
    let ty = draft.egraph.ty(term.id());
    let mut values = Vec::new();
    for &piece in term.operands() {
        let length = usize::try_from(draft.egraph.ty(piece).shape[axis].known()?).ok()?;
        (values.len() + length <= MAX_FILLS).then_some(())?;
        values.extend(std::iter::repeat_n(draft.fill(piece)?, length));
    }
    let mut shape = vec![1; ty.rank()];
    shape[axis] = values.len();
    let column =
        draft.push(Op::Constant(Arc::new(Tensor::new(ty.dtype, &shape, values).ok()?)), &[])?;
    draft.push(Op::Broadcast(ty.shape.clone()), &[column])
}

pub(super) fn elementwise_of_concatenate(draft: &mut Draft, term: &Term) -> Option<Value> {
    let egraph = draft.egraph;
    let (joined, axis, pieces) = term.operands().iter().find_map(|&operand| {
        let (axis, pieces) = draft.find(operand, |inner| match inner.op() {
            Op::Concatenate { axis } if inner.operands().len() <= MAX_SPLIT => {
                Some((*axis, inner.operands()))
            }
            _ => None,
        })?;
        (!draft.is_shared(operand)).then_some((egraph.find(operand), axis, pieces))
    })?;
    if egraph.terms(term.id()).iter().any(|own| *own.op() == Op::Concatenate { axis }) {
        return None;
    }
    let (shape, mut offset) = (&egraph.ty(joined).shape, Dim::ZERO);
    let mut results = Vec::new();
    for &piece in pieces {
        let length = &egraph.ty(piece).shape[axis];
        let window = Window::along(shape, axis, Range::new(&offset, 1, length));
        let part = |&operand: &Id| match egraph.find(operand) == joined {
            true => Some(draft.value(piece)),
            false => {
                let operand = draft.value(operand);
                draft.slice(operand, window.clone())
            }
        };
        let operands: Vec<Value> = term.operands().iter().map(part).collect::<Option<_>>()?;
        results.push(draft.push(term.op().clone(), &operands)?);
        offset = offset + length;
    }
    draft.concatenate(&results, axis)
}
