//! Maxima, minima and choices.

use super::{Atom, Dim, Term};
use crate::ir::limits::{MAX_FORMULA, MAX_LENGTH};

impl Dim {
    /// `max(self, 0)`.
    pub(crate) fn positive_part(&self) -> Dim {
        if let Some(value) = self.known() {
            return value.max(0).into();
        }
        if self.is_never_negative() {
            return self.clone();
        }
        let negated = -self;
        if negated.is_never_negative() {
            return Dim::ZERO;
        }
        match self.lone_atom() {
            Some((Atom::PositivePart(inner), offset)) => (inner + offset).positive_part(),
            // The other spelling would add terms at each step of a chain of slices.
            _ if self.weight() > MAX_FORMULA => Atom::PositivePart(self.clone()).into_dim(),
            // Of x and -x only one is kept inside, so that min and max have one spelling.
            _ if self.terms().last().is_some_and(|term| term.factor < 0) => {
                self + negated.positive_part()
            }
            _ => Atom::PositivePart(self.clone()).into_dim(),
        }
    }

    /// The greater of the two.
    pub fn maximum(&self, other: impl Into<Dim>) -> Dim {
        let other = other.into();
        match self.plainly_at_most(&other) {
            Some(true) => other,
            Some(false) => self.clone(),
            None => (self - &other).positive_part() + other,
        }
    }

    /// The lesser of the two.
    pub fn minimum(&self, other: impl Into<Dim>) -> Dim {
        let other = other.into();
        match self.plainly_at_most(&other) {
            Some(true) => self.clone(),
            Some(false) => other,
            None => self - (self - other).positive_part(),
        }
    }

    /// Orders two numbers, or a formula and a number beyond its reach, as hosts spell "no limit".
    fn plainly_at_most(&self, other: &Dim) -> Option<bool> {
        let is_beyond = |number: i64, formula: &Dim| {
            let size = number.unsigned_abs();
            size > MAX_LENGTH as u64 && formula.reach().is_some_and(|reach| reach < size)
        };
        match (self.known(), other.known()) {
            (Some(left), Some(right)) => Some(left <= right),
            (Some(left), None) => is_beyond(left, other).then_some(left < 0),
            (None, Some(right)) => is_beyond(right, self).then_some(right > 0),
            (None, None) => None,
        }
    }

    /// A bound on the magnitude in every call, if there is one of 64 bits.
    fn reach(&self) -> Option<u64> {
        self.summary().map_or(Some(self.constant().unsigned_abs()), |summary| summary.reach)
    }

    /// `yes` where `self >= 0`, and `no` elsewhere.
    pub(crate) fn choose(&self, yes: impl Into<Dim>, no: impl Into<Dim>) -> Dim {
        let (yes, no) = (yes.into(), no.into());
        if yes == no || self.is_never_negative() {
            yes
        } else if (Dim::from(-1) - self).is_never_negative() {
            no
        } else {
            Atom::Choice(self.clone(), yes, no).into_dim()
        }
    }
}

pub(super) fn reach(terms: &[Term], constant: i64) -> Option<u64> {
    let atom = |atom: &Atom| match atom {
        Atom::Length(_) => Some(MAX_LENGTH as u64),
        Atom::Integer(_) | Atom::Unreduced(..) => None,
        Atom::Quotient(inner, _) | Atom::PositivePart(inner) => inner.reach(),
        Atom::Choice(_, yes, no) => Some(yes.reach()?.max(no.reach()?)),
    };
    terms.iter().try_fold(constant.unsigned_abs(), |sum, term| {
        let times = |product: u64, next| product.checked_mul(atom(next)?);
        sum.checked_add(term.product.iter().try_fold(term.factor.unsigned_abs(), times)?)
    })
}
