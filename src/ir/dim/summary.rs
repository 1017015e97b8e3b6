//! What a formula remembers of itself, so that no question about it walks its parts.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::{Atom, Dim, Operation, Repr, Term, eval, extremes};
use crate::error::{Result, ensure};
use crate::ir::limits::MAX_FORMULA;

#[derive(Clone, Copy)]
pub(super) struct Summary {
    /// How many atoms the formula has when written out. It saturates.
    pub weight: usize,
    /// How many atoms it has outside its parts.
    pub width: usize,
    /// The most names that are multiplied together, which bounds the digits of its value.
    pub degree: usize,
    /// Whether it, or a part, is above the limit of terms.
    pub is_too_long: bool,
    /// Whether there is an [`Atom::Unreduced`] anywhere inside.
    pub overflows: bool,
    pub hash: u64,
    pub typical: i64,
    pub reach: Option<u64>,
}

impl Summary {
    pub fn of(terms: &[Term], constant: i64) -> Summary {
        let (mut weight, mut width, mut degree) = (0usize, 0, 0);
        let (mut is_too_long, mut overflows) = (false, false);
        for term in terms {
            let mut term_degree = 0usize;
            for atom in &term.product {
                weight = weight.saturating_add(atom.weight());
                term_degree = term_degree.saturating_add(atom.degree());
                is_too_long |= atom.is_too_long();
                overflows |= atom.overflows();
            }
            width += term.product.len();
            degree = degree.max(term_degree);
        }
        Summary {
            weight,
            width,
            degree,
            is_too_long: is_too_long || width.max(degree) > MAX_FORMULA,
            overflows,
            hash: FxBuildHasher.hash_one((terms, constant)),
            typical: eval::typical(terms, constant),
            reach: extremes::reach(terms, constant),
        }
    }
}

impl Atom {
    pub(super) fn weight(&self) -> usize {
        self.parts().into_iter().flatten().map(Dim::weight).fold(1, usize::saturating_add)
    }

    fn degree(&self) -> usize {
        let degree = |part: &Dim| part.summary().map_or(0, |summary| summary.degree);
        match self {
            Atom::Unreduced(Operation::Multiply, a, b) => degree(a).saturating_add(degree(b)),
            _ => self.parts().into_iter().flatten().map(degree).max().unwrap_or(1),
        }
    }

    fn is_too_long(&self) -> bool {
        matches!(self, Atom::Unreduced(Operation::Multiply, a, b) if a.is_too_long_times(b))
            || self.parts().into_iter().flatten().any(Dim::is_too_long)
    }

    fn overflows(&self) -> bool {
        matches!(self, Atom::Unreduced(..))
            || self.parts().into_iter().flatten().any(Dim::overflows)
    }
}

impl Dim {
    pub(super) fn summary(&self) -> Option<&Summary> {
        if let Repr::Symbolic(polynomial) = &self.0 { Some(&polynomial.summary) } else { None }
    }

    /// How many atoms the formula has when written out.
    pub(crate) fn weight(&self) -> usize {
        self.summary().map_or(0, |summary| summary.weight)
    }

    /// Whether the normal form needs a number above 64 bits, or a product that is too long.
    pub(crate) fn overflows(&self) -> bool {
        self.summary().is_some_and(|summary| summary.overflows)
    }

    fn is_too_long(&self) -> bool {
        self.summary().is_some_and(|summary| summary.is_too_long)
    }

    /// Whether the product is not worth multiplying out. Its terms may yet cancel, so it may be
    /// somewhat above the limit.
    pub(super) fn is_too_long_times(&self, other: &Dim) -> bool {
        let (Some(own), Some(others)) = (self.summary(), other.summary()) else { return false };
        own.is_too_long
            || others.is_too_long
            || own.width.saturating_mul(others.width) > MAX_FORMULA * 16
    }

    /// Fails if the formula, which the message calls `what`, is above the limit of terms.
    pub(crate) fn check_length(&self, what: &str) -> Result<()> {
        ensure!(!self.is_too_long(), "{what} is above the limit of {MAX_FORMULA} terms");
        Ok(())
    }
}
