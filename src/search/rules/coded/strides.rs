//! Gathers and scatters by affine indices, and slices of strided views.

use super::Draft;
use super::affine::Affine;
use crate::ir::{Binary, Cond, DType, Dim, Mode, Op, Range, Scalar, Value, element_count};
use crate::search::egraph::{Id, Term};

pub(super) fn gather_as_strided(draft: &mut Draft, term: &Term) -> Option<Value> {
    let (&Op::Gather { axis }, [source, indices @ ..]) = (term.op(), term.operands()) else {
        return None;
    };
    let (from, picked) = (&draft.egraph.ty(*source).shape, &draft.egraph.ty(indices[0]).shape);
    // One run along one axis is a slice.
    (indices.len() > 1 || picked.len() > 1).then_some(())?;
    let formulas =
        (axis..).zip(indices).map(|(axis, &index)| Affine::inside(draft, index, &from[axis]));
    let formulas: Vec<Affine> = formulas.collect::<Option<_>>()?;
    let source = draft.value(*source);
    let unit = |axis: usize| element_count(&from[axis + 1..]);
    let origin = Affine { start: Dim::ZERO, steps: vec![Dim::ZERO; picked.len()] };
    let flat = (axis..).zip(&formulas).fold(origin, |sum, (axis, own)| sum.plus(own, &unit(axis)));
    let after = (axis + indices.len()..from.len()).map(unit);
    let strides = (0..axis).map(unit).chain(flat.steps).chain(after).collect();
    let shape = draft.egraph.ty(term.id()).shape.clone();
    draft.push(Op::Strided { shape, strides, offset: flat.start }, &[source])
}

pub(super) fn diagonal_as_comparison(draft: &mut Draft, term: &Term) -> Option<Value> {
    let (&Op::Scatter { axis, mode, .. }, &[base, value, i, j]) = (term.op(), term.operands())
    else {
        return None;
    };
    let (ty, [count]) = (draft.egraph.ty(base), &draft.egraph.ty(i).shape[..]) else { return None };
    let (rows, columns) = (&ty.shape[axis], &ty.shape[axis + 1]);
    let (i, j) = (Affine::inside(draft, i, rows)?, Affine::inside(draft, j, columns)?);
    let from_edge_to_edge = Cond::all([
        i.steps[0].equals(1) & j.steps[0].equals(1) & count.at_least(1),
        i.start.equals(0) | j.start.equals(0),
        (&i.start + count).equals(rows) | (&j.start + count).equals(columns),
    ]);
    draft.holds(from_edge_to_edge).then_some(())?;

    let numbers = ty.with_dtype(DType::Int32);
    let column_of_row = draft.counting(&numbers, axis, &j.start - &i.start)?;
    let column = draft.positions(&numbers, axis + 1)?;
    let is_on_it = draft.binary(Binary::Equal, column_of_row, column)?;
    let mut widths = vec![(Dim::ZERO, Dim::ZERO); ty.rank() - 1];
    widths[axis] = (i.start.clone(), rows - &i.start - count);
    let (base, value) = (draft.value(base), draft.value(value));
    let pad = Op::Pad { widths: widths.into(), value: Scalar::Int(0).cast(ty.dtype) };
    let value = draft.push(pad, &[value])?;
    let value = draft.reshape(value, ty.with_length(axis + 1, Dim::ONE).shape)?;
    let mut value = draft.broadcast(value, ty.shape.clone())?;
    if mode == Mode::Inc {
        value = draft.binary(Binary::Add, base, value)?;
    }
    draft.push(Op::Where, &[is_on_it, value, base])
}

pub(super) fn get_of_strided(draft: &mut Draft, term: &Term) -> Option<Value> {
    let Op::Slice(window) = term.op() else { return None };
    let (strides, offset, flat) = draft.find(term.operands()[0], |view| match view.op() {
        Op::Strided { strides, offset, .. } => Some((strides, offset, view.operands()[0])),
        _ => None,
    })?;
    draft.is_partly_used(term.operands()[0]).then_some(())?;
    let (mut lowest, mut axes) = (offset.known()?, Vec::new());
    for (range, stride) in window.iter().zip(strides.iter()) {
        let last = range.count.known().filter(|&count| count > 0)? - 1;
        let step = if last == 0 { 0 } else { (stride * &range.step).known()? };
        lowest = lowest.checked_add((stride * &range.start).known()? + step.min(0) * last)?;
        axes.push((step, last));
    }
    // MLX flattens the operand first, so the box is sought in each shape that it has had.
    let egraph = draft.egraph;
    let is_reshape = |term: &&Term| matches!(term.op(), Op::Reshape(_));
    let sources = egraph.terms(flat).iter().filter(is_reshape).map(|term| term.operands()[0]);
    let shapes = sources.flat_map(|source| {
        [source].into_iter().chain(egraph.users(source).filter(is_reshape).map(Term::id))
    });
    let boxes = shapes.chain([flat]).filter_map(|source| Bounds::of(draft, source, lowest, &axes));
    let Bounds { source, lengths, corner, extents } =
        boxes.min_by_key(|bounds| bounds.extents.iter().product::<i64>())?;
    (extents != lengths).then_some(())?;
    let in_box = |&(step, _): &(i64, i64)| {
        let moves = digits(step.abs(), &lengths).into_iter().zip(&extents);
        step.signum() * moves.fold(0, |outer, (by, extent)| outer * extent + by)
    };
    let offset: i64 = axes.iter().map(|axis| -in_box(axis).min(0) * axis.1).sum();
    let strides = axes.iter().map(|axis| in_box(axis).into()).collect();
    let part = corner.iter().zip(&extents).map(|(&start, &count)| Range::new(start, 1, count));
    let source = draft.value(source);
    let part = draft.slice(source, part.collect())?;
    draft.push(Op::Strided { shape: window.shape(), strides, offset: offset.into() }, &[part])
}

/// The box of an array that holds all that a strided view reads.
struct Bounds {
    source: Id,
    lengths: Vec<i64>,
    corner: Vec<i64>,
    extents: Vec<i64>,
}

impl Bounds {
    /// `axes` has the step and the last position of each axis of the view.
    fn of(draft: &Draft, source: Id, lowest: i64, axes: &[(i64, i64)]) -> Option<Bounds> {
        let lengths = draft.egraph.ty(source).shape.iter().map(Dim::known);
        let lengths: Vec<i64> = lengths.collect::<Option<_>>()?;
        let (corner, mut extents) = (digits(lowest, &lengths), vec![1; lengths.len()]);
        for &(step, last) in axes {
            let moves = digits(step.abs(), &lengths);
            extents.iter_mut().zip(moves).for_each(|(extent, by)| *extent += by * last);
        }
        let fits = (0..lengths.len()).all(|axis| corner[axis] + extents[axis] <= lengths[axis]);
        fits.then_some(Bounds { source, lengths, corner, extents })
    }
}

/// The coordinates of a place in row-major order.
fn digits(place: i64, lengths: &[i64]) -> Vec<i64> {
    let digit = |axis: usize| place / lengths[axis + 1..].iter().product::<i64>() % lengths[axis];
    (0..lengths.len()).map(digit).collect()
}
