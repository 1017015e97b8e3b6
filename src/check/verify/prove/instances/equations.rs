//! Solves equations between unknown lengths, so that equal lengths get one spelling.

use std::{cell::RefCell, collections::BTreeMap, sync::Arc};

use crate::ir::{Cond, Dim};

/// Values for some unknowns, in terms of the others.
#[derive(Clone, Default)]
pub(in super::super) struct Solved(BTreeMap<Arc<str>, Dim>);

impl Solved {
    /// Solves each equation among the conditions in which some unknown stands alone.
    pub fn of(conditions: &[Cond]) -> Solved {
        let mut solved = Solved::default();
        for condition in conjuncts(conditions) {
            if let Cond::Zero(difference) = condition
                && let Some((name, value)) = isolate(&solved.apply(difference))
            {
                solved.set(name, value);
            }
        }
        solved
    }

    pub fn set(&mut self, name: Arc<str>, value: Dim) {
        for earlier in self.0.values_mut() {
            *earlier = earlier.substitute(&|own| (own == &*name).then(|| value.clone()));
        }
        self.0.insert(name, value);
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn apply(&self, dim: &Dim) -> Dim {
        if self.is_empty() || dim.known().is_some() {
            return dim.clone();
        }
        dim.substitute(&|name| self.0.get(name).cloned())
    }
}

/// The conditions, with every `and` taken apart.
pub(in super::super) fn conjuncts(conditions: &[Cond]) -> Vec<&Cond> {
    let mut found = Vec::new();
    for condition in conditions {
        match condition {
            Cond::All(parts) => found.extend(conjuncts(parts)),
            Cond::Known(true) => {}
            _ => found.push(condition),
        }
    }
    found
}

/// An unknown and its value where `difference` is zero. A value without a minus is preferred.
fn isolate(difference: &Dim) -> Option<(Arc<str>, Dim)> {
    let names = RefCell::new(Vec::<Arc<str>>::new());
    difference.substitute(&|name| {
        names.borrow_mut().push(name.into());
        None
    });
    let solve_for = |name: Arc<str>| {
        let rest = difference.substitute(&|own| (own == &*name).then_some(Dim::ZERO));
        let is_unknown = |part: Dim| part.name() == Some(&name);
        if is_unknown(difference - &rest) {
            Some((name, -rest))
        } else {
            is_unknown(&rest - difference).then_some((name, rest))
        }
    };
    let solutions = names.into_inner().into_iter().filter_map(solve_for);
    solutions.max_by_key(|(_, value)| value.is_never_negative())
}
