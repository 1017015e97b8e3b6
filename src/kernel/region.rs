//! What one kernel is to compute.

use std::hash::{Hash, Hasher};

use super::element::{Lengths, lengths};
use super::rows::Rows;
use super::scatter::iterated;
use crate::ir::{Graph, Node, Type, Value};

/// A graph of ops that [`can_generate`](super::can_generate) accepts, perhaps with scatters at
/// its end. Its inputs are the kernel's operands. A cast of a 16-bit float to its own dtype marks
/// where it must be rounded.
pub(crate) struct Region {
    pub graph: Graph,
    /// For each input, the type of the buffer that has its elements, and the offset of the first
    /// one there. The buffer may lack those that are never used.
    pub buffers: Vec<(Type, i64)>,
    /// None is empty. Without rows, they have one rank.
    pub results: Vec<Value>,
    pub kind: Kind,
}

/// What a region's loops run over.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    /// The points of its results.
    #[default]
    Points,
    /// Each reduction that needs a loop has rows of this length, and is read only at points that
    /// are the same all along a row.
    Rows(Rows),
    /// The values of a scatter without rows, which is its only result.
    Scatter,
}

impl Region {
    pub(super) fn operands(&self) -> Vec<Type> {
        self.buffers.iter().map(|(ty, _)| ty.clone()).collect()
    }

    pub(super) fn result_types(&self) -> Vec<Type> {
        self.results.iter().map(|&result| self.graph.ty(result).clone()).collect()
    }

    fn nodes(&self) -> impl Iterator<Item = &Node> {
        self.graph.values().map(|value| &self.graph[value])
    }

    /// The least shape that holds each result, or a scatter's values.
    pub(super) fn extent(&self) -> Lengths {
        let shapes = self
            .results
            .iter()
            .map(|&result| lengths(self.graph.ty(iterated(&self.graph, result))));
        let wider = |a: Lengths, b: Lengths| a.iter().zip(b).map(|(&a, b)| a.max(b)).collect();
        shapes.reduce(wider).expect("a region has a result")
    }
}

impl PartialEq for Region {
    fn eq(&self, other: &Region) -> bool {
        self.nodes().eq(other.nodes())
            && (&self.buffers, &self.results, &self.kind)
                == (&other.buffers, &other.results, &other.kind)
    }
}

impl Eq for Region {}

impl Hash for Region {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.nodes().for_each(|node| node.hash(state));
        self.buffers.hash(state);
    }
}
