//! `set`, `inc` and `inc_once`.

use super::selection::{Pick, Selection};
use super::{Index, Update};
use crate::error::{Result, bail};
use crate::front::builder::{Builder, Operand, shape::inverse};
use crate::ir::{
    Axes, Binary, DType, Dim, Mode, Op, Range, Repeats, Scalar, Type, Value, Window, element_count,
    show_shape,
};

/// The most increments that are spelled out one by one.
const MAX_UNROLLED: i64 = 256;

/// An update, apart from where it goes.
pub(super) struct Write<'a> {
    pub kind: Update,
    pub value: &'a Operand,
    /// The dtype in which the value is stored or added.
    pub dtype: DType,
    pub repeats: Repeats,
}

impl Builder {
    pub(super) fn write(
        &mut self,
        kind: Update,
        x: Value,
        subscript: &[Index],
        value: &Operand,
        repeats: Repeats,
    ) -> Result<Value> {
        let selection = self.selection(x, subscript)?;
        let dtype = if kind == Update::Set { self.ty(x).dtype } else { self.sum_dtype(x, value)? };
        let repeats = if selection.is_unique { Repeats::Never } else { repeats };
        // Without repeats the two incs are one, and only `inc_once` can add in a wider dtype.
        let kind = match (kind, repeats) {
            (Update::Set, _) => kind,
            // As written, `+=` reads, adds and sets.
            (Update::IncOnce, _) if self.notes.is_some() => kind,
            (_, Repeats::Never) if dtype == self.ty(x).dtype => Update::Inc,
            (_, Repeats::Never) => Update::IncOnce,
            _ => kind,
        };
        let write = Write { kind, value, dtype, repeats };
        if selection.picks.is_empty() {
            return self.write_window(x, &selection, &write);
        }
        let view = self.view(x, &selection)?;
        let view = match (selection.positions(), &selection.picks[..]) {
            (Some(indices), _) => self.write_positions(view, &selection, &indices, &write)?,
            (None, &[Pick::Mask(mask)]) => self.write_mask(view, &selection, mask, &write)?,
            (None, _) => self.write_masks_and_positions(view, &selection, &write)?,
        };
        let view = self.transposed(view, &inverse(&selection.order))?;
        let new = self.reshaped(view, &selection.window.shape())?;
        if selection.window == Window::whole(&self.ty(x).shape) {
            return Ok(new);
        }
        self.push(Op::Update { window: selection.window, mode: Mode::Set }, &[x, new])
    }

    /// The dtype in which `value` is added to `x`: that of `x` wherever that gives NumPy's answer.
    fn sum_dtype(&self, x: Value, value: &Operand) -> Result<DType> {
        let own = self.ty(x).dtype;
        let is_whole = match value {
            Operand::Number(Scalar::Float(v)) => v.fract() == 0.0 && Scalar::Float(*v).fits(own),
            _ => !self.operand_type(value)?.dtype.is_inexact(),
        };
        if own.is_integer() && is_whole { Ok(own) } else { self.common_dtype(&x.into(), value) }
    }

    fn write_window(&mut self, x: Value, selection: &Selection, write: &Write) -> Result<Value> {
        let window = selection.window.clone();
        let ty = Type { dtype: write.dtype, shape: window.shape() };
        let value = match write.value {
            Operand::Value(_) => {
                let value = self.fitted(write, &selection.view)?;
                self.reshaped(value, &ty.shape)?
            }
            weak => self.coerce(weak, &ty)?,
        };
        let (mode, value) = match write.kind {
            Update::Set => (Mode::Set, value),
            Update::Inc => (Mode::Inc, value),
            Update::IncOnce => {
                let old = self.sliced(x, &window)?;
                (Mode::Set, self.added(old, value)?)
            }
        };
        self.push(Op::Update { window, mode }, &[x, value])
    }

    fn write_positions(
        &mut self,
        view: Value,
        selection: &Selection,
        indices: &[Value],
        write: &Write,
    ) -> Result<Value> {
        let shape = self.ty(view).shape.clone();
        let (before, rest) = shape.split_at(selection.axis);
        let indices = self.index_arrays(indices, rest)?;
        let picked = self.ty(indices[0]).shape.clone();
        let value = self.laid_out(write, selection, [before, &picked, &rest[indices.len()..]])?;
        self.write_at(view, selection.axis, &indices, value, write.kind, write.repeats)
    }

    /// The value in the shape of a gather's result: the axes before the index arrays, theirs, and
    /// those after.
    pub(super) fn laid_out(
        &mut self,
        write: &Write,
        selection: &Selection,
        parts: [&[Dim]; 3],
    ) -> Result<Value> {
        let shape = parts.concat();
        let Operand::Value(_) = write.value else { return self.fitted(write, &shape) };
        let order = selection.numpy_order(shape.len(), parts[1].len());
        let shown: Vec<Dim> = order.iter().map(|&axis| shape[axis].clone()).collect();
        let value = self.fitted(write, &shown)?;
        self.transposed(value, &inverse(&order))
    }

    /// The value, less spare leading axes of length 1, converted and broadcast to this shape.
    fn fitted(&mut self, write: &Write, shape: &[Dim]) -> Result<Value> {
        let ty = Type::new(write.dtype, shape);
        let &Operand::Value(value) = write.value else { return self.coerce(write.value, &ty) };
        let own = self.type_of(value)?.shape;
        let spare = own.len().saturating_sub(shape.len());
        self.need(element_count(&own[..spare]).equals(1), || {
            format!("shape {} does not broadcast to {}", show_shape(&own), show_shape(shape))
        })?;
        let value = self.without_axes(value, Axes::all(spare))?;
        let value = self.cast(value, ty.dtype)?;
        self.broadcast(value, shape)
    }

    /// `old + value`, added in the value's dtype and converted back.
    pub(super) fn added(&mut self, old: Value, value: Value) -> Result<Value> {
        let wide = self.cast(old, self.ty(value).dtype)?;
        let sum = self.push(Op::Binary(Binary::Add), &[wide, value])?;
        self.cast(sum, self.ty(old).dtype)
    }

    /// An update at index arrays of one type, by a value in the shape of their gather.
    pub(super) fn write_at(
        &mut self,
        base: Value,
        axis: usize,
        indices: &[Value],
        value: Value,
        kind: Update,
        repeats: Repeats,
    ) -> Result<Value> {
        let (own, wide) = (self.ty(base).dtype, self.ty(value).dtype);
        match kind {
            Update::Set => self.scatter(base, value, axis, indices, Mode::Set, repeats),
            Update::IncOnce => {
                let old = self.gather(base, axis, indices)?;
                let new = self.added(old, value)?;
                self.scatter(base, new, axis, indices, Mode::Set, repeats)
            }
            Update::Inc if own == wide || own.is_inexact() => {
                let repeats = if repeats == Repeats::Never { repeats } else { Repeats::InOrder };
                let base = self.cast(base, wide)?;
                let sums = self.scatter(base, value, axis, indices, Mode::Inc, repeats)?;
                self.cast(sums, own)
            }
            Update::Inc => self.inc_one_by_one(base, axis, indices, value),
        }
    }

    /// `np.add.at` truncates after each addition, towards zero, so that what one adds depends on
    /// those before it. No scatter does that.
    fn inc_one_by_one(
        &mut self,
        mut base: Value,
        axis: usize,
        indices: &[Value],
        value: Value,
    ) -> Result<Value> {
        let count = element_count(&self.ty(indices[0]).shape);
        let Some(known) = count.known().filter(|&count| count <= MAX_UNROLLED) else {
            let (own, wide) = (self.ty(base).dtype, self.ty(value).dtype);
            bail!(
                "an `inc` of {own} by {wide} converts after each addition, which can be done for a \
                 fixed number of indices up to {MAX_UNROLLED}, and here there are {count}; convert \
                 the values with `astype`, or promise that no index repeats"
            );
        };
        let mut shape = self.ty(base).shape.to_vec();
        shape.splice(axis..axis + indices.len(), [count.clone()]);
        let value = self.reshaped(value, &shape)?;
        let flat = indices.iter().map(|&index| self.flattened(index));
        let flat = flat.collect::<Result<Vec<_>>>()?;
        for turn in (0..known).map(|turn| Range::new(turn, 1, 1)) {
            let step = self.sliced(value, &Window::along(&shape, axis, turn.clone()))?;
            let one = Window::from_iter([turn]);
            let at = flat.iter().map(|&index| self.sliced(index, &one));
            let at = at.collect::<Result<Vec<_>>>()?;
            base = self.write_at(base, axis, &at, step, Update::IncOnce, Repeats::Never)?;
        }
        Ok(base)
    }

    pub(in crate::front::builder) fn scatter(
        &mut self,
        base: Value,
        value: Value,
        axis: usize,
        indices: &[Value],
        mode: Mode,
        repeats: Repeats,
    ) -> Result<Value> {
        self.push(Op::Scatter { axis, mode, repeats }, &[&[base, value], indices].concat())
    }
}
