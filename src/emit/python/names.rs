//! Python identifiers for names that may be any text.

use rustc_hash::{FxHashMap, FxHashSet};

const KEYWORDS: &[&str] = &[
    "False", "None", "True", "and", "as", "assert", "async", "await", "break", "class", "continue",
    "def", "del", "elif", "else", "except", "finally", "for", "from", "global", "if", "import",
    "in", "is", "lambda", "nonlocal", "not", "or", "pass", "raise", "return", "try", "while",
    "with", "yield",
];

/// What emitted functions refer to. Their helpers begin with an underscore, as no name here does.
const IN_USE: &[&str] = &[
    "ASSERTIONS",
    "HOST",
    "IndexError",
    "ValueError",
    "complex",
    "getattr",
    "main",
    "max",
    "min",
    "mx",
    "traced",
];

const MAX_CHARACTERS: usize = 64;

pub(super) fn is_keyword(word: &str) -> bool {
    KEYWORDS.contains(&word)
}

/// Letters that every Python accepts, and that its NFKC normalization leaves alone.
fn is_letter(c: char) -> bool {
    let latin = matches!(c, 'a'..='z' | 'A'..='Z' | 'À'..='Ö' | 'Ø'..='ö' | 'ø'..='ÿ');
    latin || matches!(c, 'Α'..='Ρ' | 'Σ'..='Ω' | 'α'..='ω' | 'А'..='я' | '\u{4e00}'..='\u{9fa5}')
}

#[derive(Default)]
pub(super) struct Names {
    taken: FxHashSet<String>,
    /// The last number that was put after each stem.
    numbers: FxHashMap<String, usize>,
}

impl Names {
    /// An unused identifier, as near to `name` as Python allows.
    pub fn fresh(&mut self, name: &str) -> String {
        let plain = |c: char| if is_letter(c) || c.is_ascii_digit() { c } else { '_' };
        let mut stem: String = name.chars().take(MAX_CHARACTERS).map(plain).collect();
        if !stem.starts_with(is_letter) {
            stem.insert(0, 'v');
        }
        if is_keyword(&stem) || IN_USE.contains(&stem.as_str()) {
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
