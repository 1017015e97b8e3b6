//! The value of a formula in a call.

use super::division::wide_floor_div;
use super::{Atom, Dim, Operation, Sizes, Term};

impl Dim {
    /// The value in one call; `None` if `sizes` lacks a name that it needs.
    pub(crate) fn eval(&self, sizes: &Sizes) -> Option<i64> {
        self.eval_wide(sizes).map(clamped)
    }

    /// In 128 bits, since `min(k, n - 1)` passes through `k - n + 1`, and `k` may be `i64::MAX`.
    pub(super) fn eval_wide(&self, sizes: &Sizes) -> Option<i128> {
        match self.known() {
            Some(value) => Some(value.into()),
            None => self.fold(&mut sizes.of_parts(), &|dim, inner| dim.eval_terms(sizes, inner)),
        }
    }

    fn eval_terms(&self, sizes: &Sizes, inner: &dyn Fn(&Dim) -> Option<i128>) -> Option<i128> {
        let atom = |atom: &Atom| match atom {
            Atom::Length(name) | Atom::Integer(name) => sizes.get(name).map(|&size| size.into()),
            Atom::Quotient(top, by) => Some(wide_floor_div(inner(top)?, inner(by)?)),
            Atom::Unreduced(operation, a, b) => Some(operation.wide(inner(a)?, inner(b)?)),
            Atom::PositivePart(x) => Some(inner(x)?.max(0)),
            Atom::Choice(test, yes, no) => inner(if inner(test)? >= 0 { yes } else { no }),
        };
        self.terms().iter().try_fold(i128::from(self.constant()), |sum, term| {
            let times = |product: i128, next| Some(product.saturating_mul(atom(next)?));
            Some(sum.saturating_add(term.product.iter().try_fold(term.factor.into(), times)?))
        })
    }

    /// The value in a typical call, for estimates: axes are long, and `int` inputs small.
    pub(crate) fn typical(&self) -> i64 {
        self.summary().map_or(self.constant(), |summary| summary.typical)
    }
}

pub(super) fn typical(terms: &[Term], constant: i64) -> i64 {
    const LENGTH: i64 = 192;
    const INTEGER: i64 = 8;
    let atom = |atom: &Atom| match atom {
        Atom::Length(_) => LENGTH,
        Atom::Integer(_) => INTEGER,
        Atom::Quotient(top, by) => {
            clamped(wide_floor_div(top.typical().into(), by.typical().into()))
        }
        Atom::Unreduced(operation, a, b) => {
            clamped(operation.wide(a.typical().into(), b.typical().into()))
        }
        Atom::PositivePart(inner) => inner.typical().max(0),
        Atom::Choice(test, yes, no) => if test.typical() >= 0 { yes } else { no }.typical(),
    };
    let term = |term: &Term| term.product.iter().map(atom).fold(term.factor, i64::saturating_mul);
    terms.iter().map(term).fold(constant, i64::saturating_add)
}

impl Operation {
    fn wide(self, left: i128, right: i128) -> i128 {
        match self {
            Operation::Add => left.saturating_add(right),
            Operation::Subtract => left.saturating_sub(right),
            Operation::Multiply => left.saturating_mul(right),
        }
    }
}

fn clamped(value: i128) -> i64 {
    value.clamp(i64::MIN.into(), i64::MAX.into()) as i64
}
