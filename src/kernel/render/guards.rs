//! The conditions under which each load is made.

use smallvec::SmallVec;

use crate::kernel::body::{Id, Node};
use crate::kernel::loops::Nest;

/// Conditions, each with the value that it must have.
pub(super) type Guard = SmallVec<[(Id, bool); 4]>;

/// A guard keeps this many of its innermost conditions. Fewer only let a needless load through.
const MAX_CONDITIONS: usize = 6;

/// For each node, conditions that hold in every iteration that uses it. All use the `wanted`.
pub(super) fn guards(nest: &Nest, wanted: &[Id]) -> Vec<Guard> {
    let mut guards: Vec<Option<Guard>> = vec![None; nest.body.len()];
    let under = |outer: &Guard, when: &[Id], value: bool| -> Guard {
        let all = outer.iter().copied().chain(when.iter().map(|&condition| (condition, value)));
        all.skip((outer.len() + when.len()).saturating_sub(MAX_CONDITIONS)).collect()
    };
    wanted.iter().for_each(|id| guards[id.index()] = Some(Guard::new()));
    for store in &nest.stores {
        narrow(&mut guards[store.element.index()], &under(&Guard::new(), &store.when, true));
    }
    for &id in nest.nodes.iter().rev() {
        let own = guards[id.index()].clone().unwrap_or_default();
        let mut used = |operand: Id, guard: &Guard| narrow(&mut guards[operand.index()], guard);
        if let Node::Choice { when, yes, no } = &nest.body[id] {
            when.iter().for_each(|&condition| used(condition, &own));
            used(*yes, &under(&own, when, true));
            used(*no, &under(&own, if when.len() == 1 { when } else { &[] }, false));
        } else {
            nest.body[id].operands().into_iter().for_each(|operand| used(operand, &own));
        }
    }
    guards.into_iter().map(Option::unwrap_or_default).collect()
}

/// Keeps what a further use has in common with the others.
pub(super) fn narrow(guard: &mut Option<Guard>, further: &Guard) {
    guard.get_or_insert_with(|| further.clone()).retain(|condition| further.contains(condition));
}
