//! Views, and the ops that only move elements.

use std::sync::Arc;

use super::{Lowering, bounds::slices};
use crate::ir::{Axes, Binary, DType, Dim, Range, Type, Value, Window, strided_span};
use crate::mlx::Hazard;
use crate::schedule::{Call, StepId};

/// Two slices become one unless the formulas of their ranges weigh more than this together.
const MAX_COMPOSED_WEIGHT: usize = 24;

/// The axes of length 1 that `long` has beyond `short`, if the shapes differ in nothing else.
fn extra_unit_axes(long: &[Dim], short: &[Dim]) -> Option<Axes> {
    let mut rest = short.iter().rev().peekable();
    let extra: Vec<usize> =
        (0..long.len()).rev().filter(|&k| rest.next_if_eq(&&long[k]).is_none()).collect();
    (rest.peek().is_none() && extra.iter().all(|&k| long[k].is(1)))
        .then(|| extra.into_iter().collect())
}

impl Lowering<'_> {
    /// Whether the value is one number, broadcast.
    pub(super) fn is_uniform(&self, value: Value) -> bool {
        self.ty(self.compact(value)).rank() == 0
    }

    /// The value in its own shape, which may be a broadcast view.
    pub(super) fn whole(&mut self, value: Value) -> StepId {
        let (x, ty) = (self.compact(value), self.graph.ty(value));
        let own = &self.ty(x).shape;
        let missing = ty.rank() - own.len();
        let stretched = |(axis, length): (usize, &Dim)| {
            !length.is(1) && axis.checked_sub(missing).is_none_or(|axis| own[axis].is(1))
        };
        let whole = if ty.shape.iter().enumerate().any(stretched) {
            self.push(Call::Broadcast, &[x], ty.clone())
        } else if missing > 0 {
            let shape: Vec<Dim> = ty.shape[..missing].iter().chain(own.iter()).cloned().collect();
            self.reshape(x, &shape)
        } else {
            x
        };
        self.name(whole, value);
        whole
    }

    pub(super) fn wholes(&mut self, values: &[Value]) -> Vec<StepId> {
        values.iter().map(|&value| self.whole(value)).collect()
    }

    /// As `whole`, but one number is written out, for those who read memory best or own it.
    pub(super) fn stored(&mut self, value: Value) -> StepId {
        let ty = self.graph.ty(value);
        if ty.rank() == 0 || !self.is_uniform(value) {
            return self.whole(value);
        }
        let full = self.push(Call::Full, &[self.compact(value)], ty.clone());
        self.name(full, value);
        full
    }

    pub(super) fn lower_broadcast(&mut self, x: Value, shape: &[Dim]) -> StepId {
        let from = self.graph.ty(x);
        if from.shape.iter().zip(shape).all(|(from, to)| from.is(1) || from == to) {
            return self.compact(x);
        }
        self.push(Call::Broadcast, &[self.compact(x)], from.with_shape(shape))
    }

    pub(super) fn lower_reshape(&mut self, x: Value, shape: &[Dim]) -> StepId {
        let added = shape.strip_suffix(self.graph.ty(x).shape());
        if added.is_some_and(|added| added.iter().all(|length| length.is(1))) {
            return self.compact(x);
        }
        let x = self.whole(x);
        self.reshape(x, shape)
    }

    pub(super) fn reshape(&mut self, x: StepId, shape: &[Dim]) -> StepId {
        let x = match self.steps[x].call {
            Call::Reshape | Call::Squeeze(_) | Call::ExpandDims(_) => self.steps[x].operands[0],
            _ => x,
        };
        let from = self.ty(x);
        if from.shape() == shape {
            return x;
        }
        let call = (extra_unit_axes(&from.shape, shape).map(Call::Squeeze))
            .or_else(|| extra_unit_axes(shape, &from.shape).map(Call::ExpandDims));
        self.push(call.unwrap_or(Call::Reshape), &[x], from.with_shape(shape))
    }

    pub(super) fn transpose(&mut self, x: StepId, order: &[usize]) -> StepId {
        if order.is_sorted() {
            return x;
        }
        let from = self.ty(x);
        let ty = Type::new(from.dtype, order.iter().map(|&axis| &from.shape[axis]));
        self.push(Call::Transpose(Arc::from(order)), &[x], ty)
    }

    /// Runs forward along every axis and then flips, so that only slices make negative strides.
    pub(super) fn strided(
        &mut self,
        x: Value,
        shape: &[Dim],
        strides: &[Dim],
        offset: &Dim,
    ) -> StepId {
        if self.is_uniform(x) {
            return self.compact(x);
        }
        let mut x = self.whole(x);
        if self.target.has(Hazard::StridedOfView) {
            let packed = Call::Contiguous { allow_col_major: false };
            let packed = self.push(packed, &[x], self.ty(x).clone());
            x = self.avoids(Hazard::StridedOfView, packed);
        }
        let forward = Call::Strided {
            strides: strides.iter().map(|stride| stride.choose(stride, -stride)).collect(),
            offset: strided_span(shape, strides, offset).0.maximum(0),
        };
        let forward = self.push(forward, &[x], self.ty(x).with_shape(shape));
        let range = |(length, stride): (&Dim, &Dim)| {
            Range::new(stride.choose(0, length - 1), stride.choose(1, -1), length)
        };
        self.slice(forward, &shape.iter().zip(strides).map(range).collect())
    }

    /// `mx.flip` makes this same slice.
    pub(super) fn flip(&mut self, x: StepId, axes: Axes) -> StepId {
        let range = |(axis, length)| match axes.contains(axis) {
            true => Range::whole(length).reversed(),
            false => Range::whole(length),
        };
        let window = self.ty(x).shape.iter().enumerate().map(range).collect();
        self.slice(x, &window)
    }

    pub(super) fn slice(&mut self, x: StepId, window: &Window) -> StepId {
        let weight = |window: &Window| -> usize {
            let dims = window.iter().flat_map(|range| [&range.start, &range.step]);
            dims.filter(|dim| dim.known().is_none()).map(Dim::weight).sum()
        };
        let (x, window) = match self.slices.get(&x) {
            Some((source, outer)) if weight(outer) + weight(window) <= MAX_COMPOSED_WEIGHT => {
                (*source, outer.then(window))
            }
            _ => (x, window.clone()),
        };
        let from = self.ty(x);
        let slices = slices(&window, &from.shape);
        if slices.iter().all(|slice| slice.is_whole()) {
            return x;
        }
        let step = self.push(Call::Slice(slices), &[x], from.with_shape(window.shape()));
        self.slices.insert(step, (x, window));
        step
    }

    pub(super) fn concatenate(&mut self, parts: &[Value], axis: usize, ty: &Type) -> StepId {
        let graph = self.graph;
        let filled = parts.iter().filter(|&&part| !graph.ty(part).shape[axis].is(0));
        let parts: Vec<StepId> = filled.map(|&part| self.whole(part)).collect();
        match parts[..] {
            [only] => only,
            _ => self.push(Call::Concatenate { axis }, &parts, ty.clone()),
        }
    }

    pub(super) fn roll(&mut self, x: Value, axis: usize, shift: &Dim) -> StepId {
        let x = self.whole(x);
        let ty = self.ty(x).clone();
        let fits = shift.known().is_some_and(|shift| shift.unsigned_abs() < 1 << 31);
        let shift = if fits { shift.clone() } else { shift.modulo(ty.shape[axis].maximum(1)) };
        self.push(Call::Roll { axis, shift }, &[x], ty)
    }

    /// `mx.arange` takes 32-bit bounds, so a range that may need more is computed from `0..count`.
    pub(super) fn arange(&mut self, start: &Dim, step: &Dim, count: &Dim, dtype: DType) -> StepId {
        let ty = Type::new(dtype, [count]);
        let stop = step * count + start;
        let small = |dim: &Dim| dim.known().is_some_and(|value| value.unsigned_abs() < 1 << 30);
        let bounded = |dim: &Dim| small(dim) || (dim.known().is_none() && dtype == DType::Int32);
        let plain = start.is(0) && step.is(1);
        if plain || (small(step) && !step.is(0) && bounded(start) && bounded(&stop)) {
            return self.push(
                Call::Arange { start: start.clone(), stop, step: step.clone() },
                &[],
                ty,
            );
        }
        let mut result = self.arange(&Dim::ZERO, &Dim::ONE, count, dtype);
        for (op, by, neutral) in [(Binary::Multiply, step, 1), (Binary::Add, start, 0)] {
            if !by.is(neutral) {
                let by = self.size(by, dtype);
                result = self.binary(op, result, by);
            }
        }
        result
    }
}
