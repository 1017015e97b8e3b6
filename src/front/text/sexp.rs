//! Writing s-expressions, so that the reader gets the same tree back.
//!
//! `symbolic_expressions` has one kind of string, which it quotes when it sees a space, a bracket,
//! a brace or a `%`, and never escapes. These helpers keep atoms and quoted text apart.

use symbolic_expressions::{Sexp, encode_string};

/// What stands for each character of an atom that would get it quoted, until the tree is printed.
/// None can be mistaken: atoms hold no control characters, and text escapes them.
const STAND_INS: [(&str, &str); 3] = [("%", "\u{1}"), ("{", "\u{2}"), ("}", "\u{3}")];

pub(super) fn atom(word: impl ToString) -> Sexp {
    let hide = |word: String, &(own, stand_in): &(&str, &str)| {
        if word.contains(own) { word.replace(own, stand_in) } else { word }
    };
    Sexp::String(STAND_INS.iter().fold(word.to_string(), hide))
}

pub(super) fn text(content: &str) -> Sexp {
    let mut escaped = String::new();
    for c in content.chars() {
        match c {
            '\'' => escaped.push(c),
            '\0' => escaped.extend(c.escape_unicode()),
            _ => escaped.extend(c.escape_debug()),
        }
    }
    let gets_quotes = encode_string(&escaped) != escaped;
    Sexp::String(if gets_quotes { escaped } else { format!("\"{escaped}\"") })
}

pub(super) fn list(items: impl IntoIterator<Item = Sexp>) -> Sexp {
    Sexp::List(items.into_iter().collect())
}

/// The tree on one line.
pub(super) fn show(tree: &Sexp) -> String {
    STAND_INS.iter().fold(tree.to_string(), |text, (own, stand_in)| text.replace(stand_in, own))
}
