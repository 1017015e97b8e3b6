//! The element of each core op at an unknown position, in terms of the elements of its operands.

use super::integers::written;
use super::poly::Poly;
use super::script::{all, implies};
use super::{Element, Encoder};
use crate::ir::{Binary, Mode, Node, Op, Scalar, Tensor, Value, Window};

/// The largest literal array that is spelled out. A larger one is an array like any other.
const MAX_LITERAL: usize = 64;

impl Encoder<'_> {
    /// It means nothing at a position outside the array.
    pub(super) fn element(&mut self, value: Value, at: &[Poly]) -> Element {
        let key = (value, at.to_vec());
        if let Some(element) = self.elements.get(&key) {
            return element.clone();
        }
        self.indices.note_read(value, at);
        let element = self.new_element(value, at);
        let element = self.shared(self.graph.ty(value).dtype, element);
        self.elements.insert(key, element.clone());
        element
    }

    pub(super) fn shape(&mut self, value: Value) -> Vec<Poly> {
        self.dims(&self.graph.ty(value).shape)
    }

    fn new_element(&mut self, value: Value, at: &[Poly]) -> Element {
        let graph = self.graph;
        let (Node { op, operands }, dtype) = (&graph[value], graph.ty(value).dtype);
        let mut from = at.to_vec();
        match op {
            Op::Full { value, .. } => return self.constant(*value, dtype),
            Op::Constant(tensor) if tensor.words().len() <= MAX_LITERAL => {
                return self.literal(tensor, at);
            }
            Op::Arange { start, step, .. } => {
                let member = self.dim(start) + self.dim(step) * &at[0];
                return vec![self.term(&member)];
            }
            Op::Size { value, .. } if dtype.is_integer() => {
                let size = self.dim(value);
                return vec![self.term(&size)];
            }
            Op::Input { .. } | Op::Constant(_) | Op::Size { .. } | Op::Opaque { .. } => {
                return self.read(value, at);
            }
            Op::Unary(_) | Op::Binary(_) | Op::Where | Op::Cast(_) => {
                let elements: Vec<Element> =
                    operands.iter().map(|&x| self.element(x, at)).collect();
                return self.elementwise(op, &elements, graph.ty(operands[0]).dtype, dtype);
            }

            Op::Broadcast(_) => {
                let lengths = self.shape(operands[0]).into_iter().zip(self.shape(value));
                for (k, (own, _)) in from.iter_mut().zip(lengths).filter(|(_, (a, b))| a != b) {
                    let is_repeated = self.is_zero(&(own - 1));
                    *k = self.choose(&is_repeated, &Poly::default(), k);
                }
            }
            Op::Reshape(_) => {
                let (own, source) = (self.shape(value), self.shape(operands[0]));
                from = self.reshaped(at, &own, &source);
            }
            Op::Transpose(order) => order.iter().zip(at).for_each(|(&to, k)| from[to] = k.clone()),
            Op::Flip(axes) => {
                let shape = self.shape(value);
                axes.iter().for_each(|axis| from[axis] = &shape[axis] - 1 - &at[axis]);
            }
            Op::Slice(window) => {
                for (k, range) in from.iter_mut().zip(window.iter()) {
                    *k = self.dim(&range.start) + self.dim(&range.step) * &*k;
                }
            }
            Op::Strided { strides, offset, .. } => {
                let mut place = self.dim(offset);
                for (k, stride) in at.iter().zip(strides.iter()) {
                    place = place + self.dim(stride) * k;
                }
                let source = self.shape(operands[0]);
                let count = source.iter().fold(Poly::from(1), |count, length| count * length);
                from = self.reshaped(&[place], &[count], &source);
            }
            Op::Roll { axis, shift } => {
                let (moved, length) = (&at[*axis] - self.dim(shift), &self.shape(value)[*axis]);
                from[*axis] = &moved - self.quotient(&moved, length) * length;
            }
            Op::Gather { axis } => {
                let (indices, end) = (&operands[1..], axis + graph.ty(operands[1]).rank());
                let named = self.named(operands[0], *axis, indices, &at[*axis..end]);
                from.splice(*axis..end, named);
            }
            Op::TakeAlong { axis } => {
                from.splice(*axis..=*axis, self.named(operands[0], *axis, &operands[1..], at));
            }

            Op::SliceGrad { window, .. } => {
                let zero = self.constant(Scalar::Int(0).cast(dtype), dtype);
                return self.updated(&zero, window, operands[0], Mode::Inc, at);
            }
            Op::Update { window, mode } => {
                let base = self.element(operands[0], at);
                return self.updated(&base, window, operands[1], *mode, at);
            }
            Op::Scatter { .. } => return self.scattered(value, at),
            Op::Pad { widths, value } => {
                from = at.iter().zip(widths.iter()).map(|(k, w)| k - self.dim(&w.0)).collect();
                let shape = self.shape(operands[0]);
                self.indices.note_window(&from);
                let inside = self.within(&from, &shape);
                let (own, border) =
                    (self.element(operands[0], &from), self.constant(*value, dtype));
                return Encoder::select(&inside, &own, &border);
            }
            Op::Concatenate { axis } => return self.concatenated(operands, *axis, at),
            Op::Reduce { .. } | Op::Scan(_) | Op::Sort(_) | Op::Matmul => {
                return self.fold(value, at);
            }
        }
        self.element(operands[0], &from)
    }

    fn literal(&mut self, tensor: &Tensor, at: &[Poly]) -> Element {
        let shape: Vec<Poly> = tensor.shape().iter().map(|&n| (n as i128).into()).collect();
        let flat = flat(at, &shape);
        let mut element = self.any_element(tensor.dtype());
        for (position, number) in tensor.elements().enumerate() {
            let is_here = self.is_zero(&(&flat - position as i128));
            element = Encoder::select(&is_here, &self.constant(number, tensor.dtype()), &element);
        }
        element
    }

    fn updated(
        &mut self,
        base: &Element,
        window: &Window,
        value: Value,
        mode: Mode,
        at: &[Poly],
    ) -> Element {
        let (mut from, mut tests) = (Vec::new(), Vec::new());
        for (k, range) in at.iter().zip(window.iter()) {
            let (offset, step) = (k - self.dim(&range.start), self.dim(&range.step));
            let steps = self.quotient(&offset, &step);
            tests.push(self.is_zero(&(offset - step * &steps)));
            from.push(steps);
        }
        self.indices.note_window(&from);
        let counts = self.dims(&window.shape());
        tests.push(self.within(&from, &counts));
        let is_written = self.script.share("Bool", all(tests));
        self.written(base, &is_written, value, &from, mode)
    }

    /// `base`, with an element of `value` set or added if the test holds.
    pub(super) fn written(
        &mut self,
        base: &Element,
        test: &str,
        value: Value,
        at: &[Poly],
        mode: Mode,
    ) -> Element {
        let mut new = self.element(value, at);
        if mode == Mode::Inc {
            new = self.combine(Binary::Add, base, &new, self.graph.ty(value).dtype);
        }
        Encoder::select(test, &new, base)
    }

    fn concatenated(&mut self, pieces: &[Value], axis: usize, at: &[Poly]) -> Element {
        let mut from = at.to_vec();
        let mut element = self.element(pieces[0], at);
        for pair in pieces.windows(2) {
            from[axis] = &from[axis] - &self.shape(pair[0])[axis];
            let is_reached = self.not_negative(&from[axis]);
            element = Encoder::select(&is_reached, &self.element(pair[1], &from), &element);
        }
        element
    }

    /// The position in the shape `to` that has the same place in row-major order as `at` in `from`.
    fn reshaped(&mut self, at: &[Poly], from: &[Poly], to: &[Poly]) -> Vec<Poly> {
        // With an element there, no length is zero. So equal runs at either end cancel, and what
        // is left of the two shapes has equally many elements.
        let exists = self.within(at, from);
        let is_real = |shape: &[Poly], axis: &usize| shape[*axis].known() != Some(1);
        let sources: Vec<usize> = (0..from.len()).filter(|axis| is_real(from, axis)).collect();
        let targets: Vec<usize> = (0..to.len()).filter(|axis| is_real(to, axis)).collect();
        let (mut sources, mut targets) = (&sources[..], &targets[..]);
        let mut position = vec![Poly::default(); to.len()];
        while let (Some(&source), Some(&target)) = (sources.last(), targets.last())
            && from[source] == to[target]
        {
            position[target] = at[source].clone();
            (sources, targets) = (&sources[..sources.len() - 1], &targets[..targets.len() - 1]);
        }
        while !targets.is_empty() {
            let count = |shape, axes| pick(shape, axes).iter().fold(Poly::from(1), |a, b| a * b);
            let mut runs =
                (1..=sources.len()).flat_map(|a| (1..=targets.len()).map(move |b| (a, b)));
            let run = runs.find(|&(a, b)| count(from, &sources[..a]) == count(to, &targets[..b]));
            let (a, b) = run.unwrap_or((sources.len(), targets.len()));
            let (before, after) = (pick(from, &sources[..a]), pick(to, &targets[..b]));
            let place = flat(&pick(at, &sources[..a]), &before);
            before.iter().skip(1).chain(&after[1..]).for_each(|length| self.note_scale(length));
            let found = match b {
                1 => vec![place.clone()],
                _ => self.unflattened(&place, &after),
            };
            let facts =
                [self.within(&found, &after), self.is_zero(&(flat(&found, &after) - place))];
            self.script.assert(implies(&exists, all(facts)));
            targets.iter().zip(found).for_each(|(&axis, k)| position[axis] = k);
            (sources, targets) = (&sources[a..], &targets[b..]);
        }
        position
    }

    /// Unknowns for the coordinates of a place in row-major order: the same for the same place.
    fn unflattened(&mut self, place: &Poly, shape: &[Poly]) -> Vec<Poly> {
        let key: Vec<String> = shape.iter().chain([place]).map(written).collect();
        let unknown = |axis| self.script.call(&format!("axis {axis} of {key:?}"), &[], "Int");
        (0..shape.len()).map(unknown).map(Poly::of).collect()
    }
}

fn pick(items: &[Poly], axes: &[usize]) -> Vec<Poly> {
    axes.iter().map(|&axis| items[axis].clone()).collect()
}

fn flat(at: &[Poly], shape: &[Poly]) -> Poly {
    at.iter().zip(shape).fold(Poly::default(), |outer, (k, length)| outer * length + k)
}
