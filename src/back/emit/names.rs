//! Identifiers for names that may be any text.

use rustc_hash::{FxHashMap, FxHashSet};

const MAX_CHARACTERS: usize = 64;

/// Hands out the identifiers of one module. None begins with an underscore.
pub(super) struct Names {
    is_letter: fn(char) -> bool,
    is_reserved: fn(&str) -> bool,
    taken: FxHashSet<String>,
    /// The last number that was put after each stem.
    numbers: FxHashMap<String, usize>,
}

impl Names {
    /// For a language with these letters and reserved words. No such word ends in a digit or `_`.
    pub fn new(is_letter: fn(char) -> bool, is_reserved: fn(&str) -> bool) -> Names {
        Names { is_letter, is_reserved, taken: Default::default(), numbers: Default::default() }
    }

    /// An unused identifier, as near to `name` as the language allows.
    pub fn fresh(&mut self, name: &str) -> String {
        let plain = |c: char| if (self.is_letter)(c) || c.is_ascii_digit() { c } else { '_' };
        let mut stem: String = name.chars().take(MAX_CHARACTERS).map(plain).collect();
        if !stem.starts_with(self.is_letter) {
            stem.insert(0, 'v');
        }
        if (self.is_reserved)(&stem) {
            stem.push('_');
        }
        if self.taken.insert(stem.clone()) { stem } else { self.numbered(&format!("{stem}_")) }
    }

    /// An unused identifier that is `stem` and a number.
    pub fn numbered(&mut self, stem: &str) -> String {
        let number = self.numbers.entry(stem.into()).or_default();
        loop {
            *number += 1;
            let name = format!("{stem}{number}");
            if self.taken.insert(name.clone()) {
                return name;
            }
        }
    }
}
