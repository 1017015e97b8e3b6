//! Floor division and what follows from it.

use super::{Atom, Dim, Term};

impl Dim {
    /// Python's `//`, except that division by zero gives zero.
    pub fn floor_div(&self, divisor: impl Into<Dim>) -> Dim {
        let divisor = divisor.into();
        match (self.known(), divisor.known()) {
            (_, Some(0)) | (Some(0), _) => Dim::ZERO,
            (_, Some(1)) => self.clone(),
            (_, Some(-1)) => -self,
            (Some(top), Some(by)) => (wide_floor_div(top.into(), by.into()) as i64).into(),
            (_, Some(by)) if by < 0 => (-self).floor_div(-divisor),
            (_, Some(by)) => self.floor_div_by_positive(by),
            (_, None) => Atom::Quotient(self.clone(), divisor).into_dim(),
        }
    }

    fn floor_div_by_positive(&self, by: i64) -> Dim {
        let (mut whole, rest): (Vec<_>, Vec<_>) =
            self.terms().iter().cloned().partition(|term| term.factor % by == 0);
        whole.iter_mut().for_each(|term| term.factor /= by);
        let whole = Dim::polynomial(whole, self.constant().div_euclid(by));
        let rest = Dim::polynomial(rest, self.constant().rem_euclid(by));
        let merged = match rest.lone_atom() {
            _ if rest.known().is_some() => return whole,
            Some((Atom::Quotient(top, first), offset)) if first.known().is_some() => {
                Some((top + first * offset).floor_div(first * by)).filter(|one| !one.overflows())
            }
            _ => None,
        };
        whole + merged.unwrap_or_else(|| Atom::Quotient(rest, by.into()).into_dim())
    }

    /// Python's `%`, except that a divisor of zero leaves the integer as it is.
    pub fn modulo(&self, divisor: impl Into<Dim>) -> Dim {
        let divisor = divisor.into();
        if let (Some(top), Some(by)) = (self.known(), divisor.known()) {
            let (top, by) = (i128::from(top), i128::from(by));
            return ((top - wide_floor_div(top, by) * by) as i64).into();
        }
        self - self.floor_div(&divisor) * divisor
    }

    /// The `q` with `q * divisor == self` in every call, if one is easy to see.
    pub(crate) fn exact_div(&self, divisor: &Dim) -> Option<Dim> {
        let quotient = match (self.terms().last(), divisor.terms().last()) {
            (_, None) => self.floor_div(divisor),
            (None, Some(_)) => Dim::ZERO,
            _ if self == divisor => Dim::ONE,
            (Some(_), Some(leading)) => {
                let parts = self.terms().iter().filter_map(|term| term.divided_by(leading));
                parts.fold(Dim::ZERO, |sum, part| sum + part)
            }
        };
        (&quotient * divisor == *self).then_some(quotient)
    }
}

impl Term {
    pub(super) fn divided_by(&self, divisor: &Term) -> Option<Dim> {
        let mut product = self.product.clone();
        for atom in &divisor.product {
            product.remove(product.iter().position(|own| own == atom)?);
        }
        let factor = Dim::from(self.factor.checked_div(divisor.factor)?);
        Some(product.into_iter().fold(factor, |product, atom| product * atom.into_dim()))
    }
}

pub(super) fn wide_floor_div(top: i128, by: i128) -> i128 {
    top.saturating_mul(by.signum()).div_euclid(by.saturating_abs().max(1))
}
