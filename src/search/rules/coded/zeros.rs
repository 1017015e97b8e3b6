//! The gradient of a slice is a small array placed in zeros. An op that is linear in it is made for
//! the small array, and its result is placed.

use std::sync::Arc;

use super::super::needs::{along, resized, summed_axis};
use super::super::regrouping::reshape_window;
use super::Draft;
use super::parts::Part;
use crate::ir::{
    Binary, Callee, Cond, Dim, Mode, Op, Opaque, Range, Reach, Reduction, Scalar, Scan, Type,
    Unary, Value, Window, element_count,
};
use crate::search::egraph::{Id, Term};

/// An array that is zero outside a window, which is not empty and is at most half of it.
struct Placed {
    window: Window,
    value: Id,
}

impl Placed {
    fn of(draft: &Draft, class: Id) -> Option<Placed> {
        let egraph = draft.egraph;
        let placed = draft.find(class, |term| match (term.op(), term.operands()) {
            (Op::Update { window, .. }, &[base, value]) if is_zeros(draft, base) => {
                Some(Placed { window: window.clone(), value })
            }
            (Op::Pad { widths, value: filler }, &[value]) if filler.is_zero() => {
                let inner = widths.iter().zip(egraph.ty(value).shape.iter());
                let window =
                    inner.map(|((before, _), length)| Range::new(before, 1, length)).collect();
                Some(Placed { window, value })
            }
            _ => None,
        })?;
        let [part, all] = [placed.value, class].map(|x| element_count(&egraph.ty(x).shape));
        let counts = placed.window.iter().map(|range| range.count.at_least(1));
        let is_proper = draft.holds(placed.window.is_forward() & Cond::all(counts));
        (is_proper && !draft.holds(all.below(part * 2))).then_some(placed)
    }
}

fn is_zeros(draft: &Draft, class: Id) -> bool {
    draft.fill(class).is_some_and(Scalar::is_zero)
}

fn place(draft: &mut Draft, value: Value, window: Window, shape: &[Dim]) -> Option<Value> {
    if window == Window::whole(shape) {
        return Some(value);
    }
    let zeros = draft.full(0, Type::new(draft.ty(value).dtype, shape))?;
    draft.push(Op::Update { window, mode: Mode::Set }, &[zeros, value])
}

pub(super) fn cumsum_of_placed(draft: &mut Draft, term: &Term) -> Option<Value> {
    let &Op::Scan(Scan { kind: Reduction::Sum, axis, reverse, exclusive: false }) = term.op()
    else {
        return None;
    };
    let Placed { window, value } = Placed::of(draft, term.operands()[0])?;
    let (shape, range) = (&draft.egraph.ty(term.id()).shape, &window[axis]);
    // The sums are zero until the scan meets the window.
    let (from, to) = if reverse {
        (Dim::ZERO, range.last() + 1)
    } else {
        (range.start.clone(), shape[axis].clone())
    };
    let reached = window.with(axis, Range::new(&from, 1, to - &from));
    (reached != Window::whole(shape)).then_some(())?;
    let within = Window::along(
        &reached.shape(),
        axis,
        Range::new(&range.start - from, &range.step, &range.count),
    );
    let value = draft.value(value);
    let terms = place(draft, value, within, &reached.shape())?;
    let sums = draft.push(term.op().clone(), &[terms])?;
    place(draft, sums, reached, shape)
}

pub(super) fn scatter_of_placed(draft: &mut Draft, term: &Term) -> Option<Value> {
    let &Op::Scatter { axis, mode: Mode::Inc, .. } = term.op() else { return None };
    let Placed { window, value } = Placed::of(draft, term.operands()[1])?;
    let (types, mut operands) = (draft.operand_types(term), draft.operands(term));
    let indexed = axis..axis + types[2].rank();
    let mut others = (0..window.len()).filter(|own| !indexed.contains(own));
    others.all(|own| draft.holds(window[own].is_whole(&types[1].shape[own]))).then_some(())?;
    operands[1] = draft.value(value);
    for index in &mut operands[2..] {
        *index = draft.slice(*index, window[indexed.clone()].iter().cloned().collect())?;
    }
    draft.push(term.op().clone(), &operands)
}

/// Whether the op gives zeros where the operand at a position has them, if every number is finite.
fn keeps_zeros(draft: &Draft, term: &Term, position: usize, window: &Window) -> bool {
    let is_zero_outside = |class: Id| {
        is_zeros(draft, class) || Placed::of(draft, class).is_some_and(|own| own.window == *window)
    };
    match term.op() {
        Op::Binary(Binary::Multiply) | Op::Matmul | Op::Unary(Unary::Negative) | Op::Cast(_) => {
            true
        }
        Op::Broadcast(_) | Op::Transpose(_) | Op::Reduce { kind: Reduction::Sum, .. } => true,
        Op::Binary(Binary::Divide) => position == 0,
        Op::Binary(Binary::Add | Binary::Subtract) => {
            is_zero_outside(term.operands()[1 - position])
        }
        Op::Where => position > 0 && is_zero_outside(term.operands()[3 - position]),
        _ => false,
    }
}

pub(super) fn linear_of_placed(draft: &mut Draft, term: &Term) -> Option<Value> {
    let (types, shape) = (draft.operand_types(term), &draft.egraph.ty(term.id()).shape);
    if let Op::Opaque { call, result } = term.op() {
        return pullback_of_placed(draft, term, call, *result);
    } else if let Op::Reshape(_) = term.op() {
        let Placed { window, value } = Placed::of(draft, term.operands()[0])?;
        let (window, value) =
            (reshape_window(&window, &types[0].shape, shape, draft.judge)?, draft.value(value));
        let value = draft.reshape(value, window.shape())?;
        return place(draft, value, window, shape);
    }
    let (position, placed) =
        term.operands().iter().take(3).enumerate().find_map(|(k, &class)| {
            Some((
                k,
                Placed::of(draft, class).filter(|own| keeps_zeros(draft, term, k, &own.window))?,
            ))
        })?;
    let mut parts: Vec<Window> = types.iter().map(|ty| Window::whole(&ty.shape)).collect();
    let mut window = Window::whole(shape);
    for axis in 0..shape.len() {
        let needs = along(term.op(), &types, axis, draft.judge);
        let Some(needs) = needs.filter(|needs| needs.reach == Reach::Same) else {
            matches!(term.op(), Op::Reduce { .. }).then_some(())?;
            continue;
        };
        let Some(range) = needs.axis_of(position).map(|own| &placed.window[own]) else { continue };
        window = window.with(axis, range.clone());
        needs.operands().for_each(|(k, own)| parts[k] = parts[k].with(own, range.clone()));
    }
    if *term.op() == Op::Matmul {
        let (summed, other) = (|side: usize| summed_axis(&types, side), 1 - position);
        parts[other] = parts[other].with(summed(other), placed.window[summed(position)].clone());
    }
    let mut operands = Vec::new();
    for (k, (operand, part)) in draft.operands(term).into_iter().zip(parts).enumerate() {
        operands.push(if k == position {
            draft.value(placed.value)
        } else {
            draft.slice(operand, part)?
        });
    }
    let result = draft.push(resized(term.op(), window.shape()), &operands)?;
    place(draft, result, window, shape)
}

/// The vjp of the part of a call that its cotangent is placed in.
fn pullback_of_placed(
    draft: &mut Draft,
    term: &Term,
    call: &Opaque,
    result: usize,
) -> Option<Value> {
    let Callee::Pullback { of, wrt } = &call.callee else { return None };
    let (&cotangent, types) = (term.operands().last()?, draft.operand_types(term));
    let Placed { window, value } = Placed::of(draft, cotangent)?;
    let (op, primals) = (Op::Opaque { call: of.clone(), result: 0 }, &types[..types.len() - 1]);
    let part = Part::of(draft, &op, primals, &draft.egraph.ty(cotangent).shape, &window)?;
    let Op::Opaque { call: of, .. } = resized(&op, part.shape.clone()) else { return None };
    let (mut operands, value) = (part.operands(draft, term)?, draft.value(value));
    operands.push(place(draft, value, part.rest, &part.shape)?);
    let results = wrt.iter().map(|&k| draft.ty(operands[k]).clone()).collect();
    let call = Arc::new(Opaque::new(Callee::Pullback { of, wrt: wrt.clone() }, results));
    let gradient = draft.push(Op::Opaque { call, result }, &operands)?;
    place(draft, gradient, part.needed[wrt[result]].clone(), &primals[wrt[result]].shape)
}
