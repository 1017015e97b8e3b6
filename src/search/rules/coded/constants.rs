//! The values of classes that are the same in every call.

use std::sync::Arc;

use super::Draft;
use crate::ir::interpret;
use crate::ir::{Dim, Op, Sizes, Tensor, Value, element_count, size};
use crate::search::egraph::{Id, Term, Terms};

/// The most elements, and ops, that the optimizer evaluates to learn one constant.
const MAX_ELEMENTS: usize = 1 << 16;
const MAX_OPS: u32 = 48;

/// How many ops a gather of many elements counts as. A chain of gathers composes its indices in
/// many ways, and what comes of more than one or two is hardly ever regular.
const LONG_GATHER: u32 = 16;

/// The most elements in a literal that folding writes into the program.
const MAX_LITERAL: usize = 64;

pub(super) fn fold_small_array(draft: &mut Draft, term: &Term) -> Option<Value> {
    let facts = draft.egraph.facts(term.id());
    if !facts.constant || term.operands().is_empty() || matches!(term.op(), Op::Broadcast(_)) {
        return None;
    }
    let is_literal = |term: &Term| matches!(term.op(), Op::Constant(_) | Op::Full { .. });
    if draft.egraph.terms(term.id()).iter().any(is_literal) {
        return None;
    }
    let tensor = value_of(draft.egraph, term.id(), MAX_LITERAL)?;
    match tensor.words() {
        [first, rest @ ..] if rest.iter().all(|word| word == first) => {
            draft.full(tensor.element(0), facts.ty.clone())
        }
        _ => draft.push(Op::Constant(Arc::new(tensor)), &[]),
    }
}

/// The value of a constant class with at most `limit` elements.
pub(super) fn value_of(egraph: &Terms, class: Id, limit: usize) -> Option<Tensor> {
    let shape =
        egraph.ty(class).known_shape().filter(|shape| size(shape) <= limit.min(MAX_ELEMENTS))?;
    expand(compact_value_of(egraph, class, MAX_ELEMENTS)?, &shape)
}

/// The value of a constant class, with length 1 on the axes along which it is a broadcast.
/// No step on the way may have more than `limit` elements.
pub(super) fn compact_value_of(egraph: &Terms, class: Id, limit: usize) -> Option<Tensor> {
    let evaluation = Evaluation { egraph, limit };
    evaluation.fuel_after(class, MAX_OPS)?;
    evaluation.compact(class)
}

struct Evaluation<'a> {
    egraph: &'a Terms,
    limit: usize,
}

impl Evaluation<'_> {
    fn term(&self, class: Id) -> &Term {
        let leaf = self.egraph.terms(class).iter().find(|term| term.operands().is_empty());
        leaf.unwrap_or_else(|| self.egraph.principal(class))
    }

    /// The fuel that evaluating the class would leave; `None` if it is too little, or the class is
    /// not constant.
    fn fuel_after(&self, class: Id, fuel: u32) -> Option<u32> {
        if !self.egraph.facts(class).constant {
            return None;
        }
        let term = self.term(class);
        let is_long = || element_count(&self.egraph.ty(class).shape).typical() > MAX_LITERAL as i64;
        let cost = match term.op() {
            Op::Gather { .. } | Op::TakeAlong { .. } if is_long() => LONG_GATHER,
            _ => 1,
        };
        let left = fuel.checked_sub(cost)?;
        term.operands().iter().try_fold(left, |left, &operand| self.fuel_after(operand, left))
    }

    fn compact(&self, class: Id) -> Option<Tensor> {
        let (egraph, term) = (self.egraph, self.term(class));
        let (op, ty) = (term.op(), egraph.ty(class));
        let operands = term.operands().iter().map(|&operand| self.compact(operand));
        let mut operands: Vec<Tensor> = operands.collect::<Option<_>>()?;
        let small = |shape: &Vec<usize>| size(shape) <= self.limit;
        let shapes: Vec<Vec<usize>> = match op {
            Op::Full { value, .. } => {
                return Tensor::new(ty.dtype, &vec![1; ty.rank()], [*value]).ok();
            }
            Op::Broadcast(_) => return operands.pop(),
            _ if operands.iter().any(|operand| !op.is_reproducible(operand.dtype())) => {
                return None;
            }
            _ if op.is_elementwise() => {
                let length =
                    |axis| operands.iter().map(|x| x.shape()[axis]).find(|&n| n != 1).unwrap_or(1);
                vec![(0..ty.rank()).map(length).collect(); operands.len()]
            }
            _ => {
                ty.known_shape().filter(small)?;
                term.operands()
                    .iter()
                    .map(|&x| egraph.ty(x).known_shape())
                    .collect::<Option<_>>()?
            }
        };
        shapes.iter().all(small).then_some(())?;
        let expanded = operands.into_iter().zip(&shapes).map(|(x, shape)| expand(x, shape));
        let expanded: Vec<Tensor> = expanded.collect::<Option<_>>()?;
        interpret::apply(op, &expanded.iter().collect::<Vec<_>>(), &Sizes::new()).ok()
    }
}

fn expand(tensor: Tensor, shape: &[usize]) -> Option<Tensor> {
    if tensor.shape() == shape {
        return Some(tensor);
    }
    let op = Op::Broadcast(shape.iter().map(|&length| Dim::from(length)).collect());
    interpret::apply(&op, &[&tensor], &Sizes::new()).ok()
}
