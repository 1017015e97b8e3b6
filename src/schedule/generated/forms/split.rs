//! Cuts the rows of an array into parts. Reductions and scatters over the same points get the
//! same parts, and so can share a kernel.

use crate::error::Result;
use crate::ir::{Axes, Dim, Graph, Op, Scalar, Value};
use crate::kernel::{Lengths, Spread, lengths};

pub(super) struct Split {
    /// The axis that becomes two, and their lengths.
    cut: Option<(usize, [i64; 2])>,
    /// The axes that then run along a part, and those that number the parts of a row.
    pub within: Axes,
    pub across: Axes,
}

impl Split {
    /// The outer axes of a row number the parts. The last of those may have to be cut.
    pub fn of(spread: &Spread, mut parts: i64) -> Split {
        let (mut cut, mut within, mut across) = (None, Vec::new(), Vec::new());
        for axis in spread.axes(true) {
            let length = spread.shape[axis];
            if parts < 2 {
                within.push(axis + usize::from(cut.is_some()));
            } else if length <= 2 * parts {
                across.push(axis);
                parts /= length;
            } else {
                let divisors = (parts / 2 + 1..=2 * parts).filter(|count| length % count == 0);
                let count = divisors.min_by_key(|count| (count - parts).abs()).unwrap_or(parts);
                cut = Some((axis, [count, (length + count - 1) / count]));
                across.push(axis);
                within.push(axis + 1);
                parts = 1;
            }
        }
        Split { cut, within: Axes::from_iter(within), across: Axes::from_iter(across) }
    }

    /// The array with those axes. `filler` makes the last part as long as the others.
    pub fn apply(&self, graph: &mut Graph, mut x: Value, filler: Scalar) -> Result<Value> {
        let mut shape: Lengths = lengths(graph.ty(x));
        if let Some((axis, [count, part])) = self.cut {
            let lack = count * part - shape[axis];
            if lack > 0 {
                let width = |own| (Dim::ZERO, Dim::from(if own == axis { lack } else { 0 }));
                let widths = (0..shape.len()).map(width).collect();
                x = graph.push(Op::Pad { widths, value: filler }, &[x])?;
            }
            shape[axis] = part;
            shape.insert(axis, count);
        }
        graph.push(Op::Reshape(shape.into_iter().map(Dim::from).collect()), &[x])
    }
}
