//! Integers that may be known only at call time: axis lengths, slice bounds, shifts.
//!
//! A [`Dim`] is a polynomial in a normal form, so that the usual spellings of one length, such as
//! those of `x[1:]` and `x[:-1]`, compare equal.

mod expr;
mod sign;

use std::{collections::BTreeMap, fmt, ops, sync::Arc};

use super::Cond;
pub(crate) use expr::Expr;

/// The value of each named dimension and `int` input in one call.
pub(crate) type Sizes = BTreeMap<Arc<str>, i64>;

/// An integer: a number, a named dimension, an `int` input, or arithmetic on those.
///
/// ```
/// use restride::Dim;
/// let n = Dim::named("n");
/// assert_eq!((&n * 2 + 1).floor_div(2), n);
/// ```
#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Dim(Repr);

#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Repr {
    Known(i64),
    Symbolic(Arc<Polynomial>),
}

#[derive(PartialEq, Eq, Hash, PartialOrd, Ord)]
struct Polynomial {
    /// How many atoms the formula has when written out. First, so that simple formulas sort first.
    weight: usize,
    /// Sorted by product; never empty.
    terms: Vec<Term>,
    constant: i64,
}

#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct Term {
    /// Sorted; never empty.
    product: Vec<Atom>,
    factor: i64,
}

#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Atom {
    /// A named dimension: never negative.
    Length(Arc<str>),
    /// An `int` input.
    Integer(Arc<str>),
    /// Floor division. Division by zero gives zero.
    Quotient(Dim, Dim),
    /// `max(x, 0)`, which also spells `min` and `max`.
    PositivePart(Dim),
    /// The second if the first is at least zero, else the third.
    Choice(Dim, Dim, Dim),
}

impl Atom {
    fn weight(&self) -> usize {
        let sum = |parts: &[&Dim]| parts.iter().map(|d| d.weight()).fold(1, usize::saturating_add);
        match self {
            Atom::Length(_) | Atom::Integer(_) => 1,
            Atom::Quotient(top, bottom) => sum(&[top, bottom]),
            Atom::PositivePart(inner) => sum(&[inner]),
            Atom::Choice(test, yes, no) => sum(&[test, yes, no]),
        }
    }

    fn into_dim(self) -> Dim {
        Dim::polynomial(vec![Term { product: vec![self], factor: 1 }], 0)
    }
}

impl Dim {
    pub(crate) const ZERO: Dim = Dim(Repr::Known(0));
    pub(crate) const ONE: Dim = Dim(Repr::Known(1));

    /// A dimension that is known only at call time. It is never negative.
    pub fn named(name: &str) -> Dim {
        Atom::Length(name.into()).into_dim()
    }

    /// An `int` input, which may have either sign.
    pub(crate) fn integer(name: &str) -> Dim {
        Atom::Integer(name.into()).into_dim()
    }

    /// The value, unless it depends on the call.
    pub fn known(&self) -> Option<i64> {
        if let Repr::Known(value) = self.0 { Some(value) } else { None }
    }

    /// Whether this is the given number, whatever the call.
    pub(crate) fn is(&self, value: i64) -> bool {
        self.known() == Some(value)
    }

    /// The name, if this is a named dimension or an `int` input and nothing more.
    pub(crate) fn name(&self) -> Option<&Arc<str>> {
        match self.lone_atom()? {
            (Atom::Length(name) | Atom::Integer(name), 0) => Some(name),
            _ => None,
        }
    }

    /// How many atoms the formula has when written out.
    pub(crate) fn weight(&self) -> usize {
        if let Repr::Symbolic(polynomial) = &self.0 { polynomial.weight } else { 0 }
    }

    fn terms(&self) -> &[Term] {
        if let Repr::Symbolic(polynomial) = &self.0 { &polynomial.terms } else { &[] }
    }

    fn constant(&self) -> i64 {
        match &self.0 {
            Repr::Known(value) => *value,
            Repr::Symbolic(polynomial) => polynomial.constant,
        }
    }

    /// Splits `atom + constant`.
    fn lone_atom(&self) -> Option<(&Atom, i64)> {
        match self.terms() {
            [Term { product, factor: 1 }] if product.len() == 1 => {
                Some((&product[0], self.constant()))
            }
            _ => None,
        }
    }

    fn polynomial(mut terms: Vec<Term>, constant: i64) -> Dim {
        terms.sort_by(|left, right| left.product.cmp(&right.product));
        terms.dedup_by(|next, kept| {
            let alike = next.product == kept.product;
            if alike {
                kept.factor = kept.factor.saturating_add(next.factor);
            }
            alike
        });
        terms.retain(|term| term.factor != 0);
        if terms.is_empty() {
            return constant.into();
        }
        let atoms = terms.iter().flat_map(|term| &term.product);
        let weight = atoms.map(Atom::weight).fold(0, usize::saturating_add);
        Dim(Repr::Symbolic(Arc::new(Polynomial { weight, terms, constant })))
    }

    fn scaled_terms(&self, by: i64) -> impl Iterator<Item = Term> + '_ {
        self.terms().iter().map(move |term| Term {
            product: term.product.clone(),
            factor: term.factor.saturating_mul(by),
        })
    }

    #[inline]
    fn plus_times(&self, other: &Dim, times: i64) -> Dim {
        let constant = self.constant().saturating_add(other.constant().saturating_mul(times));
        if let (Repr::Known(_), Repr::Known(_)) = (&self.0, &other.0) {
            return constant.into();
        }
        Dim::polynomial(self.scaled_terms(1).chain(other.scaled_terms(times)).collect(), constant)
    }

    #[inline]
    fn times(&self, other: &Dim) -> Dim {
        let constant = self.constant().saturating_mul(other.constant());
        if let (Repr::Known(_), Repr::Known(_)) = (&self.0, &other.0) {
            return constant.into();
        }
        let mut terms: Vec<Term> = self.scaled_terms(other.constant()).collect();
        terms.extend(other.scaled_terms(self.constant()));
        for left in self.terms() {
            terms.extend(other.scaled_terms(left.factor).map(|mut term| {
                term.product.extend_from_slice(&left.product);
                term.product.sort();
                term
            }));
        }
        Dim::polynomial(terms, constant)
    }

    /// Python's `//`, except that division by zero gives zero.
    pub fn floor_div(&self, divisor: impl Into<Dim>) -> Dim {
        let divisor = divisor.into();
        match divisor.known() {
            Some(0) => Dim::ZERO,
            Some(1) => self.clone(),
            Some(by) if by < 0 => (-self).floor_div(by.saturating_neg()),
            Some(by) => self.floor_div_by_positive(by),
            None if self.is(0) => Dim::ZERO,
            None => Atom::Quotient(self.clone(), divisor).into_dim(),
        }
    }

    fn floor_div_by_positive(&self, by: i64) -> Dim {
        if let Some(value) = self.known() {
            return value.div_euclid(by).into();
        }
        let (mut whole, rest): (Vec<_>, Vec<_>) =
            self.scaled_terms(1).partition(|term| term.factor % by == 0);
        whole.iter_mut().for_each(|term| term.factor /= by);
        let whole = Dim::polynomial(whole, self.constant().div_euclid(by));
        let rest = Dim::polynomial(rest, self.constant().rem_euclid(by));
        match rest.lone_atom() {
            _ if rest.known().is_some() => whole,
            Some((Atom::Quotient(top, first), offset)) if first.known().is_some() => {
                whole + (top + first * offset).floor_div(first * by)
            }
            _ => whole + Atom::Quotient(rest, by.into()).into_dim(),
        }
    }

    /// Python's `%`.
    pub(crate) fn modulo(&self, divisor: impl Into<Dim>) -> Dim {
        let divisor = divisor.into();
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
        match (self.known(), other.known()) {
            (Some(left), Some(right)) => left.max(right).into(),
            _ => (self - &other).positive_part() + other,
        }
    }

    /// The lesser of the two.
    pub fn minimum(&self, other: impl Into<Dim>) -> Dim {
        let other = other.into();
        match (self.known(), other.known()) {
            (Some(left), Some(right)) => left.min(right).into(),
            _ => self - (self - other).positive_part(),
        }
    }

    /// `yes` where `self >= 0`, and `no` elsewhere.
    pub(crate) fn choose(&self, yes: impl Into<Dim>, no: impl Into<Dim>) -> Dim {
        let (yes, no) = (yes.into(), no.into());
        if yes == no || self.is_never_negative() {
            yes
        } else if (-self - 1).is_never_negative() {
            no
        } else {
            Atom::Choice(self.clone(), yes, no).into_dim()
        }
    }

    /// Replaces each name by what `value_of` gives for it, and keeps those for which it gives none.
    pub(crate) fn substitute(&self, value_of: &dyn Fn(&str) -> Option<Dim>) -> Dim {
        let inner = |dim: &Dim| dim.substitute(value_of);
        let atom = |atom: &Atom| match atom {
            Atom::Length(name) | Atom::Integer(name) => {
                value_of(name).unwrap_or_else(|| atom.clone().into_dim())
            }
            Atom::Quotient(top, bottom) => inner(top).floor_div(inner(bottom)),
            Atom::PositivePart(x) => inner(x).positive_part(),
            Atom::Choice(test, yes, no) => inner(test).choose(inner(yes), inner(no)),
        };
        self.terms().iter().fold(self.constant().into(), |sum, term| {
            sum + term.product.iter().fold(Dim::from(term.factor), |product, a| product * atom(a))
        })
    }

    /// The value in one call; `None` if `sizes` lacks a name that it needs.
    pub(crate) fn eval(&self, sizes: &Sizes) -> Option<i64> {
        Some(self.eval_wide(sizes)?.clamp(i64::MIN.into(), i64::MAX.into()) as i64)
    }

    /// In 128 bits, since `min(k, n - 1)` passes through `k - n + 1`, and `k` may be `i64::MAX`.
    fn eval_wide(&self, sizes: &Sizes) -> Option<i128> {
        let atom = |atom: &Atom| match atom {
            Atom::Length(name) | Atom::Integer(name) => sizes.get(name).map(|&size| size.into()),
            Atom::Quotient(top, by) => {
                let (top, by) = (top.eval_wide(sizes)?, by.eval_wide(sizes)?);
                Some(top.saturating_mul(by.signum()).div_euclid(by.saturating_abs().max(1)))
            }
            Atom::PositivePart(inner) => Some(inner.eval_wide(sizes)?.max(0)),
            Atom::Choice(test, yes, no) => {
                if test.eval_wide(sizes)? >= 0 { yes } else { no }.eval_wide(sizes)
            }
        };
        self.terms().iter().try_fold(i128::from(self.constant()), |sum, term| {
            let times = |product: i128, next| Some(product.saturating_mul(atom(next)?));
            Some(sum.saturating_add(term.product.iter().try_fold(term.factor.into(), times)?))
        })
    }

    /// The value in a typical call, for estimates: axes are long, and `int` inputs small.
    pub(crate) fn typical(&self) -> i64 {
        const LENGTH: i64 = 192;
        const INTEGER: i64 = 8;
        let atom = |atom: &Atom| match atom {
            Atom::Length(_) => LENGTH,
            Atom::Integer(_) => INTEGER,
            Atom::Quotient(top, by) => Dim::from(top.typical()).floor_div(by.typical()).constant(),
            Atom::PositivePart(inner) => inner.typical().max(0),
            Atom::Choice(test, yes, no) => if test.typical() >= 0 { yes } else { no }.typical(),
        };
        let term =
            |term: &Term| term.product.iter().map(atom).fold(term.factor, i64::saturating_mul);
        self.terms().iter().map(term).fold(self.constant(), i64::saturating_add)
    }

    pub(crate) fn equals(&self, other: impl Into<Dim>) -> Cond {
        Cond::zero(self - other.into())
    }

    pub(crate) fn at_least(&self, other: impl Into<Dim>) -> Cond {
        Cond::not_negative(self - other.into())
    }

    pub(crate) fn at_most(&self, other: impl Into<Dim>) -> Cond {
        Cond::not_negative(other.into() - self)
    }

    pub(crate) fn below(&self, other: impl Into<Dim>) -> Cond {
        Cond::not_negative(other.into() - self - 1)
    }
}

impl Term {
    fn divided_by(&self, divisor: &Term) -> Option<Dim> {
        let mut product = self.product.clone();
        for atom in &divisor.product {
            product.remove(product.iter().position(|own| own == atom)?);
        }
        let factor = Dim::from(self.factor.checked_div(divisor.factor)?);
        Some(product.into_iter().fold(factor, |product, atom| product * atom.into_dim()))
    }
}

impl From<i64> for Dim {
    fn from(value: i64) -> Dim {
        Dim(Repr::Known(value))
    }
}

impl From<i32> for Dim {
    fn from(value: i32) -> Dim {
        i64::from(value).into()
    }
}

impl From<usize> for Dim {
    fn from(value: usize) -> Dim {
        i64::try_from(value).unwrap_or(i64::MAX).into()
    }
}

impl From<&Dim> for Dim {
    fn from(dim: &Dim) -> Dim {
        dim.clone()
    }
}

macro_rules! arithmetic {
    ($($left:ty),*) => {$(
        impl<T: Into<Dim>> ops::Add<T> for $left {
            type Output = Dim;
            fn add(self, other: T) -> Dim {
                self.plus_times(&other.into(), 1)
            }
        }

        impl<T: Into<Dim>> ops::Sub<T> for $left {
            type Output = Dim;
            fn sub(self, other: T) -> Dim {
                self.plus_times(&other.into(), -1)
            }
        }

        impl<T: Into<Dim>> ops::Mul<T> for $left {
            type Output = Dim;
            fn mul(self, other: T) -> Dim {
                self.times(&other.into())
            }
        }

        impl ops::Neg for $left {
            type Output = Dim;
            fn neg(self) -> Dim {
                Dim::ZERO.plus_times(&self, -1)
            }
        }
    )*};
}

arithmetic!(Dim, &Dim);

impl fmt::Display for Dim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.expr().fmt(f)
    }
}

impl fmt::Debug for Dim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests;
