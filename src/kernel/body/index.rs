//! Integers as sums of multiples.

use std::ops::{Add, Mul, Neg, Sub};

use smallvec::{SmallVec, smallvec};

use super::Id;

/// A constant plus multiples of a body's integer nodes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Index {
    /// Sorted by node, with no coefficient of 0.
    pub terms: SmallVec<[(Id, i64); 3]>,
    pub constant: i64,
}

impl Index {
    pub fn of(node: Id) -> Index {
        Index { terms: smallvec![(node, 1)], constant: 0 }
    }

    pub fn known(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.constant)
    }

    pub fn coefficient(&self, node: Id) -> i64 {
        self.terms.iter().find(|term| term.0 == node).map_or(0, |term| term.1)
    }

    /// `(whole, rest)` such that this is `divisor * whole + rest`. The rest has the terms that the
    /// divisor does not divide, and a constant in `0..divisor`.
    pub fn split(&self, divisor: i64) -> (Index, Index) {
        let mut whole = Index::from(self.constant.div_euclid(divisor));
        let mut rest = Index::from(self.constant.rem_euclid(divisor));
        for &(node, coefficient) in &self.terms {
            if coefficient % divisor == 0 {
                whole.terms.push((node, coefficient / divisor));
            } else {
                rest.terms.push((node, coefficient));
            }
        }
        (whole, rest)
    }
}

impl From<i64> for Index {
    fn from(constant: i64) -> Index {
        Index { terms: SmallVec::new(), constant }
    }
}

impl Add<&Index> for Index {
    type Output = Index;

    fn add(mut self, other: &Index) -> Index {
        self.constant += other.constant;
        for &(node, coefficient) in &other.terms {
            match self.terms.binary_search_by_key(&node, |term| term.0) {
                Ok(at) if self.terms[at].1 == -coefficient => _ = self.terms.remove(at),
                Ok(at) => self.terms[at].1 += coefficient,
                Err(at) => self.terms.insert(at, (node, coefficient)),
            }
        }
        self
    }
}

impl Add<i64> for Index {
    type Output = Index;

    fn add(self, constant: i64) -> Index {
        Index { constant: self.constant + constant, ..self }
    }
}

impl Sub<i64> for Index {
    type Output = Index;

    fn sub(self, constant: i64) -> Index {
        self + -constant
    }
}

impl Mul<i64> for Index {
    type Output = Index;

    fn mul(mut self, factor: i64) -> Index {
        if factor == 0 {
            return Index::default();
        }
        self.constant *= factor;
        self.terms.iter_mut().for_each(|term| term.1 *= factor);
        self
    }
}

impl Neg for Index {
    type Output = Index;

    fn neg(self) -> Index {
        self * -1
    }
}

pub(crate) fn gcd(a: i64, b: i64) -> i64 {
    if b == 0 { a.abs() } else { gcd(b, a % b) }
}
