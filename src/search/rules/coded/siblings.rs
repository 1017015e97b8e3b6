//! The same op on each row of a batch, as one op with a batch axis.

use super::Draft;
use crate::ir::{Dim, Op, Scan, Sort, Value, element_count};
use crate::search::egraph::{Id, Term};

/// Fewer calls are not worth the stacking of their operands.
const MIN_SIBLINGS: usize = 3;

pub(super) fn concatenate_of_siblings(draft: &mut Draft, term: &Term) -> Option<Value> {
    let &Op::Concatenate { axis } = term.op() else { return None };
    let egraph = draft.egraph;
    let pieces = Some(term.operands()).filter(|pieces| pieces.len() >= MIN_SIBLINGS)?;
    let before_stacking = |&piece: &Id| {
        let (before, [unit, after @ ..]) = egraph.ty(piece).shape.split_at(axis) else {
            return None;
        };
        draft.find(piece, |inner| {
            let source =
                *inner.operands().first().filter(|_| matches!(inner.op(), Op::Reshape(_)))?;
            (unit.is(1) && *egraph.ty(source).shape == [before, after].concat()).then_some(source)
        })
    };
    let stacked: Option<Vec<Id>> = pieces.iter().map(before_stacking).collect();
    let (batch, at) = stacked.as_deref().into_iter().chain([pieces]).find_map(|pieces| {
        egraph.terms(pieces[0]).iter().find_map(|model| batched(draft, pieces, model))
    })?;
    let mut order: Vec<usize> = (0..draft.ty(batch).rank()).filter(|&own| own != at).collect();
    order.insert(axis, at);
    let batch =
        if at == axis { batch } else { draft.push(Op::Transpose(order.into()), &[batch])? };
    draft.reshape(batch, egraph.ty(term.id()).shape.clone())
}

/// The pieces side by side along a new axis, and that axis.
fn batched(draft: &mut Draft, pieces: &[Id], model: &Term) -> Option<(Value, usize)> {
    let (op, at) = match model.op() {
        Op::Gather { axis } => (model.op().clone(), *axis),
        Op::TakeAlong { axis } => (Op::TakeAlong { axis: axis + 1 }, 0),
        Op::Scan(scan) => (Op::Scan(Scan { axis: scan.axis + 1, ..*scan }), 0),
        Op::Sort(sort) => (Op::Sort(Sort { axis: sort.axis + 1, ..sort.clone() }), 0),
        Op::Matmul => (Op::Matmul, 0),
        _ => return None,
    };
    let (egraph, types) = (draft.egraph, draft.operand_types(model));
    let is_alike = |own: &Term| own.op() == model.op() && draft.operand_types(own) == types;
    let operands = |&piece: &Id| draft.find(piece, |own| is_alike(own).then(|| own.operands()));
    let siblings: Vec<&[Id]> = pieces.iter().map(operands).collect::<Option<_>>()?;
    let is_common =
        |k: usize| siblings.iter().all(|own| egraph.find(own[k]) == egraph.find(siblings[0][k]));
    let stack = |draft: &mut Draft, k: usize, axis: usize| {
        let values: Vec<Value> = siblings.iter().map(|own| draft.value(own[k])).collect();
        draft.stack(&values, axis)
    };
    let mut operands: Vec<Value> =
        (1..types.len()).map(|k| stack(draft, k, 0)).collect::<Option<_>>()?;
    let is_gather = matches!(op, Op::Gather { .. });
    let mut first =
        if is_gather && is_common(0) { draft.value(siblings[0][0]) } else { stack(draft, 0, at)? };
    if is_gather && !is_common(0) {
        let indices = draft.ty(operands[0]).clone();
        operands.insert(0, draft.positions(&indices, 0)?);
    } else if op == Op::Matmul && types[1].rank() == 2 {
        let (rows, [terms]) = types[0].shape.split_at(types[0].rank() - 1) else { return None };
        first = draft
            .reshape(first, [pieces.len().into(), element_count(rows), terms.clone()].into())?;
        if is_common(1) {
            operands[0] = draft.value(siblings[0][1]);
        }
    }
    operands.insert(0, first);
    let result = draft.push(op, &operands)?;
    let mut shape = egraph.ty(pieces[0]).shape.to_vec();
    shape.insert(at, Dim::from(pieces.len()));
    Some((draft.reshape(result, shape.into())?, at))
}
