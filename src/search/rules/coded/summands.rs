//! Reads a value as a flat sum of terms, each over all of it or placed in a window of zeros.

use rustc_hash::FxHashSet;

use super::Draft;
use crate::ir::{Binary, Mode, Op, Range, Scalar, Unary, Value, Window};
use crate::search::egraph::{Id, Term};

/// A sum is not read through more constant factors than this, since each term repeats them all.
const MAX_FACTORS: usize = 4;

#[derive(Clone)]
pub(super) struct Summand {
    pub class: Id,
    /// Where it is placed, unless it covers the sum.
    pub window: Option<Window>,
    pub negated: bool,
    /// Multiplications and divisions by finite constants, outermost first.
    factors: Vec<(Binary, Scalar)>,
}

impl Summand {
    fn of(&self, class: Id) -> Summand {
        Summand { class, ..self.clone() }
    }

    fn negated(self) -> Summand {
        Summand { negated: !self.negated, ..self }
    }

    fn placed(self, window: &Window) -> Summand {
        let window = self.window.map_or_else(|| window.clone(), |outer| outer.then(window));
        Summand { window: Some(window), ..self }
    }

    /// This term, and the same with one more sign or factor taken out of its class each time.
    pub fn unscalings(self, draft: &Draft) -> Vec<Summand> {
        let inner = |outer: &Summand| draft.find(outer.class, |term| outer.scaled(draft, term));
        std::iter::successors(Some(self), inner).take(MAX_FACTORS + 1).collect()
    }

    /// The operand, if the term only negates or scales it.
    fn scaled(&self, draft: &Draft, term: &Term) -> Option<Summand> {
        match (term.op(), term.operands()) {
            (Op::Unary(Unary::Negative), &[x]) => Some(self.of(x).negated()),
            (&Op::Binary(op @ (Binary::Multiply | Binary::Divide)), &[x, factor]) => {
                let factor = draft.fill(factor).filter(|factor| {
                    let real = matches!(factor, Scalar::Int(_) | Scalar::Float(_));
                    real && factor.is_finite()
                        && !factor.is_zero()
                        && self.factors.len() < MAX_FACTORS
                })?;
                let mut inner = self.of(x);
                inner.factors.push((op, factor));
                Some(inner)
            }
            _ => None,
        }
    }

    /// The terms that add up to this one, and whether the op places one of them.
    fn split(&self, draft: &Draft, term: &Term) -> Option<(Vec<Summand>, bool)> {
        let is_zero = |class: Id| draft.fill(class).is_some_and(Scalar::is_zero);
        Some(match (term.op(), term.operands()) {
            (Op::Binary(Binary::Add), &[a, b]) => (vec![self.of(a), self.of(b)], false),
            (Op::Binary(Binary::Subtract), &[a, b]) => {
                (vec![self.of(a), self.of(b).negated()], false)
            }
            (Op::Update { window, mode }, &[base, value])
                if *mode == Mode::Inc || is_zero(base) =>
            {
                draft.holds(window.is_forward()).then_some(())?;
                (vec![self.of(base), self.of(value).placed(window)], true)
            }
            (Op::Pad { widths, value }, &[x]) if value.is_zero() => {
                let ranges = widths.iter().zip(draft.egraph.ty(x).shape.iter());
                let window =
                    ranges.map(|((before, _), length)| Range::new(before, 1, length)).collect();
                (vec![self.of(x).placed(&window)], true)
            }
            _ => (vec![self.scaled(draft, term)?], false),
        })
    }

    /// Applies the factors, but not the sign, to a value.
    pub fn scale(&self, draft: &mut Draft, value: Value) -> Option<Value> {
        self.factors.iter().rev().try_fold(value, |value, &(op, factor)| {
            let factor = draft.full(factor, draft.ty(value).clone())?;
            draft.push(Op::Binary(op), &[value, factor])
        })
    }
}

/// The terms of the sum that `root` ends, in order, if one of them is placed. A part that places
/// nothing stays one term, as it was written.
pub(super) fn summands(draft: &Draft, root: &Term) -> Option<Vec<Summand>> {
    struct Visit {
        summand: Summand,
        parent: usize,
        places: bool,
    }
    let egraph = draft.egraph;
    let whole = Summand { class: root.id(), window: None, negated: false, factors: Vec::new() };
    // The oldest term that reads as a sum speaks for its class.
    let reads = |term: &Term| whole.split(draft, term).is_some();
    let older = |term: &Term| term.id() < root.id() && reads(term);
    let continues = |user: &Term| *user.op() == Op::Binary(Binary::Add) || reads(user);
    if draft.is_inner(root.id(), continues)
        || !reads(root)
        || egraph.terms(root.id()).iter().any(older)
    {
        return None;
    }
    let mut visits: Vec<Visit> = Vec::new();
    let mut opened = FxHashSet::default();
    let mut pending = vec![(whole.clone(), 0)];
    while let Some((summand, parent)) = pending.pop() {
        let class = egraph.find(summand.class);
        if draft.fill(class).is_some_and(Scalar::is_zero) {
            continue;
        }
        let open = (visits.is_empty() || !draft.is_shared(class)) && opened.insert(class);
        let split = open.then(|| draft.find(class, |term| summand.split(draft, term))).flatten();
        let (parts, places) = split.unwrap_or_default();
        pending.extend(parts.into_iter().rev().map(|part| (part, visits.len())));
        visits.push(Visit { summand, parent, places });
    }
    for child in (1..visits.len()).rev() {
        let Visit { parent, places, .. } = visits[child];
        visits[parent].places |= places;
    }
    visits.first()?.places.then_some(())?;
    let is_term = |visit: &&Visit| !visit.places && visits[visit.parent].places;
    Some(visits.iter().filter(is_term).map(|visit| visit.summand.clone()).collect())
}
