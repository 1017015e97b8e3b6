//! An SMT-LIB script in the making. Names are given in order of first use, so instances that differ
//! in nothing that matters have the same text.

use std::fmt::Write;

use rustc_hash::{FxHashMap, FxHashSet};

pub(super) const TRUE: &str = "true";
pub(super) const FALSE: &str = "false";

#[derive(Default)]
pub(super) struct Script {
    pub text: String,
    count: usize,
    names: FxHashMap<String, String>,
    asserted: FxHashSet<String>,
}

impl Script {
    fn next_name(&mut self) -> String {
        self.count += 1;
        format!("t{}", self.count)
    }

    pub fn unknown(&mut self, sort: &str) -> String {
        self.declare(&[], sort)
    }

    fn declare(&mut self, parameters: &[&str], sort: &str) -> String {
        let name = self.next_name();
        let _ = writeln!(self.text, "(declare-fun {name} ({}) {sort})", parameters.join(" "));
        name
    }

    /// A call of the uninterpreted function for `key`, on arguments with their sorts.
    pub fn call(&mut self, key: &str, arguments: &[(&str, &str)], sort: &str) -> String {
        let (terms, sorts): (Vec<&str>, Vec<&str>) = arguments.iter().copied().unzip();
        let key = format!("{key} {}", sorts.join(" "));
        let function = self.names.get(&key).cloned().unwrap_or_else(|| {
            let name = self.declare(&sorts, sort);
            self.names.insert(key, name.clone());
            name
        });
        match terms.is_empty() {
            true => function,
            false => self.share(sort, format!("({function} {})", terms.join(" "))),
        }
    }

    /// A short name for a term.
    pub fn share(&mut self, sort: &str, term: String) -> String {
        if !term.starts_with('(') {
            return term;
        }
        self.names.get(&term).cloned().unwrap_or_else(|| {
            let name = self.next_name();
            let _ = writeln!(self.text, "(define-fun {name} () {sort} {term})");
            self.names.insert(term, name.clone());
            name
        })
    }

    pub fn assert(&mut self, fact: String) {
        if fact != TRUE && !self.asserted.contains(&fact) {
            let _ = writeln!(self.text, "(assert {fact})");
            self.asserted.insert(fact);
        }
    }

    /// The claim, or `true` if it has been asserted in these words.
    pub fn unless_asserted(&self, claim: String) -> String {
        if self.asserted.contains(&claim) { TRUE.into() } else { claim }
    }
}

pub(super) fn all(parts: impl IntoIterator<Item = String>) -> String {
    join("and", TRUE, FALSE, parts)
}

pub(super) fn any(parts: impl IntoIterator<Item = String>) -> String {
    join("or", FALSE, TRUE, parts)
}

fn join(
    op: &str,
    neutral: &str,
    decisive: &str,
    parts: impl IntoIterator<Item = String>,
) -> String {
    let mut parts: Vec<String> = parts.into_iter().filter(|part| part != neutral).collect();
    match parts.len() {
        _ if parts.iter().any(|part| part == decisive) => decisive.into(),
        0 | 1 => parts.pop().unwrap_or_else(|| neutral.into()),
        _ => format!("({op} {})", parts.join(" ")),
    }
}

pub(super) fn not(test: &str) -> String {
    match test {
        TRUE => FALSE.into(),
        FALSE => TRUE.into(),
        _ => format!("(not {test})"),
    }
}

pub(super) fn implies(premise: &str, conclusion: String) -> String {
    any([not(premise), conclusion])
}

pub(super) fn equal(left: &str, right: &str) -> String {
    if left == right { TRUE.into() } else { format!("(= {left} {right})") }
}

pub(super) fn ite(test: &str, yes: &str, no: &str) -> String {
    match test {
        FALSE => no.into(),
        _ if test == TRUE || yes == no => yes.into(),
        _ => format!("(ite {test} {yes} {no})"),
    }
}

pub(super) fn integer(value: i128) -> String {
    if value < 0 { format!("(- {})", value.unsigned_abs()) } else { value.to_string() }
}
