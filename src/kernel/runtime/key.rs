//! Names what is built by all that decides it, and builds each thing once in a process.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Mutex, OnceLock, PoisonError};

use crate::error::Result;

/// A SHA-256 hash of a sequence of byte strings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Key(pub [u8; 32]);

impl Key {
    /// The start of every key. A new format of the cache's entries needs a new one.
    pub const FORMAT: Key = Key(*b"restride kernel cache, format 01");

    /// The key of this sequence and one more part.
    pub fn and(self, part: impl AsRef<[u8]>) -> Key {
        let mut hash = hmac_sha256::Hash::new();
        hash.update(self.0);
        hash.update(part);
        Key(hash.finalize())
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}

/// Values that stay until the process ends, because MLX may hold a pointer to one at any time.
pub(super) struct Once<T: 'static>(Mutex<BTreeMap<Key, &'static OnceLock<Result<T>>>>);

impl<T> Once<T> {
    pub const fn new() -> Self {
        Once(Mutex::new(BTreeMap::new()))
    }

    /// What `make` gave for this key, a failure too. A second caller waits for the first.
    pub fn get(&self, key: Key, make: impl FnOnce() -> Result<T>) -> Result<&'static T> {
        let mut slots = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let slot = *slots.entry(key).or_insert_with(|| Box::leak(Box::default()));
        drop(slots);
        slot.get_or_init(make).as_ref().map_err(Clone::clone)
    }
}
