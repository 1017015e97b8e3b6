//! What may be a name, and what to say about one that is not known.

use crate::error::suggestion;
use crate::front::text::reader::{abridged, number};

/// Whether an atom can name an input or a `let`.
pub(crate) fn is_name(word: &str) -> bool {
    let breaks_atom = |c: char| c.is_whitespace() || c.is_control() || "();\"\u{feff}".contains(c);
    number(word).is_none()
        && !word.starts_with(|c: char| c == ':' || c.is_ascii_digit())
        && !word.chars().all(|c| c.is_ascii_punctuation() && c != '_')
        && !word.contains(breaks_atom)
}

/// Whether a name can also stand in a subscript, or for a dimension.
pub(crate) fn is_identifier(word: &str) -> bool {
    is_name(word) && word.chars().all(is_word_character)
}

/// Whether a `let` of this name, such as `_12`, leaves its value without a name in emitted code.
pub(crate) fn is_anonymous(word: &str) -> bool {
    word.strip_prefix('_').is_some_and(|rest| rest.parse::<u64>().is_ok())
}

pub(super) fn is_word_character(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

pub(super) fn unknown_name<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let shown = abridged(word);
    if word.contains(',') {
        format!(
            "unexpected comma in `{shown}`; spaces separate items, and `.` is the decimal point"
        )
    } else if word.starts_with('[') {
        format!("unexpected `{shown}`; a list is written `(1 2)`, and a subscript in quotes")
    } else if word.starts_with(['\'', '\u{201c}', '\u{201d}', '\u{2018}']) {
        format!("unexpected quote in `{shown}`; a subscript stands in straight double quotes")
    } else if word.trim_start_matches(['+', '-', '.', '\u{2212}']).starts_with(char::is_numeric) {
        format!("`{shown}` is not a number; numbers look like `3`, `-0.5` or `1e-3`")
    } else {
        let constants = ["true", "false", "nan", "inf"];
        format!("unknown name `{shown}`{}", suggestion(word, known.into_iter().chain(constants)))
    }
}
