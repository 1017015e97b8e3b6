//! Expands `...`, with which one rule covers elementwise ops of one, two and three operands.
//!
//! In `(?f FIRST ?y ...)`, `?y` stands for each further operand, and `FIRST` may be at any place.
//! Anywhere in the rule, `ITEM ...` is `ITEM` once for each of them.

use crate::text::reader::{Kind, Syntax};

const ELLIPSIS: &str = "...";

/// The parts of a rule, of which the first is its left-hand side, once for each case.
pub(super) fn expand(parts: &[&Syntax]) -> Vec<Vec<Syntax>> {
    let Some((op, first, other)) = parts.first().and_then(|left| find(left)) else {
        return vec![parts.iter().map(|&part| part.clone()).collect()];
    };
    // A bare variable matches at its place whatever matches at another.
    let places = |count: usize| if first.atom().is_some() { 1 } else { count };
    let cases = (1..=3).flat_map(|count| (0..places(count)).map(move |place| (count, place)));
    let expand = |(count, place)| {
        let case = Expansion { op, other, others: count - 1, place };
        parts.iter().map(|part| case.apply(part, None)).collect()
    };
    cases.map(expand).collect()
}

/// Finds `(?f FIRST ?y ...)`.
fn find(syntax: &Syntax) -> Option<(&str, &Syntax, &str)> {
    match syntax.list()? {
        [op, first, other, dots] if dots.atom() == Some(ELLIPSIS) => {
            Some((op.atom().filter(|op| op.starts_with('?'))?, first, other.atom()?))
        }
        items => items.iter().find_map(find),
    }
}

struct Expansion<'a> {
    op: &'a str,
    other: &'a str,
    others: usize,
    place: usize,
}

impl Expansion<'_> {
    fn apply(&self, syntax: &Syntax, copy: Option<usize>) -> Syntax {
        let kind = match (&syntax.kind, copy) {
            (Kind::Atom(name), Some(copy)) if name == self.other => {
                Kind::Atom(format!("{name}.{copy}"))
            }
            (Kind::List(items), _) => Kind::List(self.apply_to_list(items, copy)),
            (kind, _) => kind.clone(),
        };
        Syntax { kind, span: syntax.span }
    }

    fn apply_to_list(&self, items: &[Syntax], copy: Option<usize>) -> Vec<Syntax> {
        let mut expanded = Vec::new();
        let mut items = items.iter().peekable();
        while let Some(item) = items.next() {
            if copy.is_none() && items.next_if(|next| next.atom() == Some(ELLIPSIS)).is_some() {
                expanded.extend((1..=self.others).map(|copy| self.apply(item, Some(copy))));
            } else {
                expanded.push(self.apply(item, copy));
            }
        }
        if expanded.len() == self.others + 2 && expanded[0].atom() == Some(self.op) {
            expanded[1..=self.place + 1].rotate_left(1);
        }
        expanded
    }
}
