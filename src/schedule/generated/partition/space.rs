//! The rows of a kernel that is still growing, in terms of its counters.

use smallvec::SmallVec;

use crate::ir::Axes;
use crate::kernel::{Body, Index, Lengths, Point, Spread};

#[derive(Clone)]
pub(super) struct Space {
    pub count: i64,
    pub length: i64,
    /// The number of the row, and the place in it.
    row: Index,
    pub place: Index,
    /// The numbers of the counters that make up the place.
    counters: Axes,
    /// The kernel's own shape, and then the operands of its reductions and the values of its scatters.
    pub spreads: SmallVec<[Spread; 2]>,
}

impl Space {
    /// Rows of this length for a kernel with a counter for each axis of `shape`, such that the
    /// point is the same all along a row. The axes that it leaves free make up the row. If there are
    /// none, each point of the kernel gets a row.
    pub fn around(body: &mut Body, shape: &Lengths, at: Point, length: i64) -> Option<Space> {
        let is_free = |&axis: &usize| shape[axis] > 1 && !body.depends_on(at, axis);
        let own =
            Spread { shape: shape.clone(), along: (0..shape.len()).filter(is_free).collect() };
        let mut flat = |in_row: bool| {
            let counters = own.axes(in_row).map(|axis| body.counter(axis, 0..shape[axis]));
            let counters: Vec<Index> = counters.collect();
            body.flatten(&counters, &own.lengths(in_row))
        };
        let (row, place) = (flat(false), flat(true));
        let (place, counters) = match own.length() {
            1 => (body.counter(shape.len(), 0..length), Axes::one(shape.len())),
            free if free == length => (place, own.along),
            _ => return None,
        };
        let count = own.rows();
        let space =
            Space { count, length, row, place, counters, spreads: [own].into_iter().collect() };
        space.holds_still(body, at).then_some(space)
    }

    /// Whether the point is the same all along a row.
    pub fn holds_still(&self, body: &Body, at: Point) -> bool {
        self.counters.iter().all(|counter| !body.depends_on(at, counter))
    }

    /// The point of an array of this shape that is numbered as the row is.
    pub fn row_point(&self, body: &mut Body, shape: &[i64]) -> Point {
        let indices = body.unflatten(&self.row, shape);
        body.point(indices, shape)
    }

    /// The point and the spread of an array that has the kernel's own shape.
    pub fn like_own(&self, body: &mut Body, shape: &Lengths) -> Option<(Point, Spread)> {
        let own = Some(&self.spreads[0]).filter(|own| own.shape == *shape)?;
        let indices = own.indices(body, &self.row, &self.place);
        Some((body.point(indices, shape), own.clone()))
    }

    /// How an array of this shape lies over the rows, if the point visits each of its elements once.
    pub fn spread_at(&self, body: &mut Body, shape: &Lengths, at: Point) -> Option<Spread> {
        let (elements, offset) = (shape.iter().product::<i64>(), body.offset(at, shape));
        if elements == self.count && offset == self.row {
            return Some(Spread { shape: shape.clone(), along: Axes::default() });
        }
        let is_it = |spread: &&Spread| {
            let indices = spread.indices(body, &self.row, &self.place);
            !spread.along.is_empty() && body.flatten(&indices, &spread.shape) == offset
        };
        self.spreads.iter().filter(|_| elements == self.count * self.length).find(is_it).cloned()
    }
}
