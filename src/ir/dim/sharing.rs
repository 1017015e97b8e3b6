//! The long parts of formulas, each kept once.
//!
//! A clamp mentions its length several times, so a chain of slices has a formula that is
//! exponentially long when written out. Such a formula is a graph of shared parts. Whatever walks
//! one recurses only into short parts, and takes the shared ones from a list.

use std::sync::{Arc, Mutex, PoisonError};

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::{Atom, Dim, Repr};

/// A part with more atoms than this, when written out, is shared.
const MAX_UNSHARED: usize = 64;

/// Every shared part, after its own parts. Equal parts are one allocation, and so compare at once.
static PARTS: Mutex<IndexSet<Dim, FxBuildHasher>> =
    Mutex::new(IndexSet::with_hasher(FxBuildHasher));

impl Dim {
    /// Whether the formula is shared where it is a part of another.
    pub(super) fn is_long(&self) -> bool {
        self.weight() > MAX_UNSHARED
    }

    /// The formula as a part of another.
    pub(super) fn as_part(&self) -> Dim {
        if !self.is_long() {
            return self.clone();
        }
        let mut parts = PARTS.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(part) = parts.get(self) {
            return part.clone();
        }
        if parts.len() == parts.capacity() {
            // Newest first, since a part that is dropped lets go of its own parts.
            let used: Vec<Dim> = parts.drain(..).rev().filter(Dim::has_other_owners).collect();
            *parts = IndexSet::with_capacity_and_hasher(2 * used.len(), FxBuildHasher);
            parts.extend(used.into_iter().rev());
        }
        parts.insert(self.clone());
        self.clone()
    }

    fn has_other_owners(&self) -> bool {
        matches!(&self.0, Repr::Symbolic(polynomial) if Arc::strong_count(polynomial) > 1)
    }

    /// The shared parts, each once and after its own, less those that the caller has already.
    pub(crate) fn shared_parts(&self, is_known: impl Fn(&Dim) -> bool) -> Vec<&Dim> {
        if !self.is_long() {
            return Vec::new();
        }
        let (mut order, mut seen) = (Vec::new(), FxHashSet::default());
        let mut open: Vec<_> = self.long_parts().map(|part| (part, false)).collect();
        while let Some((part, is_ready)) = open.pop() {
            if is_ready {
                order.push(part);
            } else if !is_known(part) && seen.insert(part) {
                open.push((part, true));
                open.extend(part.long_parts().map(|inner| (inner, false)));
            }
        }
        order
    }

    fn long_parts(&self) -> impl Iterator<Item = &Dim> {
        self.atoms().flat_map(Atom::parts).flatten().filter(|part| part.is_long())
    }

    /// Computes something of a formula from the same of its parts. `done` keeps it for the shared
    /// ones, so that each is computed once.
    pub(super) fn fold<T: Clone>(&self, done: &mut FxHashMap<Dim, T>, step: &Step<T>) -> T {
        for part in self.shared_parts(|part| done.contains_key(part)) {
            let result = part.fold_over(done, step);
            done.insert(part.clone(), result);
        }
        self.fold_over(done, step)
    }

    fn fold_over<T: Clone>(&self, done: &FxHashMap<Dim, T>, step: &Step<T>) -> T {
        step(self, &|part| match part.is_long() {
            true => done[part].clone(),
            false => part.fold_over(done, step),
        })
    }
}

/// Is given a formula, and a function that gives the result for each of its parts.
type Step<'a, T> = dyn Fn(&Dim, &dyn Fn(&Dim) -> T) -> T + 'a;
