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
    /// How deeply its parts nest.
    pub depth: usize,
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
        let mut summary = Summary {
            weight: 0,
            width: 0,
            degree: 0,
            depth: 0,
            is_too_long: false,
            overflows: false,
            hash: FxBuildHasher.hash_one((terms, constant)),
            typical: eval::typical(terms, constant),
            reach: extremes::reach(terms, constant),
        };
        for term in terms {
            let mut degree = 0usize;
            for atom in term.product.as_slice() {
                degree = degree.saturating_add(summary.add(atom));
            }
            summary.degree = summary.degree.max(degree);
        }
        summary.is_too_long |= summary.width.max(summary.degree).max(summary.depth) > MAX_FORMULA;
        summary
    }

    /// Counts one atom in, and returns its degree.
    fn add(&mut self, atom: &Atom) -> usize {
        self.width += 1;
        self.weight = self.weight.saturating_add(1);
        let mut degree = 0usize;
        match atom {
            Atom::Length(_) | Atom::Integer(_) => return 1,
            Atom::Unreduced(operation, a, b) => {
                self.overflows = true;
                self.is_too_long |= *operation == Operation::Multiply && a.is_too_long_times(b);
            }
            Atom::Quotient(..) | Atom::PositivePart(_) | Atom::Choice(..) => {}
        }
        for part in atom.parts().into_iter().flatten().filter_map(Dim::summary) {
            self.weight = self.weight.saturating_add(part.weight);
            self.depth = self.depth.max(part.depth + 1);
            self.is_too_long |= part.is_too_long;
            self.overflows |= part.overflows;
            degree = match atom {
                Atom::Unreduced(Operation::Multiply, ..) => degree.saturating_add(part.degree),
                _ => degree.max(part.degree),
            };
        }
        degree
    }
}

impl Atom {
    pub(super) fn weight(&self) -> usize {
        self.parts().into_iter().flatten().map(Dim::weight).fold(1, usize::saturating_add)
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
        let is_too_long = self.summary().is_some_and(|summary| summary.is_too_long);
        ensure!(!is_too_long, "{what} is above the limit of {MAX_FORMULA} terms");
        Ok(())
    }
}
