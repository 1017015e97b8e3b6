//! The sizes of one call.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rustc_hash::FxHashMap;

use super::Dim;

type ByName = BTreeMap<Arc<str>, i64>;

/// The value of each named dimension and `int` input in one call, as a map from its name.
#[derive(Default)]
pub(crate) struct Sizes {
    by_name: ByName,
    /// The values of shared parts so far. The lengths of a program have most of them in common.
    of_parts: Mutex<FxHashMap<Dim, Option<i128>>>,
}

impl Sizes {
    pub fn new() -> Sizes {
        Sizes::default()
    }

    pub(super) fn of_parts(&self) -> MutexGuard<'_, FxHashMap<Dim, Option<i128>>> {
        self.of_parts.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Deref for Sizes {
    type Target = ByName;

    fn deref(&self) -> &ByName {
        &self.by_name
    }
}

impl DerefMut for Sizes {
    fn deref_mut(&mut self) -> &mut ByName {
        self.of_parts().clear();
        &mut self.by_name
    }
}

impl FromIterator<(Arc<str>, i64)> for Sizes {
    fn from_iter<I: IntoIterator<Item = (Arc<str>, i64)>>(sizes: I) -> Sizes {
        Sizes { by_name: sizes.into_iter().collect(), of_parts: Mutex::default() }
    }
}

impl Clone for Sizes {
    fn clone(&self) -> Sizes {
        Sizes { by_name: self.by_name.clone(), of_parts: Mutex::default() }
    }
}

impl PartialEq for Sizes {
    fn eq(&self, other: &Sizes) -> bool {
        self.by_name == other.by_name
    }
}

impl fmt::Debug for Sizes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.by_name.fmt(f)
    }
}
