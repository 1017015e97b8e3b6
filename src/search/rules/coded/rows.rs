//! Moves slices and gathers through ops that work row by row, opaque ones among them.

use std::sync::Arc;

use super::Draft;
use crate::ir::{Dim, Op, Opaque, Scan, Type, Value, Window, element_count};
use crate::search::egraph::Term;

/// An op that treats each position on the leading axes of its first operand apart.
struct RowWise<'a> {
    term: &'a Term,
    axes: usize,
}

impl<'a> RowWise<'a> {
    /// The one that computes the first operand of `user`.
    fn below(draft: &Draft<'a>, user: &Term) -> Option<RowWise<'a>> {
        let rank = |term: &Term, operand: usize| draft.egraph.ty(term.operands()[operand]).rank();
        draft.find(user.operands()[0], |term| {
            let axes = match term.op() {
                Op::Opaque { call, .. } => call.row_axes,
                Op::Scan(Scan { axis, .. }) => *axis,
                Op::Reduce { axes, .. } => axes.iter().next()?,
                Op::Matmul if rank(term, 1) == 2 => rank(term, 0) - 1,
                _ => return None,
            };
            (axes > 0).then_some(RowWise { term, axes })
        })
    }

    fn source(&self, draft: &mut Draft) -> Value {
        draft.value(self.term.operands()[0])
    }

    /// The same op on other rows.
    fn on(&self, draft: &mut Draft, rows: Value) -> Option<Value> {
        let mut op = self.term.op().clone();
        if let Op::Opaque { call, .. } = &mut op {
            let (leading, result) = (&draft.ty(rows).shape[..self.axes], &call.results[0]);
            let result = Type::new(result.dtype, leading.iter().chain(&result.shape[self.axes..]));
            *call = Arc::new(Opaque { results: vec![result], ..Opaque::clone(call) });
        }
        let others = self.term.operands()[1..].iter().map(|&class| draft.value(class));
        let operands: Vec<Value> = [rows].into_iter().chain(others).collect();
        draft.push(op, &operands)
    }
}

pub(super) fn get_of_row_wise(draft: &mut Draft, term: &Term) -> Option<Value> {
    let Op::Slice(window) = term.op() else { return None };
    let op = RowWise::below(draft, term)?;
    let source = op.source(draft);
    let whole = Window::whole(&draft.ty(source).shape);
    let picked: Window = window[..op.axes].iter().chain(&whole[op.axes..]).cloned().collect();
    (picked != whole && draft.holds(picked.is_forward())).then_some(())?;
    let rows = draft.slice(source, picked)?;
    let result = op.on(draft, rows)?;
    let whole = Window::whole(&draft.ty(result).shape);
    draft.slice(result, whole[..op.axes].iter().chain(&window[op.axes..]).cloned().collect())
}

pub(super) fn gather_of_row_wise(draft: &mut Draft, term: &Term) -> Option<Value> {
    let (&Op::Gather { axis }, indices) = (term.op(), &term.operands()[1..]) else { return None };
    let op = RowWise::below(draft, term).filter(|op| axis + indices.len() <= op.axes)?;
    let mut operands = vec![op.source(draft)];
    operands.extend(indices.iter().map(|&index| draft.value(index)));
    let mut rows = draft.push(term.op().clone(), &operands)?;

    // The op names its axes by position, so the rank must stay.
    let shape = draft.ty(rows).shape.clone();
    let (leading, row) = shape.split_at(shape.len() + op.axes - draft.ty(operands[0]).rank());
    if leading.len() != op.axes {
        let flat = std::iter::repeat_n(Dim::ONE, op.axes - 1).chain([element_count(leading)]);
        rows = draft.reshape(rows, flat.chain(row.iter().cloned()).collect())?;
    }
    let result = op.on(draft, rows)?;
    draft.reshape(result, draft.egraph.ty(term.id()).shape.clone())
}
