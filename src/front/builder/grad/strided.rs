//! The adjoint of `as_strided`.
//!
//! A view such as the windows of a pooling is a few slices of its operand. Its adjoint is then a
//! sum of slice gradients, which the rules and the kernels know better than a scatter.

use std::cmp::Reverse;

use crate::error::Result;
use crate::front::builder::Builder;
use crate::ir::{Axes, Binary, Dim, Op, Range, Value, Window, element_count, strided_span};

/// Beyond this many slices, one scatter is cheaper.
const MAX_SLICES: i64 = 64;

/// An axis of the view that is longer than 1, with a positive stride.
#[derive(Clone, Copy)]
struct Axis {
    /// Its position in the view.
    position: usize,
    length: i64,
    stride: i64,
}

/// A way to cut the view into pieces of one shape, each of which is a slice of the operand.
struct Tiling {
    /// The shape in which the operand is sliced.
    grid: Vec<i64>,
    /// The slice that the first piece is.
    first: Vec<Range>,
    /// One for each axis of the view.
    cuts: Vec<Cut>,
}

struct Cut {
    /// The length of a piece.
    length: i64,
    pieces: i64,
    /// The axis of the grid along which the slice moves from piece to piece, and how far.
    along: usize,
    distance: i64,
}

impl Tiling {
    /// `axes` are in order of falling stride.
    fn new(axes: &[Axis], offset: i64, grid: Vec<i64>) -> Option<Tiling> {
        let (mut first, mut cuts) = (Vec::new(), Vec::new());
        let mut rest = axes;
        for (along, &extent) in grid.iter().enumerate() {
            let unit: i64 = grid[along + 1..].iter().product();
            let (own, later) = rest.split_at(rest.partition_point(|axis| axis.stride >= unit));
            rest = later;
            let start = offset / unit % extent;
            let reach: i64 = own.iter().map(|axis| axis.stride / unit * (axis.length - 1)).sum();
            if own.iter().any(|axis| axis.stride % unit != 0) || start + reach >= extent {
                return None;
            }
            let runs = (0..own.len()).map(|outermost| even_run(own, outermost));
            let (lengths, stride) = runs
                .max_by_key(|(lengths, _)| lengths.iter().product::<i64>())
                .unwrap_or((Vec::new(), unit));
            first.push(Range::new(start, stride / unit, lengths.iter().product::<i64>()));
            cuts.extend(own.iter().zip(lengths).map(|(axis, length)| Cut {
                length,
                pieces: axis.length / length,
                along,
                distance: length * axis.stride / unit,
            }));
        }
        Some(Tiling { grid, first, cuts })
    }

    fn pieces(&self) -> i64 {
        self.cuts.iter().map(|cut| cut.pieces).product()
    }

    /// Where a piece lies in the view, and in the grid.
    fn piece(&self, mut number: i64) -> (Window, Window) {
        let (mut in_view, mut in_grid) = (Vec::new(), self.first.clone());
        for cut in &self.cuts {
            let k = number % cut.pieces;
            number /= cut.pieces;
            in_view.push(Range::new(k * cut.length, 1, cut.length));
            let range = &mut in_grid[cut.along];
            range.start = &range.start + k * cut.distance;
        }
        (in_view.into_iter().collect(), in_grid.into_iter().collect())
    }
}

/// How much of each axis goes into one run of evenly spaced elements that has the whole of the
/// axis `outermost`, and their spacing.
fn even_run(axes: &[Axis], outermost: usize) -> (Vec<i64>, i64) {
    let mut lengths = vec![1; axes.len()];
    lengths[outermost] = axes[outermost].length;
    let mut spacing = axes[outermost].stride;
    for (axis, length) in axes.iter().zip(&mut lengths).skip(outermost + 1) {
        if spacing % axis.stride == 0 && axis.length % (spacing / axis.stride) == 0 {
            (*length, spacing) = (spacing / axis.stride, axis.stride);
        }
    }
    (lengths, spacing)
}

fn numbers(dims: &[Dim]) -> Option<Vec<i64>> {
    dims.iter().map(Dim::known).collect()
}

impl Builder {
    /// The cotangent of `x`, in any shape, from the cotangent `g` of the view.
    pub(super) fn pull_back_strided(
        &mut self,
        x: Value,
        strides: &[Dim],
        offset: &Dim,
        g: Value,
    ) -> Result<Value> {
        let shape = self.ty(g).shape.clone();
        let Some((axes, tiling)) = self.tiling(x, &shape, strides, offset) else {
            let flat = self.flattened(x)?;
            let positions = self.positions(&element_count(&self.ty(x).shape))?;
            let view = Op::Strided { shape, strides: strides.into(), offset: offset.clone() };
            let picked = self.push(view, &[positions])?;
            return self.inc_into_zeros(flat, g, 0, &[picked]);
        };
        let g = self.in_order_of(&axes, strides, g)?;
        let grid: Vec<Dim> = tiling.grid.iter().map(|&length| length.into()).collect();
        let mut total = None;
        for number in 0..tiling.pieces() {
            let (in_view, window) = tiling.piece(number);
            let piece = self.sliced(g, &in_view)?;
            let piece = self.reshaped(piece, &window.shape())?;
            let term = self.push(Op::SliceGrad { window, shape: grid[..].into() }, &[piece])?;
            total = Some(match total {
                Some(earlier) => self.push(Op::Binary(Binary::Add), &[earlier, term])?,
                None => term,
            });
        }
        Ok(total.expect("a tiling has a piece"))
    }

    /// The tiling with the fewest pieces, over `x` flattened and the shapes that it has had.
    fn tiling(
        &self,
        x: Value,
        shape: &[Dim],
        strides: &[Dim],
        offset: &Dim,
    ) -> Option<(Vec<Axis>, Tiling)> {
        let lengths = numbers(shape).filter(|lengths| !lengths.contains(&0))?;
        let first = strided_span(shape, strides, offset).0.known()?;
        let mut axes = Vec::new();
        for (position, (length, stride)) in lengths.into_iter().zip(numbers(strides)?).enumerate() {
            if length > 1 && stride != 0 {
                axes.push(Axis { position, length, stride: stride.abs() });
            }
        }
        axes.sort_by_key(|axis| Reverse(axis.stride));
        let count = element_count(&self.ty(x).shape);
        let shapes = self.sources(x).map(|source| &self.ty(source).shape);
        let grids = shapes.filter(|grid| element_count(grid) == count).filter_map(|g| numbers(g));
        let grids = grids.chain([vec![count.known()?]]);
        let tilings = grids.filter_map(|grid| Tiling::new(&axes, first, grid));
        let best = tilings.min_by_key(Tiling::pieces).filter(|best| best.pieces() <= MAX_SLICES)?;
        Some((axes, best))
    }

    /// `g` with just these axes, each running forward. The others repeat an element, and are summed.
    fn in_order_of(&mut self, axes: &[Axis], strides: &[Dim], mut g: Value) -> Result<Value> {
        let mut order: Vec<usize> = axes.iter().map(|axis| axis.position).collect();
        let is_backward = |&axis: &usize| strides[axis].below(0).proved();
        let backward: Axes = order.iter().copied().filter(is_backward).collect();
        if !backward.is_empty() {
            g = self.push(Op::Flip(backward), &[g])?;
        }
        let mut shape = self.ty(g).shape.to_vec();
        let others: Vec<usize> = (0..shape.len()).filter(|axis| !order.contains(axis)).collect();
        others.iter().for_each(|&axis| shape[axis] = Dim::ONE);
        let g = self.unbroadcast(g, &shape)?;
        order.extend(others);
        let g = self.transposed(g, &order)?;
        self.reshaped(g, &axes.iter().map(|axis| axis.length.into()).collect::<Vec<_>>())
    }
}
