//! Which 16-bit floats a kernel must round. The others keep 32 bits until they are stored.

use crate::ir::{Binary, Graph, Op, Unary};

/// For each value, whether a difference in its last digit could become a jump in a result: a
/// comparison that comes out the other way, or another integer.
pub(super) fn decisive(graph: &Graph, is_fusable: impl Fn(usize) -> bool) -> Vec<bool> {
    let mut decisive = vec![false; graph.len()];
    for value in graph.values().rev() {
        let node = &graph[value];
        let jumps = !graph.ty(value).dtype.is_inexact() || has_steps(&node.op);
        if is_fusable(value.index()) && (jumps || decisive[value.index()]) {
            node.operands.iter().for_each(|operand| decisive[operand.index()] = true);
        }
    }
    decisive
}

fn has_steps(op: &Op) -> bool {
    use {Binary::*, Unary::*};
    matches!(
        op,
        Op::Unary(Sign | Floor | Ceil | Trunc | Round) | Op::Binary(FloorDivide | Remainder)
    )
}
