//! Equality and order of formulas, by their spelling. Neither descends into a shared part twice.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};

use super::{Atom, Polynomial};
use crate::ir::limits::MAX_FORMULA;

impl PartialEq for Polynomial {
    fn eq(&self, other: &Polynomial) -> bool {
        std::ptr::eq(self, other)
            || (self.summary.hash, self.constant, &self.terms)
                == (other.summary.hash, other.constant, &other.terms)
    }
}

impl Eq for Polynomial {}

impl Hash for Polynomial {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.summary.hash.hash(state);
    }
}

/// Simple formulas come first.
impl Ord for Polynomial {
    fn cmp(&self, other: &Polynomial) -> Ordering {
        if std::ptr::eq(self, other) {
            return Ordering::Equal;
        }
        // Two long formulas may differ only thousands of levels down.
        let key = |formula: &Polynomial| {
            let weight = formula.summary.weight;
            (weight, (weight > MAX_FORMULA).then_some(formula.summary.hash))
        };
        (key(self), &self.terms, self.constant).cmp(&(key(other), &other.terms, other.constant))
    }
}

impl PartialOrd for Polynomial {
    fn partial_cmp(&self, other: &Polynomial) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// By hand, because `Dim` has no `Ord`: its `max` would pass for `Dim::maximum`.
impl Ord for Atom {
    fn cmp(&self, other: &Atom) -> Ordering {
        let kind = |atom: &Atom| match atom {
            Atom::Length(_) => (0, None),
            Atom::Integer(_) => (1, None),
            Atom::Quotient(..) => (2, None),
            Atom::PositivePart(_) => (3, None),
            Atom::Choice(..) => (4, None),
            Atom::Unreduced(operation, ..) => (5, Some(*operation)),
        };
        match (self, other) {
            (Atom::Length(a), Atom::Length(b)) | (Atom::Integer(a), Atom::Integer(b)) => a.cmp(b),
            _ => kind(self).cmp(&kind(other)).then_with(|| {
                let [a, b] = [self, other].map(|atom| atom.parts().map(|part| Some(&part?.0)));
                a.cmp(&b)
            }),
        }
    }
}

impl PartialOrd for Atom {
    fn partial_cmp(&self, other: &Atom) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}
