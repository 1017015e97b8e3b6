//! Python identifiers for names that may be any text.

use crate::back::emit::names::Names;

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

pub(super) fn is_keyword(word: &str) -> bool {
    KEYWORDS.contains(&word)
}

/// Letters that every Python accepts, and that its NFKC normalization leaves alone.
fn is_letter(c: char) -> bool {
    let latin = matches!(c, 'a'..='z' | 'A'..='Z' | 'À'..='Ö' | 'Ø'..='ö' | 'ø'..='ÿ');
    latin || matches!(c, 'Α'..='Ρ' | 'Σ'..='Ω' | 'α'..='ω' | 'А'..='я' | '\u{4e00}'..='\u{9fa5}')
}

pub(super) fn unused() -> Names {
    Names::new(is_letter, |word| is_keyword(word) || IN_USE.contains(&word))
}
