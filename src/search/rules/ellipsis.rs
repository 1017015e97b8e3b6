//! Expands `...`, with which one rule covers an op with zero, one and two further operands.
//!
//! `?y ...` on the left-hand side stands for those operands. Anywhere in the rule, `ITEM ...` is
//! `ITEM` once for each of them. In `(?f FIRST ?y ...)`, `FIRST` may be at any place.

use crate::front::text::reader::{Kind, Syntax};

const ELLIPSIS: &str = "...";

/// The parts of a rule, of which the first is its left-hand side, once for each case.
pub(super) fn expand(parts: &[&Syntax]) -> Vec<Vec<Syntax>> {
    let Some((movable, other)) = parts.first().and_then(|left| find(left)) else {
        return vec![parts.iter().map(|&part| part.clone()).collect()];
    };
    let places = |count: usize| if movable.is_some() { count } else { 1 };
    let cases = (1..=3).flat_map(|count| (0..places(count)).map(move |place| (count, place)));
    let expand = |(count, place)| {
        let case = Expansion { movable, other, others: count - 1, place };
        parts.iter().map(|part| case.apply(part, None)).collect()
    };
    cases.map(expand).collect()
}

/// Finds `?y ...`, and the `?f` of `(?f FIRST ?y ...)` if the place of `FIRST` matters.
fn find(syntax: &Syntax) -> Option<(Option<&str>, &str)> {
    let items = syntax.list()?;
    let Some(pair) = items.windows(2).find(|pair| pair[1].atom() == Some(ELLIPSIS)) else {
        return items.iter().find_map(find);
    };
    let movable = match items {
        [op, first, _, _] if first.list().is_some() => op.atom().filter(|op| op.starts_with('?')),
        _ => None,
    };
    Some((movable, pair[0].atom()?))
}

struct Expansion<'a> {
    movable: Option<&'a str>,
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
        if self.place > 0 && expanded.len() == self.others + 2 && expanded[0].atom() == self.movable
        {
            expanded[1..=self.place + 1].rotate_left(1);
        }
        expanded
    }
}
