//! Updates through masks that depend on the call, with shapes that do not.
//!
//! NumPy turns a mask into the list of its true elements. Here that list has room for every
//! element, and how much of it counts is itself an array of rank 0.

use super::Update;
use super::selection::{Pick, Selection};
use super::write::Write;
use crate::error::Result;
use crate::front::builder::Builder;
use crate::ir::{
    Binary, DType, Dim, Mode, Op, Repeats, Scalar, Type, Value, Window, element_count,
};

impl Builder {
    /// An update through one mask and no other array: a `where` over the whole view.
    pub(super) fn write_mask(
        &mut self,
        view: Value,
        selection: &Selection,
        mask: Value,
        write: &Write,
    ) -> Result<Value> {
        let (shape, axis) = (self.ty(view).shape.clone(), selection.axis);
        let (before, rest) = shape.split_at(axis);
        let (masked, after) = rest.split_at(self.ty(mask).rank());
        let listed = self.listed_length(write, selection, after.len())?;
        let value =
            self.laid_out(write, selection, [before, std::slice::from_ref(&listed), after])?;
        let value = if listed.is(1) {
            let value = self.reshaped(value, &[before, &ones(masked.len()), after].concat())?;
            self.stretch(value, &shape)?
        } else {
            let turns = self.cumsum(mask, None, false)?;
            let turns = self.reshaped(turns, masked)?;
            self.entries(value, axis, turns)?
        };
        let new = if write.kind == Update::Set { value } else { self.added(view, value)? };
        let mask = self.reshaped(mask, &[&ones(axis), masked, &ones(after.len())].concat())?;
        let mask = self.stretch(mask, &shape)?;
        self.push(Op::Where, &[mask, new, view])
    }

    /// An update through masks beside other arrays: a scatter, whose unused entries go to a margin
    /// that is cut off afterwards.
    pub(super) fn write_masks_and_positions(
        &mut self,
        view: Value,
        selection: &Selection,
        write: &Write,
    ) -> Result<Value> {
        let (shape, axis) = (self.ty(view).shape.clone(), selection.axis);
        let (mut arrays, mut masks) = (Vec::new(), Vec::new());
        for pick in &selection.picks {
            match *pick {
                Pick::Positions(index) => arrays.push(index),
                Pick::Mask(mask) => masks.push(mask),
            }
        }
        // The lists broadcast along the last axis of the index arrays.
        let mut picked = self.index_shape(&arrays)?.to_vec();
        let given = picked.pop().unwrap_or(Dim::ONE);
        let room = match given.equals(1).refuted() {
            true => given.clone(),
            false => masks.iter().fold(given.clone(), |room, &mask| {
                room.maximum(element_count(&self.ty(mask).shape))
            }),
        };
        let turns = self.positions(&room)?;
        let turns = self.binary(Binary::Add, turns, 1)?;
        let is_used = self.used_turns(turns, &given, &masks)?;

        let mut indices = Vec::new();
        for pick in &selection.picks {
            match *pick {
                Pick::Mask(mask) => indices.extend(self.true_positions(mask, turns)?),
                Pick::Positions(index) => {
                    let length = &shape[axis + indices.len()];
                    indices.push(self.listed_positions(index, length, turns)?);
                }
            }
        }
        let (before, rest) = shape.split_at(axis);
        let (lengths, after) = rest.split_at(indices.len());
        let index_ty = Type::new(self.common_index_dtype(&indices), picked.iter().chain([&room]));
        for (index, length) in indices.iter_mut().zip(lengths) {
            let redirected = self.select(is_used, *index, length)?;
            *index = self.coerce(&redirected.into(), &index_ty)?;
        }

        let listed = self.listed_length(write, selection, after.len())?;
        let value_picked = [&picked[..], &[listed]].concat();
        let value = self.laid_out(write, selection, [before, &value_picked, after])?;
        let value = self.entries(value, axis + picked.len(), turns)?;

        let margin = |k| Dim::from(i64::from((axis..axis + lengths.len()).contains(&k)));
        let base = self.zero_padded(view, |k| (Dim::ZERO, margin(k)))?;
        let repeats =
            if write.repeats == Repeats::Never { Repeats::AnyOrder } else { write.repeats };
        let written = self.write_at(base, axis, &indices, value, write.kind, repeats)?;
        self.sliced(written, &Window::whole(&shape))
    }

    /// The value's length along the axis that lists a mask's true elements. `after` counts the
    /// axes of the view that follow the picked ones.
    fn listed_length(&self, write: &Write, selection: &Selection, after: usize) -> Result<Dim> {
        let following = selection.axis - selection.place + after;
        let shape = self.operand_type(write.value)?.shape;
        Ok(shape.iter().rev().nth(following).cloned().unwrap_or(Dim::ONE))
    }

    /// Which turns lie within the length to which the lists and `given` broadcast.
    fn used_turns(&mut self, turns: Value, given: &Dim, masks: &[Value]) -> Result<Value> {
        let mut length = self.astype(given, DType::Int32)?;
        for &mask in masks {
            let count = self.sum(mask, None, false)?;
            let is_one = self.binary(Binary::Equal, count, 1)?;
            length = self.select(is_one, length, count)?;
        }
        self.binary(Binary::LessEqual, turns, length)
    }

    /// The entries of `list` along an axis, by turns that count from 1. A turn past the end gets
    /// the last entry, which is how a list of one broadcasts; turn 0 gets anything.
    fn entries(&mut self, list: Value, axis: usize, turns: Value) -> Result<Value> {
        let length = self.ty(list).shape[axis].clone();
        let turns = self.binary(Binary::Minimum, turns, &length)?;
        if length.at_least(1).proved() {
            let positions = self.binary(Binary::Subtract, turns, 1)?;
            return self.gather(list, axis, &[positions]);
        }
        let list = self.zero_padded(list, |k| (i64::from(k == axis).into(), Dim::ZERO))?;
        self.gather(list, axis, &[turns])
    }

    /// For each axis of the mask, the position of the true element that each turn names.
    fn true_positions(&mut self, mask: Value, turns: Value) -> Result<Vec<Value>> {
        let shape = self.ty(mask).shape.clone();
        let size = element_count(&shape);
        let flat = self.flattened(mask)?;
        let running = self.cumsum(flat, None, false)?;
        let slots = self.select(flat, running, 0)?;
        let table = self.filled(0, &Type::new(DType::Int32, [&size + 1]))?;
        let all = self.positions(&size)?;
        let table = self.scatter(table, all, 0, &[slots], Mode::Set, Repeats::AnyOrder)?;
        let count = self.sum(flat, None, false)?;
        let turns = self.binary(Binary::Minimum, turns, count)?;
        let mut rest = self.gather(table, 0, &[turns])?;
        let mut positions = Vec::new();
        for length in shape[1..].iter().rev().map(|length| length.maximum(1)) {
            positions.push(self.binary(Binary::Remainder, rest, &length)?);
            rest = self.binary(Binary::FloorDivide, rest, &length)?;
        }
        positions.push(rest);
        positions.reverse();
        Ok(positions)
    }

    /// An index array by turns along its last axis, for an axis that has gained a margin at its
    /// end. An index that is out of range stays so.
    fn listed_positions(&mut self, index: Value, length: &Dim, turns: Value) -> Result<Value> {
        let dtype = self.common_index_dtype(&[index]).promote(DType::Int32);
        let index = self.cast(index, dtype)?;
        if self.extremes(index)?.is_some() {
            self.need_in_range(index, length)?;
        }
        let is_negative = self.binary(Binary::Less, index, 0)?;
        let is_beyond = self.binary(Binary::GreaterEqual, index, length)?;
        let index = self.binary(Binary::Subtract, index, is_negative)?;
        let index = self.binary(Binary::Add, index, is_beyond)?;
        match self.ty(index).shape.last() {
            Some(last) if !last.is(1) => self.entries(index, self.ty(index).rank() - 1, turns),
            _ => Ok(index),
        }
    }

    fn zero_padded(&mut self, x: Value, width: impl Fn(usize) -> (Dim, Dim)) -> Result<Value> {
        let widths = (0..self.ty(x).rank()).map(width).collect();
        self.push(Op::Pad { widths, value: Scalar::Int(0).cast(self.ty(x).dtype) }, &[x])
    }
}

fn ones(rank: usize) -> Vec<Dim> {
    vec![Dim::ONE; rank]
}
