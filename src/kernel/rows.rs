//! Reductions. A short one is written out, like any other op. A long one needs a loop, and its
//! kernel then runs over rows, which are independent, and over the places in a row.

use super::body::{Body, Id, Index, Point};
use super::element::{Lengths, Reader, lengths};
use crate::ir::{Axes, Graph, Op, Reduction, Value};

/// The most elements that are written out, if they lie side by side and if they lie apart.
const SHORT_ADJACENT: i64 = 9;
const SHORT_APART: i64 = 16;

/// The points of a kernel that has loops along rows.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Rows {
    pub count: i64,
    pub length: i64,
    /// For each result. It has as many elements as the spread, in the same order, or else it is a
    /// scatter whose values do.
    pub results: Vec<Spread>,
}

/// An array as rows. With no axes to run along, it has one element for each row.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Spread {
    pub shape: Lengths,
    pub along: Axes,
}

impl Spread {
    /// The operand of a reduction, or `None` for another op.
    pub fn of_reduction(graph: &Graph, value: Value) -> Option<Spread> {
        let Op::Reduce { axes, .. } = graph[value].op else { return None };
        Some(Spread { shape: lengths(graph.ty(graph[value].operands[0])), along: axes })
    }

    /// The operand of a reduction that needs a loop.
    pub fn of_loop(graph: &Graph, value: Value) -> Option<Spread> {
        Spread::of_reduction(graph, value).filter(Spread::needs_loop)
    }

    pub fn needs_loop(&self) -> bool {
        self.length() > if self.has_columns() { SHORT_APART } else { SHORT_ADJACENT }
    }

    /// The axes of a row, or the others.
    pub fn axes(&self, in_row: bool) -> impl Iterator<Item = usize> {
        (0..self.shape.len()).filter(move |&axis| self.along.contains(axis) == in_row)
    }

    pub fn lengths(&self, in_row: bool) -> Lengths {
        self.axes(in_row).map(|axis| self.shape[axis]).collect()
    }

    pub fn rows(&self) -> i64 {
        self.lengths(false).iter().product()
    }

    pub fn length(&self) -> i64 {
        self.lengths(true).iter().product()
    }

    /// Whether neighbours in row-major order belong to different rows.
    pub fn has_columns(&self) -> bool {
        let last = self.shape.iter().rposition(|&length| length > 1);
        last.is_some_and(|axis| !self.along.contains(axis))
    }

    /// The shape with one element for each row.
    pub fn collapsed(&self) -> Lengths {
        let length = |axis: usize| if self.along.contains(axis) { 1 } else { self.shape[axis] };
        (0..self.shape.len()).map(length).collect()
    }

    /// The point of a place in the row that belongs to a point of the collapsed shape.
    pub fn point(&self, body: &mut Body, row: Point, place: &Index) -> Point {
        let mut at = body.indices(row).to_vec();
        self.fill(body, &mut at, true, place);
        body.point(at, &self.shape)
    }

    /// The indices of a place in a row.
    pub fn indices(&self, body: &mut Body, row: &Index, place: &Index) -> Vec<Index> {
        let mut at = vec![Index::default(); self.shape.len()];
        self.fill(body, &mut at, false, row);
        self.fill(body, &mut at, true, place);
        at
    }

    fn fill(&self, body: &mut Body, at: &mut [Index], in_row: bool, number: &Index) {
        let digits = body.unflatten(number, &self.lengths(in_row));
        self.axes(in_row).zip(digits).for_each(|(axis, index)| at[axis] = index);
    }
}

/// The reduction of these places of the row that belongs to a point of a reduction's result.
pub(crate) fn partial(
    body: &mut Body,
    graph: &Graph,
    (value, at): (Value, Point),
    places: &[Index],
    read: Reader,
) -> Id {
    let spread = Spread::of_reduction(graph, value).expect("only a reduction has rows");
    let term = |place| {
        let point = spread.point(body, at, place);
        read(body, graph[value].operands[0], point)
    };
    let mut terms: Vec<Id> = places.iter().map(term).collect();
    // In pairs, so that no addition waits for all those before it.
    while terms.len() > 1 {
        let join = |pair: &[Id]| match *pair {
            [a, b] => body.binary(kind(graph, value).step(), a, b, graph.ty(value).dtype),
            _ => pair[0],
        };
        terms = terms.chunks(2).map(join).collect();
    }
    terms[0]
}

pub(super) fn kind(graph: &Graph, reduction: Value) -> Reduction {
    let Op::Reduce { kind, .. } = graph[reduction].op else { unreachable!("it is a reduction") };
    kind
}
