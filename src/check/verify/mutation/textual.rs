//! Changes to the text of a rule.

use super::Mutant;
use crate::front::text::reader::{Kind, Syntax};
use crate::search::rules::{Rule, parse_rules};

/// Where the parts of `(rule NAME LEFT => RIGHT ...)` stand.
const LEFT: usize = 2;
const RIGHT: usize = 4;

/// Swapping the operands of these changes nothing.
const SYMMETRIC: &[&str] = &[
    "+",
    "*",
    "and",
    "or",
    "differ",
    "equal",
    "equal-shapes",
    "same-shape",
    "same-type",
    "toggle",
    "add-widths",
];

/// What is changed, and the expression after it.
type Change = (String, Syntax);

/// Those that are still rules. The reader refuses the others.
pub(super) fn mutants(rule: &Rule) -> Vec<Mutant> {
    let items = rule.syntax.list().unwrap();
    let guard = items.iter().position(|item| item.atom() == Some(":if")).map(|key| key + 1);
    let mut changes = Vec::new();
    let mut change = |part: usize, name: &str, edit: fn(&Syntax) -> Vec<Change>| {
        for (what, changed) in everywhere(&items[part], edit) {
            changes
                .push((format!("{name} {what}"), spliced(&rule.syntax, part..part + 1, [changed])));
        }
    };
    for edit in [shifted, other_mode] {
        change(LEFT, "left", edit);
    }
    for edit in [shifted, other_mode, fixed_mode, swapped] {
        change(RIGHT, "right", edit);
    }
    if let Some(guard) = guard {
        for edit in [shifted, swapped, without_conjunct] {
            change(guard, "guard", edit);
        }
        changes.push(("no guard".into(), spliced(&rule.syntax, guard - 1..guard + 1, [])));
    }
    let read = |(change, text): Change| {
        Some(Mutant { change, rule: parse_rules(&text.to_string()).ok()?.pop()? })
    };
    changes.into_iter().filter_map(read).collect()
}

/// `syntax` with one edit, at any depth.
fn everywhere(syntax: &Syntax, edit: fn(&Syntax) -> Vec<Change>) -> Vec<Change> {
    let inner = syntax.list().unwrap_or_default().iter().enumerate().flat_map(|(at, item)| {
        let put_back = move |(what, changed)| (what, spliced(syntax, at..at + 1, [changed]));
        everywhere(item, edit).into_iter().map(put_back)
    });
    edit(syntax).into_iter().chain(inner).collect()
}

fn spliced<const N: usize>(list: &Syntax, old: std::ops::Range<usize>, new: [Syntax; N]) -> Syntax {
    let mut items = list.list().unwrap().to_vec();
    items.splice(old, new);
    Syntax { kind: Kind::List(items), span: list.span }
}

/// The list with one of its words replaced, in each way that `words` has for it.
fn reworded(list: &Syntax, words: fn(Option<&str>, &str) -> Vec<String>) -> Vec<Change> {
    let items = list.list().unwrap_or_default();
    let mut changes = Vec::new();
    for (at, item) in items.iter().enumerate() {
        let key = at.checked_sub(1).and_then(|before| items[before].atom());
        for word in item.atom().map(|word| words(key, word)).unwrap_or_default() {
            let changed =
                spliced(list, at..at + 1, [Syntax { kind: Kind::Atom(word), span: item.span }]);
            changes.push((format!("has {changed}"), changed));
        }
    }
    changes
}

fn shifted(list: &Syntax) -> Vec<Change> {
    reworded(list, |_, word| {
        word.parse::<i64>().iter().flat_map(|n| [n - 1, n + 1]).map(|n| n.to_string()).collect()
    })
}

fn other_mode(list: &Syntax) -> Vec<Change> {
    reworded(list, |_, word| match word {
        "set" => vec!["inc".into()],
        "inc" => vec!["set".into()],
        _ => Vec::new(),
    })
}

fn fixed_mode(list: &Syntax) -> Vec<Change> {
    reworded(list, |key, word| match key == Some(":mode") && word.starts_with('?') {
        true => vec!["set".into(), "inc".into()],
        false => Vec::new(),
    })
}

fn swapped(list: &Syntax) -> Vec<Change> {
    let Some([head, rest @ ..]) = list.list() else { return Vec::new() };
    let is_key =
        |item: &Syntax| item.atom().is_some_and(|word| word.starts_with(':') || word == "...");
    let count = rest.iter().take_while(|item| !is_key(item)).count();
    let pairs = (0..count).flat_map(|a| (a + 1..count).map(move |b| (a, b)));
    let is_symmetric = head.atom().is_some_and(|name| SYMMETRIC.contains(&name));
    let swap = |(a, b): (usize, usize)| {
        let half = spliced(list, a + 1..a + 2, [rest[b].clone()]);
        let changed = spliced(&half, b + 1..b + 2, [rest[a].clone()]);
        (format!("has {changed}"), changed)
    };
    pairs
        .filter(|&(a, b)| !is_symmetric && rest[a].to_string() != rest[b].to_string())
        .map(swap)
        .collect()
}

fn without_conjunct(list: &Syntax) -> Vec<Change> {
    let items = list.list().filter(|items| items.first().and_then(Syntax::atom) == Some("and"));
    let tests = items.unwrap_or_default().iter().enumerate().skip(1);
    tests.map(|(at, test)| (format!("lacks {test}"), spliced(list, at..at + 1, []))).collect()
}
