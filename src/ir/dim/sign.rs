//! Shows that a formula is never negative. Sound, and incomplete: `false` means "not shown".

use super::{Atom, Dim, Term};

/// Case splits allowed for one question.
const FUEL: u32 = 96;

/// Formulas heavier than this are not worth a search.
const MAX_WEIGHT: usize = 64;

impl Dim {
    #[inline]
    pub(crate) fn is_never_negative(&self) -> bool {
        match self.known() {
            Some(value) => value >= 0,
            None => self.shown_not_negative(&mut if self.weight() > MAX_WEIGHT { 0 } else { FUEL }),
        }
    }

    fn is_plainly_not_negative(&self) -> bool {
        let plain = |term: &Term| term.factor > 0 && term.product.iter().all(Atom::is_not_negative);
        self.constant() >= 0 && self.terms().iter().all(plain)
    }

    /// Replaces one compound atom by bounds on it, and asks again.
    fn shown_not_negative(&self, fuel: &mut u32) -> bool {
        if self.is_plainly_not_negative() {
            return true;
        }
        if *fuel == 0 {
            return false;
        }
        *fuel -= 1;
        let Some((atom, factor, rest)) = self.isolate_compound_atom() else { return false };
        let rising = factor.is_plainly_not_negative();
        let falling = (-&factor).is_plainly_not_negative();
        let mut holds_at = |value: &Dim| (&factor * value + &rest).shown_not_negative(fuel);
        match atom {
            Atom::PositivePart(inner) if rising => holds_at(inner) || holds_at(&Dim::ZERO),
            Atom::PositivePart(inner) => holds_at(inner) && holds_at(&Dim::ZERO),
            Atom::Choice(_, yes, no) => holds_at(yes) && holds_at(no),
            Atom::Quotient(..) if rising && atom.is_not_negative() && holds_at(&Dim::ZERO) => true,
            Atom::Quotient(top, by) if by.known().is_some() && (rising || falling) => {
                // by * (top // by) lies in top - (by - 1) ..= top, and an integer above -1 is >= 0.
                let bound = if rising { top - by + 1 } else { top.clone() };
                (&factor * bound + &rest * by + by - 1).shown_not_negative(fuel)
            }
            Atom::Quotient(top, _) => falling && atom.is_not_negative() && holds_at(top),
            Atom::Length(_) | Atom::Integer(_) | Atom::Unreduced(..) => false,
        }
    }

    /// Writes the formula as `factor * atom + rest`. Subtracted atoms come first, since splitting
    /// on them loses nothing.
    fn isolate_compound_atom(&self) -> Option<(&Atom, Dim, Dim)> {
        let atoms = self.terms().iter().flat_map(|t| t.product.iter().map(move |atom| (t, atom)));
        let (_, atom) = atoms
            .filter(|(_, atom)| atom.weight() > 1)
            .max_by_key(|(term, atom)| (term.factor < 0, atom.weight()))?;
        let divisor = Term { product: smallvec::smallvec![atom.clone()], factor: 1 };
        let parts = self.terms().iter().filter_map(|term| term.divided_by(&divisor));
        let factor = parts.fold(Dim::ZERO, |sum, part| sum + part);
        let rest = self - &factor * atom.clone().into_dim();
        Some((atom, factor, rest))
    }
}

impl Atom {
    fn is_not_negative(&self) -> bool {
        match self {
            Atom::Length(_) | Atom::PositivePart(_) => true,
            Atom::Integer(_) | Atom::Unreduced(..) => false,
            Atom::Quotient(left, right) | Atom::Choice(_, left, right) => {
                left.is_plainly_not_negative() && right.is_plainly_not_negative()
            }
        }
    }
}
