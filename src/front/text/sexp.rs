//! Writing s-expressions, so that the reader gets the same tree back.
//!
//! `symbolic_expressions` has one kind of string, which it quotes when it sees a space, a bracket
//! or a `%`, and never escapes. These helpers keep atoms and quoted text apart.

use symbolic_expressions::{Sexp, encode_string};

/// Stands for `%` until the tree is printed, so that the op is not quoted. It cannot be mistaken:
/// atoms hold no control characters, and text escapes them.
const PERCENT: &str = "\u{1}";

pub(super) fn atom(word: impl ToString) -> Sexp {
    Sexp::String(word.to_string().replace('%', PERCENT))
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
    tree.to_string().replace(PERCENT, "%")
}
