//! The functions that guards and computed attributes call.
//!
//! A function decides on lengths only through the judge, or by whether a length is a literal
//! number. So the prover can run these same functions on symbolic lengths.

/// Defines a table of functions. A body gives up, so that the rule does not apply, with `?`.
macro_rules! functions {
    ($judge:ident; $(
        #[doc = $doc:literal]
        $name:literal($($parameter:ident: $sort:ident),*) -> $result:ident $body:block
    )*) => {
        pub(super) const FUNCTIONS: &[super::Function] = &[$(super::Function {
            name: $name,
            doc: $doc,
            parameters: &[$((stringify!($parameter), $crate::search::rules::attr::Sort::$sort)),*],
            result: $crate::search::rules::attr::Sort::$result,
            call: |arguments, $judge| {
                use $crate::search::rules::attr::Attr;
                let _ = $judge;
                let [$(Attr::$sort($parameter)),*] = arguments else { return None };
                let result = $body;
                Some(Attr::$result(result))
            },
        }),*];
    };
}

mod arrays;
mod axes;
mod numbers;
mod pads;
mod through;
mod windows;

use super::attr::{Attr, Judge, Sort};
use crate::error::{Error, Result};

#[derive(Debug)]
pub(crate) struct Function {
    pub name: &'static str,
    pub doc: &'static str,
    pub parameters: &'static [(&'static str, Sort)],
    pub result: Sort,
    pub call: fn(&[Attr], Judge) -> Option<Attr>,
}

impl Function {
    pub fn all() -> impl Iterator<Item = &'static Function> {
        let tables = [
            arrays::FUNCTIONS,
            numbers::FUNCTIONS,
            axes::FUNCTIONS,
            windows::FUNCTIONS,
            through::FUNCTIONS,
            pads::FUNCTIONS,
        ];
        tables.into_iter().flatten()
    }

    pub fn named(name: &str) -> Result<&'static Function> {
        let found = Function::all().find(|function| function.name == name);
        found.ok_or_else(|| Error::new(format!("unknown function `{name}`")))
    }

    /// A call, as in `(compose outer inner)`.
    pub fn usage(&self) -> String {
        let parameters: String =
            self.parameters.iter().map(|(name, _)| format!(" {name}")).collect();
        format!("({}{parameters})", self.name)
    }
}

/// The items of two lists in pairs, if the lists are equally long.
fn paired<'a, A, B>(left: &'a [A], right: &'a [B]) -> Option<impl Iterator<Item = (&'a A, &'a B)>> {
    (left.len() == right.len()).then(|| left.iter().zip(right))
}
