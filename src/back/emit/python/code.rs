//! Python expressions that know when they need parentheses.

use std::fmt;

/// How tightly an expression holds together, from loosest to tightest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Binding {
    Comparison,
    Sum,
    Product,
    Sign,
    Atom,
}

#[derive(Clone, Debug)]
pub(super) struct Code {
    pub text: String,
    binding: Binding,
}

impl Code {
    pub fn atom(text: String) -> Code {
        Code { text, binding: Binding::Atom }
    }

    pub fn number(text: String) -> Code {
        Code { text, binding: Binding::Sign }
    }

    pub fn negated(self) -> Code {
        Code { text: format!("-{}", self.within(Binding::Atom)), binding: Binding::Sign }
    }

    pub fn infix([left, right]: [Code; 2], symbol: &str, binding: Binding) -> Code {
        // Comparisons do not associate: Python would chain them.
        let bare_left = left.binding >= binding.max(Binding::Sum);
        let wrap = |code: Code, bare| if bare { code.text } else { format!("({code})") };
        let bare_right = right.binding > binding;
        Code {
            text: format!("{} {symbol} {}", wrap(left, bare_left), wrap(right, bare_right)),
            binding,
        }
    }

    /// The text, as an operand of something that binds this tightly.
    pub fn within(&self, binding: Binding) -> String {
        if self.binding >= binding { self.text.clone() } else { format!("({self})") }
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
