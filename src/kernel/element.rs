//! Each op as a function from an index to an element. A view maps the index; a pad, a
//! concatenation and an update choose by it; a gather loads it.

use smallvec::SmallVec;

use super::body::{Body, Conditions, Id, Index, Point};
use super::rows::{Spread, partial};
use crate::ir::{Binary, DType, Dim, Graph, Mode, Op, Scan, Type, Value, Window};

pub(crate) type Lengths = SmallVec<[i64; 6]>;

/// Kernels are made for programs whose sizes are all known.
fn known(dim: &Dim) -> i64 {
    dim.known().expect("the program has no symbolic sizes")
}

pub(crate) fn lengths(ty: &Type) -> Lengths {
    ty.shape.iter().map(known).collect()
}

pub(crate) fn element_count(ty: &Type) -> i64 {
    ty.shape.iter().map(known).product()
}

pub(crate) fn byte_count(ty: &Type) -> i64 {
    element_count(ty) * ty.dtype.bytes() as i64
}

/// Whether [`element`] knows the op.
pub(crate) fn can_generate(op: &Op) -> bool {
    use Op::*;
    match op {
        Full { .. } | Size { .. } | Arange { .. } => true,
        Unary(_) | Binary(_) | Where | Cast(_) => true,
        Broadcast(_) | Reshape(_) | Transpose(_) | Flip(_) | Slice(_) | Strided { .. } => true,
        Update { .. } | Pad { .. } | Concatenate { .. } | Roll { .. } => true,
        Gather { .. } | TakeAlong { .. } | Reduce { .. } | Scan(_) => true,
        Input { .. } | Constant(_) | SliceGrad { .. } | Scatter { .. } => false,
        Sort(_) | Matmul | Opaque { .. } => false,
    }
}

/// Gives an element of an operand. It is asked only for those that some iteration may use.
pub(crate) type Reader<'a> = &'a mut dyn FnMut(&mut Body, Value, Point) -> Id;

/// The element at a point of a value that has some.
pub(crate) fn element(body: &mut Body, graph: &Graph, value: Value, at: Point, read: Reader) -> Id {
    let (node, ty) = (&graph[value], graph.ty(value));
    let mut operand = |k: usize| read(body, node.operands[k], at);
    match node.op {
        Op::Unary(op) => {
            let x = operand(0);
            body.unary(op, x, ty.dtype)
        }
        Op::Binary(op) => {
            let [a, b] = [0, 1].map(operand);
            body.binary(op, a, b, ty.dtype)
        }
        Op::Where => {
            let [test, yes, no] = [0, 1, 2].map(operand);
            body.select(test, yes, no)
        }
        Op::Cast(dtype) => {
            let x = operand(0);
            body.cast(x, dtype)
        }
        Op::Full { value, .. } => body.literal(value, ty.dtype),
        Op::Reduce { .. } => {
            let length = Spread::of_reduction(graph, value).map_or(0, |spread| spread.length());
            let places: Vec<Index> = (0..length).map(Index::from).collect();
            partial(body, graph, (value, at), &places, read)
        }
        _ => {
            let at = body.indices(at).to_vec();
            Site { body, graph, operands: &node.operands, read }.moved(&node.op, ty, at)
        }
    }
}

struct Site<'a> {
    body: &'a mut Body,
    graph: &'a Graph,
    operands: &'a [Value],
    read: Reader<'a>,
}

impl Site<'_> {
    fn shape(&self, operand: usize) -> Lengths {
        lengths(self.graph.ty(self.operands[operand]))
    }

    fn read(&mut self, operand: usize, at: impl IntoIterator<Item = Index>) -> Id {
        let shape = self.shape(operand);
        if shape.contains(&0) {
            // Only a wrong index can ask for it.
            return self.body.literal(0, self.graph.ty(self.operands[operand]).dtype);
        }
        let at = self.body.point(at, &shape);
        (self.read)(self.body, self.operands[operand], at)
    }

    fn moved(&mut self, op: &Op, ty: &Type, mut at: Vec<Index>) -> Id {
        let shape = lengths(ty);
        match op {
            Op::Size { value, dtype } => self.body.literal(known(value), *dtype),
            Op::Arange { start, step, dtype, .. } => {
                let k = self.body.integer(at.remove(0), *dtype);
                let [start, step] = [start, step].map(|dim| self.body.literal(known(dim), *dtype));
                let scaled = self.body.binary(Binary::Multiply, k, step, *dtype);
                self.body.binary(Binary::Add, scaled, start, *dtype)
            }
            Op::Broadcast(_) => self.read(0, at),
            Op::Reshape(_) => {
                let at =
                    reshaped(self.body, &at, &shape, &lengths(self.graph.ty(self.operands[0])));
                self.read(0, at)
            }
            Op::Transpose(order) => {
                let mut moved = at.clone();
                order.iter().zip(at).for_each(|(&axis, index)| moved[axis] = index);
                self.read(0, moved)
            }
            Op::Flip(axes) => {
                axes.iter().for_each(|axis| at[axis] = -at[axis].clone() + (shape[axis] - 1));
                self.read(0, at)
            }
            Op::Slice(window) => {
                let ranges = at.into_iter().zip(window.iter());
                self.read(0, ranges.map(|(k, range)| k * known(&range.step) + known(&range.start)))
            }
            Op::Strided { strides, offset, .. } => {
                let steps = at.into_iter().zip(strides.iter()).map(|(k, step)| k * known(step));
                let offset = steps.fold(Index::from(known(offset)), |sum, step| sum + &step);
                let at = self.body.unflatten(&offset, &self.shape(0));
                self.read(0, at)
            }
            Op::Roll { axis, shift } => {
                let shifted = at[*axis].clone() - known(shift).rem_euclid(shape[*axis]);
                at[*axis] = self.body.remainder(&shifted, shape[*axis]);
                self.read(0, at)
            }
            Op::Pad { widths, value } => {
                let border = self.body.literal(*value, ty.dtype);
                let starts = widths.iter().map(|(before, _)| (known(before), 1));
                let Some((when, inner)) = self.locate(0, &at, starts) else { return border };
                let inside = self.read(0, inner);
                self.body.choice(when, inside, border)
            }
            Op::Update { window, mode } => self.update(window, *mode, ty.dtype, at),
            Op::Concatenate { axis } => self.concatenate(*axis, at),
            Op::Scan(scan) => self.scan(*scan, ty.dtype, at),
            Op::Gather { axis } => {
                let (source, end) = (self.shape(0), axis + self.shape(1).len());
                let count = self.operands.len();
                let position = |k: usize| {
                    let element = self.read(k, at[*axis..end].to_vec());
                    self.body.position(element, source[axis + k - 1].max(1))
                };
                let positions: Vec<Index> = (1..count).map(position).collect();
                at.splice(*axis..end, positions);
                self.read(0, at)
            }
            Op::TakeAlong { axis } => {
                let element = self.read(1, at.clone());
                at[*axis] = self.body.position(element, self.shape(0)[*axis].max(1));
                self.read(0, at)
            }
            Op::Full { .. }
            | Op::Unary(_)
            | Op::Binary(_)
            | Op::Where
            | Op::Cast(_)
            | Op::Reduce { .. } => {
                unreachable!("`{}` moves nothing", op.name())
            }
            Op::Input { .. }
            | Op::Constant(_)
            | Op::SliceGrad { .. }
            | Op::Scatter { .. }
            | Op::Sort(_)
            | Op::Matmul
            | Op::Opaque { .. } => {
                unreachable!("no kernel computes `{}`", op.name())
            }
        }
    }

    /// When `at` falls on an element of an operand that is laid out from a start with a step on
    /// each axis, and on which. `None` if it never does.
    fn locate(
        &mut self,
        operand: usize,
        at: &[Index],
        placing: impl Iterator<Item = (i64, i64)>,
    ) -> Option<(Conditions, Vec<Index>)> {
        let (mut limits, mut inner) = (Vec::new(), Vec::new());
        for ((index, (start, step)), count) in at.iter().zip(placing).zip(self.shape(operand)) {
            if count == 0 {
                return None;
            }
            let distance = (index.clone() - start) * step.signum();
            limits.push(-self.body.remainder(&distance, step.abs()));
            // Between the elements the first limit fails, so these two can be as wide as possible.
            limits.push(distance.clone() + (step.abs() - 1));
            limits.push(-distance.clone() + (count * step.abs() - 1));
            inner.push(self.body.quotient(&distance, step.abs()));
        }
        Some((self.body.not_negative(limits)?, inner))
    }

    fn update(&mut self, window: &Window, mode: Mode, dtype: DType, at: Vec<Index>) -> Id {
        let placing = window.iter().map(|range| (known(&range.start), known(&range.step)));
        let Some((when, inner)) = self.locate(1, &at, placing) else { return self.read(0, at) };
        let value = self.read(1, inner);
        if mode == Mode::Set && when.is_empty() {
            return value;
        }
        let old = self.read(0, at);
        let new = match mode {
            Mode::Set => value,
            Mode::Inc => self.body.binary(Binary::Add, old, value, dtype),
        };
        self.body.choice(when, new, old)
    }

    /// Writes out the running results, and chooses among them. None depends on the index along the
    /// axis, so the elements of a row can share them.
    fn scan(&mut self, scan: Scan, dtype: DType, mut at: Vec<Index>) -> Id {
        let (last, index) = (self.shape(0)[scan.axis] - 1, at[scan.axis].clone());
        let steps_taken = if scan.reverse { -index + last } else { index };
        let (mut so_far, mut results) = (None, Vec::new());
        for step in 0..=last {
            let place = step - i64::from(scan.exclusive);
            if place >= 0 {
                at[scan.axis] = Index::from(if scan.reverse { last - place } else { place });
                let next = self.read(0, at.clone());
                let join = |so_far| self.body.binary(scan.kind.step(), so_far, next, dtype);
                so_far = Some(so_far.map_or(next, join));
            }
            let result =
                so_far.unwrap_or_else(|| self.body.literal(scan.kind.identity(dtype), dtype));
            let is_reached = (step < last).then(|| -steps_taken.clone() + step);
            let Some(when) = self.body.not_negative(is_reached) else { continue };
            let is_last = when.is_empty();
            results.push((when, result));
            if is_last {
                break;
            }
        }
        self.first_that_holds(results)
    }

    /// The last piece has no condition.
    fn first_that_holds(&mut self, mut pieces: Vec<(Conditions, Id)>) -> Id {
        let (_, last) = pieces.pop().expect("there is a piece");
        pieces.into_iter().rfold(last, |later, (when, piece)| self.body.choice(when, piece, later))
    }

    fn concatenate(&mut self, axis: usize, mut at: Vec<Index>) -> Id {
        let lengths: Vec<i64> = (0..self.operands.len()).map(|k| self.shape(k)[axis]).collect();
        // Equal pieces are all read at one index, so what they have in common is computed once.
        let are_equal = lengths.iter().all(|&length| length == lengths[0]);
        let (index, mut end, mut pieces) = (at[axis].clone(), 0, Vec::new());
        let last = lengths.iter().rposition(|&length| length > 0).unwrap_or(0);
        for (operand, &length) in lengths.iter().enumerate().filter(|(_, length)| **length > 0) {
            end += length;
            let before_end = (operand < last).then(|| -index.clone() + (end - 1));
            let Some(when) = self.body.not_negative(before_end) else { continue };
            at[axis] = match are_equal {
                true => self.body.remainder(&index, length),
                false => index.clone() - (end - length),
            };
            let is_last = when.is_empty();
            pieces.push((when, self.read(operand, at.clone())));
            if is_last {
                break;
            }
        }
        self.first_that_holds(pieces)
    }
}

/// The indices in the shape `from` of an element of its reshape. Axes are regrouped in runs of
/// equal size, so those that the reshape leaves alone need no arithmetic.
pub(super) fn reshaped(body: &mut Body, at: &[Index], shape: &[i64], from: &[i64]) -> Vec<Index> {
    let (mut indices, mut start) = (Vec::with_capacity(from.len()), 0);
    for end in 1..=shape.len() {
        let (size, rest) = (shape[start..end].iter().product::<i64>(), &from[indices.len()..]);
        let same_size = |&count: &usize| rest[..count].iter().product::<i64>() == size;
        if let Some(count) = (0..=rest.len()).find(same_size) {
            let offset = body.flatten(&at[start..end], &shape[start..end]);
            indices.extend(body.unflatten(&offset, &rest[..count]));
            start = end;
        }
    }
    indices.resize(from.len(), Index::default());
    indices
}
