//! Reads a value as a sum of terms, each over all of it or placed in a window of zeros. The
//! brackets are kept, since they decide what is rounded away.

use rustc_hash::FxHashSet;

use super::Draft;
use super::addends::Addends;
use crate::ir::{Binary, Mode, Op, Range, Scalar, Unary, Value, Window};
use crate::search::egraph::{Id, Term};

/// A sum is not read through more constant factors than this, since each term may repeat them all.
const MAX_FACTORS: usize = 4;

/// A multiplication or a division by a finite constant other than zero. It keeps a zero a zero.
pub(super) type Factor = (Binary, Scalar);

/// A multiple of a class.
#[derive(Clone)]
pub(super) struct Summand {
    pub class: Id,
    /// Where it lies in the whole sum, unless it covers that.
    pub window: Option<Window>,
    pub negated: bool,
    /// Outermost first.
    pub factors: Vec<Factor>,
}

impl Summand {
    pub fn whole(class: Id) -> Summand {
        Summand { class, window: None, negated: false, factors: Vec::new() }
    }

    /// Another class, in the same place.
    fn part(&self, class: Id) -> Summand {
        Summand { window: self.window.clone(), ..Summand::whole(class) }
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

    /// The same value as a multiple of the operand, if the term only negates or scales that.
    pub fn scaled(&self, draft: &Draft, term: &Term) -> Option<Summand> {
        match (term.op(), term.operands()) {
            (Op::Unary(Unary::Negative), &[class]) => {
                Some(Summand { class, negated: !self.negated, ..self.clone() })
            }
            (&Op::Binary(op @ (Binary::Multiply | Binary::Divide)), &[class, factor]) => {
                let factor = draft.fill(factor).filter(|factor| {
                    let real = matches!(factor, Scalar::Int(_) | Scalar::Float(_));
                    real && factor.is_finite() && !factor.is_zero()
                })?;
                let mut inner = Summand { class, ..self.clone() };
                inner.factors.push((op, factor));
                Some(inner)
            }
            _ => None,
        }
    }

    /// The parts that add up to this one's class, and whether the op places one of them.
    fn split(&self, draft: &Draft, term: &Term) -> Option<(Vec<Summand>, bool)> {
        let is_zero = |class: Id| draft.fill(class).is_some_and(Scalar::is_zero);
        Some(match (term.op(), term.operands()) {
            (Op::Binary(Binary::Add), &[a, b]) => (vec![self.part(a), self.part(b)], false),
            (Op::Binary(Binary::Subtract), &[a, b]) => {
                (vec![self.part(a), Summand { negated: true, ..self.part(b) }], false)
            }
            (Op::Update { window, mode }, &[base, value])
                if (*mode == Mode::Inc || is_zero(base)) && draft.holds(window.is_forward()) =>
            {
                (vec![self.part(base), self.part(value).placed(window)], true)
            }
            (Op::Pad { widths, value }, &[x]) if value.is_zero() => {
                let ranges = widths.iter().zip(draft.egraph.ty(x).shape.iter());
                let window =
                    ranges.map(|((before, _), length)| Range::new(before, 1, length)).collect();
                (vec![self.part(x).placed(&window)], true)
            }
            _ => (vec![self.part(self.class).scaled(draft, term)?], false),
        })
    }
}

/// Applies factors, given outermost first, to a value.
pub(super) fn scale(draft: &mut Draft, value: Value, factors: &[Factor]) -> Option<Value> {
    factors.iter().rev().try_fold(value, |value, &(op, factor)| {
        let factor = draft.full(factor, draft.ty(value).clone())?;
        draft.push(Op::Binary(op), &[value, factor])
    })
}

pub(super) fn signed(draft: &mut Draft, value: Value, negated: bool) -> Option<Value> {
    if negated { draft.push(Op::Unary(Unary::Negative), &[value]) } else { Some(value) }
}

/// A part of a sum. Its sign and factors are those between it and its parent.
struct Part {
    summand: Summand,
    parent: usize,
    /// Whether it places a term, or has a part that does.
    places: bool,
}

/// A sum as it is written. Each part comes before its own parts, and those from left to right.
pub(super) struct Sum(Vec<Part>);

impl Sum {
    /// The sum that `root` ends, if one of its terms is placed. A part that places nothing stays
    /// one term.
    pub fn read(draft: &Draft, root: &Term) -> Option<Sum> {
        let egraph = draft.egraph;
        let whole = Summand::whole(root.id());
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
        let mut parts: Vec<Part> = Vec::new();
        let mut opened = FxHashSet::default();
        let mut pending = vec![(whole.clone(), 0, 0)];
        while let Some((summand, parent, outer_factors)) = pending.pop() {
            let class = egraph.find(summand.class);
            if draft.fill(class).is_some_and(Scalar::is_zero) {
                continue;
            }
            let factors = outer_factors + summand.factors.len();
            let open = (parts.is_empty() || !draft.is_shared(class))
                && factors <= MAX_FACTORS
                && opened.insert(class);
            let split = open.then(|| draft.find(class, |term| summand.split(draft, term)));
            let (own, places) = split.flatten().unwrap_or_default();
            pending.extend(own.into_iter().rev().map(|part| (part, parts.len(), factors)));
            parts.push(Part { summand, parent, places });
        }
        for child in (1..parts.len()).rev() {
            let Part { parent, places, .. } = parts[child];
            parts[parent].places |= places;
        }
        parts.first()?.places.then_some(Sum(parts))
    }

    /// Each term with a number of its own, without the signs and factors that stand around it.
    pub fn terms(&self) -> impl Iterator<Item = (usize, Summand)> {
        let is_term = |(_, part): &(usize, &Part)| !part.places && self.0[part.parent].places;
        let terms = self.0.iter().enumerate().filter(is_term);
        terms.map(|(number, Part { summand, .. })| (number, summand.part(summand.class)))
    }

    /// The same sum without brackets. `replace` may give another form for the term of a number.
    pub fn addends(
        &self,
        draft: &mut Draft,
        mut replace: impl FnMut(usize) -> Option<Addends>,
    ) -> Option<Addends> {
        let ty = draft.egraph.ty(self.0[0].summand.class);
        let mut sums: Vec<Addends> = self.0.iter().map(|_| Addends::default()).collect();
        for (number, Summand { class, window, .. }) in self.terms() {
            sums[number] =
                replace(number).unwrap_or_else(|| Addends::one(window, draft.value(class)));
        }
        for (number, Part { summand, parent, .. }) in self.0.iter().enumerate().skip(1).rev() {
            let own = std::mem::take(&mut sums[number]).multiple(draft, summand, ty)?;
            sums[*parent] = own.plus(draft, std::mem::take(&mut sums[*parent]), ty)?;
        }
        Some(sums.swap_remove(0))
    }
}
