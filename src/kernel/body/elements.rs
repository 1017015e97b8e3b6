//! Nodes that are elements of arrays.

use super::{Body, Conditions, Id, Index, Kind, Node};
use crate::ir::{Binary, DType, Reduction, Scalar, Unary};

/// Arithmetic on an array of indices stays index arithmetic while its values are below this.
const SMALL: i64 = 1 << 31;

impl Body {
    pub fn literal(&mut self, value: impl Into<Scalar>, dtype: DType) -> Id {
        self.add(Node::Literal(value.into().cast(dtype), dtype), Kind::Element(dtype))
    }

    pub fn integer(&mut self, index: Index, dtype: DType) -> Id {
        self.add(Node::Integer(index, dtype), Kind::Element(dtype))
    }

    pub fn load(&mut self, operand: usize, offset: Index, dtype: DType) -> Id {
        self.add(Node::Load { operand, offset, dtype }, Kind::Element(dtype))
    }

    /// `dtype` is that of the result.
    pub fn unary(&mut self, op: Unary, x: Id, dtype: DType) -> Id {
        self.add(Node::Unary(op, x), Kind::Element(dtype))
    }

    /// `dtype` is that of the result.
    pub fn binary(&mut self, op: Binary, a: Id, b: Id, dtype: DType) -> Id {
        match self.index_arithmetic(op, a, b) {
            Some(index) if self.fits(&index, dtype) => self.integer(index, dtype),
            _ => self.add(Node::Binary(op, a, b), Kind::Element(dtype)),
        }
    }

    pub fn select(&mut self, test: Id, yes: Id, no: Id) -> Id {
        self.add(Node::Where(test, yes, no), Kind::Element(self.dtype(yes)))
    }

    /// A cast to the element's own dtype rounds it.
    pub fn cast(&mut self, x: Id, dtype: DType) -> Id {
        if self.dtype(x) == dtype {
            let is_rounded =
                matches!(self[x], Node::Literal(..) | Node::Load { .. } | Node::Round(_));
            if !dtype.is_half() || is_rounded {
                return x;
            }
            return self.add(Node::Round(x), Kind::Element(dtype));
        }
        match self.as_index(x) {
            Some(index) if self.fits(&index, dtype) => self.integer(index, dtype),
            _ => self.add(Node::Cast(dtype, x), Kind::Element(dtype)),
        }
    }

    pub fn choice(&mut self, when: Conditions, yes: Id, no: Id) -> Id {
        if when.is_empty() || yes == no {
            return yes;
        }
        self.add(Node::Choice { when, yes, no }, Kind::Element(self.dtype(yes)))
    }

    pub fn total(&mut self, kind: Reduction, x: Id) -> Id {
        self.add(Node::Total(kind, x), Kind::Element(self.dtype(x)))
    }

    fn as_index(&self, element: Id) -> Option<Index> {
        let index = match self[element] {
            Node::Integer(ref index, _) => index.clone(),
            Node::Literal(Scalar::Int(value), _) => i64::try_from(value).ok()?.into(),
            _ => return None,
        };
        self.fits(&index, DType::Int32).then_some(index)
    }

    /// Whether the index is small, and the dtype an index dtype that holds it.
    fn fits(&self, index: &Index, dtype: DType) -> bool {
        let (least, greatest) = self.bounds(index);
        let lowest = if dtype.is_unsigned() { 0 } else { -SMALL };
        dtype.is_index() && least >= lowest && greatest < SMALL
    }

    /// The op's result as an index, so that a gather by `2 * arange(n) + 1` is a plain load.
    fn index_arithmetic(&mut self, op: Binary, a: Id, b: Id) -> Option<Index> {
        let (a, b) = (self.as_index(a)?, self.as_index(b)?);
        match (op, a.known(), b.known()) {
            (Binary::Add, ..) => Some(a + &b),
            (Binary::Subtract, ..) => Some(a + &-b),
            (Binary::Multiply, _, Some(factor)) => Some(a * factor),
            (Binary::Multiply, Some(factor), _) => Some(b * factor),
            (Binary::FloorDivide, _, Some(by @ 1..)) => Some(self.quotient(&a, by)),
            (Binary::Remainder, _, Some(by @ 1..)) => Some(self.remainder(&a, by)),
            _ => None,
        }
    }
}
