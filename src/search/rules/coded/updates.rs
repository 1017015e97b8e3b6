//! Chains of updates.

use rustc_hash::FxHashSet;

use super::super::geometry::disjoint;
use super::Draft;
use super::assemble::{Write, assemble};
use crate::ir::{Op, Value};
use crate::search::egraph::Term;

/// How many updates one rewrite skips. The rule then applies again.
const MAX_SKIPPED: usize = 512;

pub(super) fn get_past_updates(draft: &mut Draft, term: &Term) -> Option<Value> {
    let Op::Slice(read) = term.op() else { return None };
    let base_of = |&class: &_| {
        draft.find(class, |update| match update.op() {
            Op::Update { window, .. } if draft.holds(disjoint(window, read)) => {
                Some(update.operands()[0])
            }
            _ => None,
        })
    };
    let base = std::iter::successors(Some(term.operands()[0]), base_of)
        .skip(1)
        .take(MAX_SKIPPED)
        .last()?;
    let base = draft.value(base);
    draft.push(term.op().clone(), &[base])
}

pub(super) fn updates_as_concatenate(draft: &mut Draft, term: &Term) -> Option<Value> {
    let egraph = draft.egraph;
    let continues = |user: &Term| {
        matches!(user.op(), Op::Update { .. })
            && egraph.find(user.operands()[0]) == egraph.find(term.id())
    };
    if draft.is_inner(term.id(), continues) {
        return None;
    }
    let mut seen = FxHashSet::from_iter([egraph.find(term.id())]);
    let below = |link: &&Term| {
        let base = link.operands()[0];
        (!draft.is_shared(base) && seen.insert(egraph.find(base))).then_some(())?;
        draft.find(base, |link| matches!(link.op(), Op::Update { .. }).then_some(link))
    };
    let chain: Vec<&Term> = std::iter::successors(Some(term), below).collect();
    let mut writes = Vec::new();
    for link in chain.iter().rev() {
        let Op::Update { window, mode } = link.op() else { return None };
        draft.holds(window.is_forward()).then_some(())?;
        writes.push(Write {
            window: window.clone(),
            mode: *mode,
            value: draft.value(link.operands()[1]),
        });
    }
    let base = draft.value(chain.last()?.operands()[0]);
    assemble(draft, base, writes)
}
