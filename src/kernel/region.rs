//! What one kernel is to compute.

use super::element::{Lengths, lengths};
use crate::ir::{Graph, Op, Type, Value};

/// A graph of ops that [`can_generate`](super::can_generate) accepts, whose inputs are the
/// kernel's operands. A cast of a 16-bit float to its own dtype marks where it must be rounded.
pub(crate) struct Region {
    pub graph: Graph,
    /// They have one rank, and none is empty.
    pub results: Vec<Value>,
}

impl Region {
    /// The types of the inputs, which the graph has in the order of their positions.
    pub(super) fn operands(&self) -> Vec<Type> {
        let inputs = self.graph.values().filter(|&x| matches!(self.graph[x].op, Op::Input { .. }));
        inputs.map(|input| self.graph.ty(input).clone()).collect()
    }

    /// The least shape that holds each result.
    pub(super) fn extent(&self) -> Lengths {
        let shapes = self.results.iter().map(|&result| lengths(self.graph.ty(result)));
        let wider = |a: Lengths, b: Lengths| a.iter().zip(b).map(|(&a, b)| a.max(b)).collect();
        shapes.reduce(wider).expect("a region has a result")
    }
}
