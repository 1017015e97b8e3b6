//! Which ops the optimizer left alone, so that the page can fold them.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use crate::back::emit::{Listed, Listing};
use crate::ir::Op;

/// For each op before, the op after that is the same op of the same type in the same place.
///
/// Pairs spread from the inputs and the outputs along the edges. An op stays paired when one of its
/// operands is computed in a new way.
pub(super) fn counterparts(before: &Listing, after: &Listing) -> Vec<Option<usize>> {
    let mut pairs = Pairs {
        ops: [&before.ops, &after.ops],
        forward: vec![None; before.ops.len()],
        taken: vec![false; after.ops.len()],
        fresh: VecDeque::new(),
    };
    // First the ops whose operands are all paired, which leaves no doubt.
    let exact: FxHashMap<_, usize> =
        after.ops.iter().enumerate().map(|(id, op)| ((&op.op, op.operands.clone()), id)).collect();
    for (id, op) in before.ops.iter().enumerate() {
        let operands: Option<Vec<usize>> = op.operands.iter().map(|&x| pairs.forward[x]).collect();
        if let Some(&same) = operands.and_then(|operands| exact.get(&(&op.op, operands))) {
            pairs.offer(id, same);
        }
    }
    for (&old, &new) in before.outputs.iter().zip(&after.outputs) {
        pairs.offer(old, new);
    }

    let mut users = vec![Vec::new(); before.ops.len()];
    for (id, op) in before.ops.iter().enumerate() {
        op.operands.iter().enumerate().for_each(|(k, &operand)| users[operand].push((id, k)));
    }
    let mut new_users: FxHashMap<_, VecDeque<usize>> = FxHashMap::default();
    for (id, op) in after.ops.iter().enumerate().filter(|&(id, _)| !pairs.taken[id]) {
        for (k, &operand) in op.operands.iter().enumerate() {
            new_users.entry((operand, k, &op.op, &op.ty)).or_default().push_back(id);
        }
    }
    while let Some((old, new)) = pairs.fresh.pop_front() {
        for (&old, &new) in before.ops[old].operands.iter().zip(&after.ops[new].operands) {
            pairs.offer(old, new);
        }
        // A number that is used all over says nothing of a place.
        let is_number = matches!(before.ops[old].op, Op::Full { .. });
        for &(user, k) in users[old].iter().filter(|_| !is_number) {
            let Listed { op, ty, .. } = &before.ops[user];
            let Some(candidates) = new_users.get_mut(&(new, k, op, ty)) else { continue };
            while pairs.forward[user].is_none()
                && let Some(candidate) = candidates.pop_front()
            {
                pairs.offer(user, candidate);
            }
        }
    }
    pairs.forward
}

struct Pairs<'a> {
    ops: [&'a [Listed]; 2],
    forward: Vec<Option<usize>>,
    taken: Vec<bool>,
    /// The pairs whose neighbours have not been looked at.
    fresh: VecDeque<(usize, usize)>,
}

impl Pairs<'_> {
    fn offer(&mut self, old: usize, new: usize) {
        let (left, right) = (&self.ops[0][old], &self.ops[1][new]);
        let are_free = self.forward[old].is_none() && !self.taken[new];
        if are_free && left.op == right.op && left.ty == right.ty {
            (self.forward[old], self.taken[new]) = (Some(new), true);
            self.fresh.push_back((old, new));
        }
    }
}
