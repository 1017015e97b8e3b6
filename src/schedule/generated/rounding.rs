//! Which 16-bit floats a kernel must round. The others keep 32 bits until they are stored.

use crate::ir::Graph;

/// For each value, whether a difference in its last digit could become a jump in a result: a
/// comparison that comes out the other way, or another integer.
pub(super) fn decisive(graph: &Graph, is_fusable: impl Fn(usize) -> bool) -> Vec<bool> {
    let mut decisive = vec![false; graph.len()];
    for value in graph.values().rev() {
        let node = &graph[value];
        let jumps = !graph.ty(value).dtype.is_inexact() || node.op.has_steps();
        if is_fusable(value.index()) && (jumps || decisive[value.index()]) {
            node.operands.iter().for_each(|operand| decisive[operand.index()] = true);
        }
    }
    decisive
}
