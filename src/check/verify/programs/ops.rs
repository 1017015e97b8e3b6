//! One op of the program format, on a given value.

use super::super::data::Flavor;
use super::super::draw::shape_of;
use super::Draft;
use crate::ir::{Binary, DType, Dim, Type, Unary, Value, element_count, strided_span};

/// They keep numbers small and exact, so that a misplaced element shows.
const PLAIN_UNARY: [Unary; 4] = [Unary::Negative, Unary::Abs, Unary::Trunc, Unary::Square];
const PLAIN_BINARY: [Binary; 4] =
    [Binary::Add, Binary::Multiply, Binary::Subtract, Binary::Maximum];

impl Draft<'_> {
    pub(super) fn op(&mut self, x: Value) -> Option<Value> {
        match self.choices.weighted(&[22, 20, 16, 12, 12, 8, 4, 6]) {
            0 => self.elementwise(x),
            1 => self.get(x),
            2 => self.update(x),
            3 => self.rearranged(x),
            4 => self.reshaped(x),
            5 => self.reduced(x),
            6 => self.product(x),
            _ => self.gradient(x),
        }
    }

    pub(super) fn unary_op(&mut self) -> Unary {
        let ops = if self.choices.chance(40) { Unary::ALL } else { &PLAIN_UNARY };
        self.choices.pick(ops)
    }

    pub(super) fn binary_op(&mut self) -> Binary {
        let ops = if self.choices.chance(35) { Binary::ALL } else { &PLAIN_BINARY };
        self.choices.pick(ops)
    }

    fn elementwise(&mut self, x: Value) -> Option<Value> {
        let ty = self.ty(x);
        match self.choices.weighted(&[5, 12, 2, 1]) {
            0 => {
                let op = self.unary_op();
                self.builder.unary(op, x)
            }
            1 => {
                let (op, mut operands) = (self.binary_op(), [x.into(), self.partner(&ty)?]);
                operands.rotate_left(usize::from(self.choices.chance(30)));
                let [left, right] = operands;
                self.builder.binary(op, left, right)
            }
            2 => {
                let (mask, other) = (self.mask(&ty.shape)?, self.partner(&ty)?);
                self.builder.select(mask, x, other)
            }
            _ => self.builder.astype(x, self.choices.dtype()),
        }
        .ok()
    }

    fn some_axes(&mut self, rank: usize) -> Option<Vec<i64>> {
        let axes = self.choices.chance(80).then(|| self.choices.axes(rank));
        axes.map(|axes| axes.iter().map(|axis| axis as i64).collect())
    }

    fn rearranged(&mut self, x: Value) -> Option<Value> {
        let ty = self.ty(x);
        let axis = self.axis(ty.rank());
        let along = |length: Dim| {
            Some(ty.with_length(axis.checked_rem_euclid(ty.rank() as i64)? as usize, length))
        };
        match self.choices.weighted(&[4, 3, 4, 3, 1, 1]) {
            0 => {
                let axes = self.some_axes(ty.rank());
                self.builder.flip(x, axes.as_deref())
            }
            1 => {
                let (shift, axes) = (self.offset(), [axis]);
                self.builder.roll(x, &[shift], self.choices.chance(85).then_some(&axes[..]))
            }
            2 => {
                let mut width = || Dim::from(self.choices.few());
                let widths: Vec<_> = (0..ty.rank()).map(|_| (width(), width())).collect();
                let special = self.choices.chance(30);
                let value = special.then(|| self.choices.number(ty.dtype, Flavor::Special));
                self.builder.pad(x, &widths, value.unwrap_or(0.into()))
            }
            3 => {
                let mut parts = vec![x];
                for _ in 0..self.choices.few() {
                    let ty = if self.choices.either() { along(self.length())? } else { ty.clone() };
                    parts.push(self.value_of(&ty)?);
                }
                self.choices.shuffle(&mut parts);
                self.builder.concatenate(&parts, axis)
            }
            4 => {
                let parts = [x, self.value_of(&ty)?];
                self.builder.stack(&parts, axis)
            }
            _ => {
                let ty = along(self.length())?.with_dtype(self.choices.index_dtype());
                let index = self.input(ty)?;
                self.builder.take_along_axis(x, index, axis)
            }
        }
        .ok()
    }

    fn reshaped(&mut self, x: Value) -> Option<Value> {
        let ty = self.ty(x);
        match self.choices.weighted(&[5, 4, 2, 1, 2, 2]) {
            0 => {
                let shape = self.regrouped(&ty);
                self.builder.reshape(x, &shape)
            }
            1 => {
                let order = self.choices.order(ty.rank());
                let order: Vec<i64> = order.into_iter().map(|axis| axis as i64).collect();
                self.builder.transpose(x, Some(&order))
            }
            2 => {
                let axis = self.axis(ty.rank() + 1);
                self.builder.expand_dims(x, &[axis])
            }
            3 => self.builder.squeeze(x, Some(&[ty.shape.iter().position(|n| n.is(1))? as i64])),
            4 => {
                let shape: Vec<Dim> = (0..self.choices.few()).map(|_| self.length()).collect();
                let strides: Vec<Dim> = shape.iter().map(|_| self.offset()).collect();
                let (first, _) = strided_span(&shape, &strides, &Dim::ZERO);
                self.builder.as_strided(x, &shape, &strides, Dim::from(self.choices.few()) - first)
            }
            _ => {
                let leading = vec![Dim::ONE; self.choices.below(2)];
                let stretch = |n: &Dim| if n.is(1) { self.length() } else { n.clone() };
                let shape: Vec<Dim> = leading.iter().chain(ty.shape()).map(stretch).collect();
                self.builder.broadcast_to(x, &shape)
            }
        }
        .ok()
    }

    fn regrouped(&mut self, ty: &Type) -> Vec<Dim> {
        if let Some(lengths) = ty.known_shape() {
            return shape_of(&self.choices.regrouped(&lengths)).to_vec();
        }
        let (before, rest) = ty.shape.split_at(self.choices.below(ty.rank()));
        let (merged, after) = rest.split_at(self.choices.among(1..=rest.len()));
        let count = element_count(merged);
        let middle =
            if self.choices.either() { vec![count.floor_div(2), 2.into()] } else { vec![count] };
        [before, &middle, after].concat()
    }

    fn reduced(&mut self, x: Value) -> Option<Value> {
        let rank = self.ty(x).rank();
        let (axes, keepdims) = (self.some_axes(rank), self.choices.either());
        let axes = axes.as_deref();
        match self.choices.weighted(&[5, 1, 1, 1, 3]) {
            0 => self.builder.sum(x, axes, keepdims),
            1 => self.builder.mean(x, axes, keepdims),
            2 => self.builder.max(x, axes, keepdims),
            3 => self.builder.min(x, axes, keepdims),
            _ => self.builder.cumsum(x, axes.and_then(<[_]>::first).copied(), keepdims),
        }
        .ok()
    }

    fn product(&mut self, x: Value) -> Option<Value> {
        let ty = self.ty(x);
        let batch = ty.rank().saturating_sub(2);
        let mut shape = ty.shape[..if self.choices.either() { batch } else { 0 }].to_vec();
        shape.push(ty.shape.last()?.clone());
        shape.extend(self.choices.chance(90).then(|| self.length()));
        let right = self.value_of(&ty.with_shape(shape))?;
        self.builder.matmul(x, right).ok()
    }

    /// The gradient of a weighted sum of `y`, with respect to the first input or an earlier value.
    pub(super) fn gradient(&mut self, y: Value) -> Option<Value> {
        let x = if self.choices.either() { self.earlier() } else { self.values[0] };
        let ty = self.ty(y);
        let ty = if ty.dtype.is_float() { ty } else { ty.with_dtype(DType::Float32) };
        let weights = self.partner(&ty)?;
        let weighted = self.builder.binary(Binary::Multiply, y, weights).ok()?;
        let loss = self.builder.sum(weighted, None, false).ok()?;
        self.builder.grad(loss, x).ok()
    }
}
