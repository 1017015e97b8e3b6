//! The loop IR: what one iteration computes, as a graph in which equal nodes are one.

mod elements;
mod index;
mod integers;
#[cfg(test)]
mod tests;

use std::ops::Range;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use crate::ir::{Binary, DType, Reduction, Scalar, Unary};
pub(crate) use index::{Index, gcd};

/// A node of a [`Body`]. Operands have lower numbers than their users.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Id(u32);

impl Id {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// An index for each axis of an array, which its body holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Point(u32);

impl Point {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// [`Node::NotNegative`] nodes that must all hold.
pub(crate) type Conditions = SmallVec<[Id; 4]>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Node {
    // The integers of which indices are made.
    /// The counter of the loop with this number.
    Counter {
        number: usize,
        range: Range<i64>,
    },
    /// The dividend is never negative.
    Quotient(Index, i64),
    /// The dividend is never negative.
    Remainder(Index, i64),
    /// Where an element of an index array points on an axis of this length. A negative one counts
    /// from the end, and one that is still outside the axis is moved to its end.
    Position {
        element: Id,
        length: i64,
    },

    /// A condition on indices.
    NotNegative(Index),

    // Elements of arrays.
    Literal(Scalar, DType),
    Integer(Index, DType),
    /// The offset may lie outside the operand in an iteration that does not use the element.
    Load {
        operand: usize,
        offset: Index,
        dtype: DType,
    },
    Unary(Unary, Id),
    Binary(Binary, Id, Id),
    Where(Id, Id, Id),
    Cast(DType, Id),
    /// A 16-bit float is held in 32 bits until it is stored, or rounded by this.
    Round(Id),
    /// `yes` in the iterations where the conditions hold, and `no` in the others.
    Choice {
        when: Conditions,
        yes: Id,
        no: Id,
    },
    /// The reduction of an element over all steps of the loops along the row.
    Total(Reduction, Id),
}

impl Node {
    /// The index that it has, if any.
    pub fn index(&self) -> Option<&Index> {
        match self {
            Node::Quotient(index, _) | Node::Remainder(index, _) | Node::NotNegative(index) => {
                Some(index)
            }
            Node::Integer(index, _) | Node::Load { offset: index, .. } => Some(index),
            Node::Counter { .. } | Node::Position { .. } | Node::Literal(..) => None,
            Node::Unary(..) | Node::Binary(..) | Node::Where(..) | Node::Cast(..) => None,
            Node::Round(_) | Node::Choice { .. } | Node::Total(..) => None,
        }
    }

    pub fn operands(&self) -> SmallVec<[Id; 4]> {
        match *self {
            Node::Counter { .. } | Node::Literal(..) => SmallVec::new(),
            Node::Quotient(ref index, _)
            | Node::Remainder(ref index, _)
            | Node::NotNegative(ref index)
            | Node::Integer(ref index, _)
            | Node::Load { offset: ref index, .. } => {
                index.terms.iter().map(|term| term.0).collect()
            }
            Node::Position { element: x, .. }
            | Node::Unary(_, x)
            | Node::Cast(_, x)
            | Node::Round(x)
            | Node::Total(_, x) => SmallVec::from_slice(&[x]),
            Node::Binary(_, a, b) => SmallVec::from_slice(&[a, b]),
            Node::Where(test, yes, no) => SmallVec::from_slice(&[test, yes, no]),
            Node::Choice { ref when, yes, no } => when.iter().copied().chain([yes, no]).collect(),
        }
    }
}

/// What is known of a node's value.
#[derive(Clone, Copy, Debug)]
enum Kind {
    /// An integer between these two, both included.
    Integer(i64, i64),
    Condition,
    Element(DType),
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Body {
    nodes: IndexMap<Node, Kind, FxBuildHasher>,
    points: IndexSet<Box<[Index]>, FxBuildHasher>,
}

impl Body {
    fn add(&mut self, node: Node, kind: Kind) -> Id {
        Id(self.nodes.insert_full(node, kind).0 as u32)
    }

    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    pub fn is_element(&self, id: Id) -> bool {
        matches!(self.nodes[id.index()], Kind::Element(_))
    }

    /// The dtype of a node that is an element.
    pub fn dtype(&self, element: Id) -> DType {
        match self.nodes[element.index()] {
            Kind::Element(dtype) => dtype,
            Kind::Integer(..) | Kind::Condition => unreachable!("an index is no element"),
        }
    }

    /// The least and the greatest value that an index may have.
    pub fn bounds(&self, index: &Index) -> (i64, i64) {
        let (mut least, mut greatest) = (index.constant, index.constant);
        for &(node, coefficient) in &index.terms {
            let Kind::Integer(low, high) = self.nodes[node.index()] else {
                unreachable!("an index is made of integers")
            };
            least += (low * coefficient).min(high * coefficient);
            greatest += (low * coefficient).max(high * coefficient);
        }
        (least, greatest)
    }

    /// Whether the index is in `0..length` in every iteration.
    pub fn is_within(&self, index: &Index, length: i64) -> bool {
        let (least, greatest) = self.bounds(index);
        least >= 0 && greatest < length
    }

    /// The point with these indices in an array of this shape. On an axis of length 1 there is
    /// only one place to mean.
    pub fn point(&mut self, indices: impl IntoIterator<Item = Index>, shape: &[i64]) -> Point {
        let plain = |(index, &length)| if length == 1 { Index::default() } else { index };
        Point(self.points.insert_full(indices.into_iter().zip(shape).map(plain).collect()).0 as u32)
    }

    pub fn indices(&self, point: Point) -> &[Index] {
        &self.points[point.index()]
    }

    /// Whether an index of the point may change with a counter.
    pub fn depends_on(&self, point: Point, counter: usize) -> bool {
        self.indices(point).iter().any(|index| self.has_counter(index, counter))
    }

    fn has_counter(&self, index: &Index, counter: usize) -> bool {
        index.terms.iter().any(|&(id, _)| match &self[id] {
            Node::Counter { number, .. } => *number == counter,
            node => node.index().is_none_or(|inner| self.has_counter(inner, counter)),
        })
    }

    /// The nodes that `roots` need, operands first. One that `is_given` needs none.
    pub fn needed_by(
        &self,
        roots: impl IntoIterator<Item = Id>,
        is_given: impl Fn(Id) -> bool,
    ) -> Vec<Id> {
        let mut needed = vec![false; self.len()];
        roots.into_iter().for_each(|root| needed[root.index()] = true);
        for (position, node) in self.nodes.keys().enumerate().rev() {
            if needed[position] && !is_given(Id(position as u32)) {
                node.operands().iter().for_each(|operand| needed[operand.index()] = true);
            }
        }
        (0..self.len() as u32).map(Id).filter(|id| needed[id.index()]).collect()
    }
}

impl std::ops::Index<Id> for Body {
    type Output = Node;

    fn index(&self, id: Id) -> &Node {
        self.nodes.get_index(id.index()).expect("the node belongs to this body").0
    }
}
