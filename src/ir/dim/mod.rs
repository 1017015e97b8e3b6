//! Integers that may be known only at call time: axis lengths, slice bounds, shifts.
//!
//! A [`Dim`] is a polynomial in a normal form, so that the usual spellings of one length, such as
//! those of `x[1:]` and `x[:-1]`, compare equal. Arithmetic is exact: where that form would need a
//! number above 64 bits, or too many terms, the operation is kept as it was written.

mod division;
mod eval;
mod expr;
mod extremes;
mod operators;
mod order;
mod sharing;
mod sign;
mod sizes;
mod summary;

use std::{fmt, sync::Arc};

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use smallvec::{SmallVec, smallvec};

use super::Cond;
pub(crate) use expr::Expr;
pub(crate) use sizes::Sizes;
use summary::Summary;

/// An integer: a number, a named dimension, an `int` input, or arithmetic on those.
///
/// Arithmetic never wraps or saturates. An op refuses a `Dim` whose formula needs a number that
/// does not fit 64 bits.
///
/// ```
/// use restride::Dim;
/// let n = Dim::named("n");
/// assert_eq!((&n * 2 + 1).floor_div(2), n);
/// ```
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Dim(Repr);

#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Repr {
    Known(i64),
    Symbolic(Arc<Polynomial>),
}

struct Polynomial {
    /// Sorted by product; never empty.
    terms: Vec<Term>,
    /// Like the factors, never `i64::MIN`, so that a formula can be negated.
    constant: i64,
    summary: Summary,
}

#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct Term {
    /// Sorted; never empty.
    product: SmallVec<[Atom; 1]>,
    factor: i64,
}

#[derive(Clone, PartialEq, Eq, Hash)]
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
    /// An operation whose normal form would overflow, or be too long.
    Unreduced(Operation, Dim, Dim),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Operation {
    Add,
    Subtract,
    Multiply,
}

impl Atom {
    fn parts(&self) -> [Option<&Dim>; 3] {
        match self {
            Atom::Length(_) | Atom::Integer(_) => [None; 3],
            Atom::PositivePart(inner) => [Some(inner), None, None],
            Atom::Quotient(a, b) | Atom::Unreduced(_, a, b) => [Some(a), Some(b), None],
            Atom::Choice(test, yes, no) => [Some(test), Some(yes), Some(no)],
        }
    }

    fn into_dim(self) -> Dim {
        let atom = match &self {
            Atom::Length(_) | Atom::Integer(_) => self,
            Atom::Quotient(top, by) => Atom::Quotient(top.as_part(), by.as_part()),
            Atom::PositivePart(inner) => Atom::PositivePart(inner.as_part()),
            Atom::Choice(test, yes, no) => {
                Atom::Choice(test.as_part(), yes.as_part(), no.as_part())
            }
            Atom::Unreduced(operation, a, b) => {
                Atom::Unreduced(*operation, a.as_part(), b.as_part())
            }
        };
        Dim::polynomial(vec![Term { product: smallvec![atom], factor: 1 }], 0)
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

    /// An order of the formulas, not of their values. Simple ones come first.
    pub(crate) fn sort_key(&self) -> impl Ord + '_ {
        &self.0
    }

    /// The named dimensions and `int` inputs in the formula, each once. It skips the shared parts
    /// that the caller has seen.
    pub(crate) fn variables(&self, is_seen: impl Fn(&Dim) -> bool) -> Vec<Dim> {
        let mut found = IndexSet::<_, FxBuildHasher>::default();
        for formula in self.shared_parts(is_seen).into_iter().chain([self]) {
            formula.each_unshared_variable(&mut |name| _ = found.insert(name));
        }
        found.into_iter().map(|name| name.clone().into_dim()).collect()
    }

    fn each_unshared_variable<'a>(&'a self, visit: &mut dyn FnMut(&'a Atom)) {
        for atom in self.atoms() {
            if matches!(atom, Atom::Length(_) | Atom::Integer(_)) {
                visit(atom);
            }
            let short = atom.parts().into_iter().flatten().filter(|part| !part.is_long());
            short.for_each(|part| part.each_unshared_variable(visit));
        }
    }

    fn atoms(&self) -> impl Iterator<Item = &Atom> {
        self.terms().iter().flat_map(|term| &term.product)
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

    /// The terms are in normal form already.
    fn polynomial(terms: Vec<Term>, constant: i64) -> Dim {
        if terms.is_empty() {
            return constant.into();
        }
        let summary = Summary::of(&terms, constant);
        Dim(Repr::Symbolic(Arc::new(Polynomial { terms, constant, summary })))
    }

    /// The sum of any terms; `None` on overflow.
    fn collected(mut terms: Vec<Term>, constant: i64) -> Option<Dim> {
        terms.sort_by(|left, right| left.product.cmp(&right.product));
        let mut fits = true;
        terms.dedup_by(|next, kept| {
            let alike = next.product == kept.product;
            if alike {
                let (sum, wrapped) = kept.factor.overflowing_add(next.factor);
                (kept.factor, fits) = (sum, fits && !wrapped);
            }
            alike
        });
        terms.retain(|term| term.factor != 0);
        fits &= terms.iter().all(|term| term.factor != i64::MIN && constant != i64::MIN);
        fits.then(|| Dim::polynomial(terms, constant))
    }

    /// The sum of many, with their terms sorted once.
    pub(crate) fn sum<'a>(parts: impl Iterator<Item = &'a Dim> + Clone) -> Dim {
        let terms = parts.clone().flat_map(Dim::terms).cloned().collect();
        let constant = parts.clone().map(Dim::constant).try_fold(0, i64::checked_add);
        let collected = constant.and_then(|constant| Dim::collected(terms, constant));
        collected.unwrap_or_else(|| parts.fold(Dim::ZERO, |sum, part| sum + part))
    }

    /// Appends the terms, each times `by` and the atoms `with`; `None` on overflow.
    fn scale_into(&self, terms: &mut Vec<Term>, by: i64, with: &[Atom]) -> Option<()> {
        for term in self.terms() {
            let mut product = term.product.clone();
            product.extend(with.iter().cloned());
            product.sort();
            terms.push(Term { product, factor: term.factor.checked_mul(by)? });
        }
        Some(())
    }

    #[inline]
    fn apply(&self, operation: Operation, other: &Dim) -> Dim {
        let (left, right) = (self.constant(), other.constant());
        let constant = match operation {
            Operation::Add => left.checked_add(right),
            Operation::Subtract => left.checked_sub(right),
            Operation::Multiply => left.checked_mul(right),
        };
        let reduced = constant.and_then(|constant| match (&self.0, &other.0) {
            (Repr::Known(_), Repr::Known(_)) => Some(constant.into()),
            _ if operation == Operation::Multiply && self.is_too_long_times(other) => None,
            (_, Repr::Known(0)) if operation != Operation::Multiply => Some(self.clone()),
            (_, Repr::Known(1)) if operation == Operation::Multiply => Some(self.clone()),
            (Repr::Known(0), _) if operation == Operation::Add => Some(other.clone()),
            (Repr::Known(1), _) if operation == Operation::Multiply => Some(other.clone()),
            _ if operation == Operation::Subtract && self == other => Some(Dim::ZERO),
            _ => Dim::collected(self.terms_of(operation, other)?, constant),
        });
        reduced
            .unwrap_or_else(|| Atom::Unreduced(operation, self.clone(), other.clone()).into_dim())
    }

    fn terms_of(&self, operation: Operation, other: &Dim) -> Option<Vec<Term>> {
        let (own, others) = match operation {
            Operation::Add => (1, 1),
            Operation::Subtract => (1, -1),
            Operation::Multiply => (other.constant(), self.constant()),
        };
        let mut terms = Vec::with_capacity(self.terms().len() + other.terms().len());
        self.scale_into(&mut terms, own, &[])?;
        other.scale_into(&mut terms, others, &[])?;
        if operation == Operation::Multiply {
            for left in self.terms() {
                other.scale_into(&mut terms, left.factor, &left.product)?;
            }
        }
        Some(terms)
    }

    /// Replaces each name by what `value_of` gives for it, and keeps those for which it gives none.
    pub(crate) fn substitute(&self, value_of: &dyn Fn(&str) -> Option<Dim>) -> Dim {
        self.fold(&mut Default::default(), &|dim, inner| dim.substitute_terms(value_of, inner))
    }

    fn substitute_terms(
        &self,
        value_of: &dyn Fn(&str) -> Option<Dim>,
        inner: &dyn Fn(&Dim) -> Dim,
    ) -> Dim {
        let atom = |atom: &Atom| match atom {
            Atom::Length(name) | Atom::Integer(name) => {
                value_of(name).unwrap_or_else(|| atom.clone().into_dim())
            }
            Atom::Quotient(top, bottom) => inner(top).floor_div(inner(bottom)),
            Atom::PositivePart(x) => inner(x).positive_part(),
            Atom::Choice(test, yes, no) => inner(test).choose(inner(yes), inner(no)),
            Atom::Unreduced(operation, a, b) => inner(a).apply(*operation, &inner(b)),
        };
        self.terms().iter().fold(self.constant().into(), |sum, term| {
            sum + term.product.iter().fold(Dim::from(term.factor), |product, a| product * atom(a))
        })
    }

    /// An integer with the sign of `self - other`, which for two numbers is a number.
    #[inline]
    fn excess(&self, other: &Dim) -> Dim {
        match (self.known(), other.known()) {
            (Some(left), Some(right)) => (left.cmp(&right) as i64).into(),
            _ => self - other,
        }
    }

    pub(crate) fn equals(&self, other: impl Into<Dim>) -> Cond {
        Cond::zero(self.excess(&other.into()))
    }

    pub(crate) fn at_least(&self, other: impl Into<Dim>) -> Cond {
        Cond::not_negative(self.excess(&other.into()))
    }

    pub(crate) fn at_most(&self, other: impl Into<Dim>) -> Cond {
        Cond::not_negative(other.into().excess(self))
    }

    pub(crate) fn below(&self, other: impl Into<Dim>) -> Cond {
        Cond::not_negative(other.into().excess(self) - 1)
    }
}

impl fmt::Display for Dim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.show(f)
    }
}

impl fmt::Debug for Dim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests;
