//! Index arrays whose elements are a linear function of their own position.

use super::super::regrouping::groups;
use super::Draft;
use crate::ir::{Binary, Cond, DType, Dim, Op, Tensor, element_count, strided_span};
use crate::search::egraph::{Id, Term};

/// How many ops deep the formula of an index is read.
const MAX_DEPTH: usize = 10;

/// Element `p` is `start + sum(p[k] * steps[k])`.
pub(super) struct Affine {
    pub start: Dim,
    pub steps: Vec<Dim>,
}

impl Affine {
    /// The formula of a class. Its elements do not wrap.
    pub fn of(draft: &Draft, class: Id) -> Option<Affine> {
        Affine::unwrapped(draft, class, MAX_DEPTH)
    }

    /// The formula of an index that is never negative, and never beyond its axis.
    pub fn inside(draft: &Draft, index: Id, length: &Dim) -> Option<Affine> {
        let affine = Affine::wrapping(draft, index, MAX_DEPTH)?;
        let (least, greatest) = affine.span(&draft.egraph.ty(index).shape);
        draft.holds(least.at_least(0) & greatest.below(length)).then_some(affine)
    }

    /// The least element and the greatest, unless the array is empty.
    fn span(&self, shape: &[Dim]) -> (Dim, Dim) {
        strided_span(shape, &self.steps, &self.start)
    }

    fn unwrapped(draft: &Draft, class: Id, depth: usize) -> Option<Affine> {
        let (ty, affine) = (draft.egraph.ty(class), Affine::wrapping(draft, class, depth)?);
        let ((least, greatest), is_signed) = (affine.span(&ty.shape), ty.dtype != DType::Uint32);
        let fits =
            least.at_least(if is_signed { i32::MIN } else { 0 }) & greatest.at_most(i32::MAX);
        let is_axis =
            affine.start.is(0) && affine.steps.iter().filter(|step| !step.is(0)).eq([&Dim::ONE]);
        (is_axis || draft.holds(fits)).then_some(affine)
    }

    /// The formula, but for multiples of the dtype's range.
    fn wrapping(draft: &Draft, class: Id, depth: usize) -> Option<Affine> {
        let (egraph, depth) = (draft.egraph, depth.checked_sub(1)?);
        let (facts, shape) = (egraph.facts(class), &egraph.ty(class).shape);
        (facts.constant && facts.ty.dtype.is_index()).then_some(())?;
        let leaf = egraph.terms(class).iter().filter(|term| term.operands().is_empty());
        let term: &Term =
            leaf.min_by_key(|term| term.id()).unwrap_or_else(|| egraph.principal(class));
        draft.note_match(term.id());
        let operand = |k: usize| Affine::wrapping(draft, term.operands()[k], depth);
        let from = || &egraph.ty(term.operands()[0]).shape;
        let number = |start: Dim| Affine { start, steps: vec![Dim::ZERO; shape.len()] };
        let mut affine = match term.op() {
            Op::Arange { start, step, .. } => {
                Affine { start: start.clone(), steps: vec![step.clone()] }
            }
            Op::Full { value, .. } => number(i32::try_from(value.integer()?).ok()?.into()),
            Op::Size { value, .. } => number(value.clone()),
            Op::Constant(tensor) => Affine::of_numbers(tensor)?,
            Op::Cast(_) => Affine::unwrapped(draft, term.operands()[0], depth)?,
            Op::Binary(Binary::Add) => operand(0)?.plus(&operand(1)?, &Dim::ONE),
            Op::Binary(Binary::Subtract) => operand(0)?.plus(&operand(1)?, &Dim::from(-1)),
            Op::Binary(Binary::Multiply) => match (operand(0)?, operand(1)?) {
                (a, b) | (b, a) if b.steps.iter().all(|step| step.is(0)) => {
                    number(Dim::ZERO).plus(&a, &b.start)
                }
                _ => return None,
            },
            Op::Broadcast(_) => {
                let is_settled = from().iter().zip(shape.iter()).all(|(a, b)| a.is(1) || a == b);
                operand(0).filter(|_| is_settled)?
            }
            Op::Transpose(order) => {
                let Affine { start, steps } = operand(0)?;
                Affine { start, steps: order.iter().map(|&axis| steps[axis].clone()).collect() }
            }
            Op::Slice(window) => {
                let Affine { start, steps } = operand(0)?;
                let pairs = || steps.iter().zip(window.iter());
                let start = pairs().fold(start, |sum, (step, range)| sum + step * &range.start);
                Affine { start, steps: pairs().map(|(step, range)| step * &range.step).collect() }
            }
            Op::Reshape(_) => operand(0)?.reshaped(draft, from(), shape)?,
            _ => return None,
        };
        (0..shape.len()).filter(|&k| shape[k].is(1)).for_each(|k| affine.steps[k] = Dim::ZERO);
        let overflows = affine.steps.iter().chain([&affine.start]).any(Dim::overflows);
        (!overflows).then_some(affine)
    }

    fn of_numbers(tensor: &Tensor) -> Option<Affine> {
        let number = |at: usize| i32::try_from(tensor.element(at).integer()?).ok().map(i64::from);
        let shape = Some(tensor.shape()).filter(|shape| !shape.contains(&0))?;
        let (start, unit) = (number(0)?, |axis: usize| shape[axis + 1..].iter().product::<usize>());
        let step = |axis| Some(if shape[axis] > 1 { number(unit(axis))? - start } else { 0 });
        let steps: Vec<i64> = (0..shape.len()).map(step).collect::<Option<_>>()?;
        let predicted = |at: usize| {
            let moves = (0..shape.len()).map(|k| (at / unit(k) % shape[k]) as i64 * steps[k]);
            start + moves.sum::<i64>()
        };
        (0..tensor.words().len()).all(|at| number(at) == Some(predicted(at))).then(|| Affine {
            start: start.into(),
            steps: steps.iter().map(|&n| n.into()).collect(),
        })
    }

    /// `self + other * factor`.
    pub fn plus(self, other: &Affine, factor: &Dim) -> Affine {
        let steps = self.steps.iter().zip(&other.steps).map(|(own, other)| own + other * factor);
        Affine { start: &self.start + &other.start * factor, steps: steps.collect() }
    }

    fn reshaped(self, draft: &Draft, from: &[Dim], to: &[Dim]) -> Option<Affine> {
        let mut steps = vec![Dim::ZERO; to.len()];
        for (before, after) in groups(from, to, draft.judge)? {
            let follows =
                |pair: &[usize]| self.steps[pair[0]].equals(&self.steps[pair[1]] * &from[pair[1]]);
            draft.holds(Cond::all(before.windows(2).map(follows))).then_some(())?;
            for &axis in &after {
                steps[axis] =
                    &self.steps[*before.last()?] * element_count(&to[axis + 1..=*after.last()?]);
            }
        }
        Some(Affine { start: self.start, steps })
    }
}
