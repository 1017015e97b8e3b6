//! Gathers that take the place of other work.

use super::Draft;
use crate::ir::{Axes, Binary, DType, Dim, Op, Range, Reduction, Type, Value};
use crate::search::egraph::Term;

pub(super) fn take_along_as_gather(draft: &mut Draft, term: &Term) -> Option<Value> {
    let (&Op::TakeAlong { axis }, &[source, index]) = (term.op(), term.operands()) else {
        return None;
    };
    let (egraph, ty) = (draft.egraph, draft.egraph.ty(index));
    draft.has_one_user(source).then_some(())?;
    let repeated = |term: &Term| matches!(term.op(), Op::Broadcast(_)).then(|| term.operands()[0]);
    let compact = &egraph.ty(draft.find(index, repeated).unwrap_or(index)).shape;
    let varying = || (0..ty.rank()).filter(|&own| own == axis || !compact[own].is(1));
    let indexed = varying().min()?..varying().max()? + 1;
    // An axis that has no index is not checked, so it must have an element to read the index from.
    let others = (0..ty.rank()).filter(|own| !indexed.contains(own));
    others.into_iter().all(|own| draft.holds(ty.shape[own].at_least(1))).then_some(())?;
    let range = |own| Range::whole(if indexed.contains(&own) { &ty.shape[own] } else { &Dim::ONE });
    let (index, ty_of_indices) =
        (draft.value(index), Type::new(ty.dtype, &ty.shape[indexed.clone()]));
    let index = draft.slice(index, (0..ty.rank()).map(range).collect())?;
    let mut operands = vec![draft.value(source)];
    for own in indexed.clone() {
        operands.push(match own == axis {
            true => draft.reshape(index, ty_of_indices.shape.clone())?,
            false => draft.positions(&ty_of_indices, own - indexed.start)?,
        });
    }
    draft.push(Op::Gather { axis: indexed.start }, &operands)
}

pub(super) fn elements_of_matmul(draft: &mut Draft, term: &Term) -> Option<Value> {
    let (&Op::Gather { axis }, &[product, ref batch @ .., row, column]) =
        (term.op(), term.operands())
    else {
        return None;
    };
    let (egraph, ty) = (draft.egraph, draft.egraph.ty(term.id()));
    let picks_elements = axis + batch.len() + 2 == egraph.ty(product).rank();
    (picks_elements && ty.dtype.is_float() && draft.is_partly_used(product)).then_some(())?;
    let operands =
        draft.find(product, |inner| (*inner.op() == Op::Matmul).then(|| inner.operands()))?;
    let rank = egraph.ty(operands[1]).rank();
    let (a, b) = (draft.value(operands[0]), draft.value(operands[1]));
    let b = draft.push(Op::Transpose((0..rank - 2).chain([rank - 1, rank - 2]).collect()), &[b])?;
    // A matrix product has 32 bits or more for its terms.
    let wide = ty.dtype.promote(DType::Float32);
    let mut vectors = |matrices: Value, axis: usize, batch: &[_], index| {
        let indices = batch.iter().chain([&index]).map(|&index| draft.value(index));
        let operands: Vec<Value> = [matrices].into_iter().chain(indices).collect();
        let vectors = draft.push(Op::Gather { axis }, &operands)?;
        draft.cast(vectors, wide)
    };
    let rows = vectors(a, axis, batch, row)?;
    let columns =
        if rank == 2 { vectors(b, 0, &[], column) } else { vectors(b, axis, batch, column) }?;
    let terms = draft.binary(Binary::Multiply, rows, columns)?;
    let sums =
        draft.push(Op::Reduce { kind: Reduction::Sum, axes: Axes::one(ty.rank()) }, &[terms])?;
    let sums = draft.cast(sums, ty.dtype)?;
    draft.reshape(sums, ty.shape.clone())
}
