//! Adjoints of the ops that move elements. In each, `g` is the cotangent of the op's result.

use crate::error::Result;
use crate::front::builder::Builder;
use crate::ir::{Binary, DType, Dim, Mode, Range, Repeats, Type, Value, Window, element_count};

impl Builder {
    /// The adjoint of a gather from `source`.
    pub(super) fn inc_into_zeros(
        &mut self,
        source: Value,
        g: Value,
        axis: usize,
        indices: &[Value],
    ) -> Result<Value> {
        let zeros = self.zeros_like(source)?;
        self.scatter(zeros, g, axis, indices, Mode::Inc, Repeats::InOrder)
    }

    /// `g` with zeros where `value` was written. Equal values may be written in any order.
    pub(super) fn clear(
        &mut self,
        g: Value,
        value: Value,
        axis: usize,
        indices: &[Value],
        repeats: Repeats,
    ) -> Result<Value> {
        let zeros = self.zeros_like(value)?;
        let repeats = if repeats == Repeats::Never { repeats } else { Repeats::AnyOrder };
        self.scatter(g, zeros, axis, indices, Mode::Set, repeats)
    }

    /// A gather of `g`, with zeros for the writes that a later one replaced. To find those, each
    /// write sets its own number and reads it back.
    pub(super) fn gather_for_last_writes(
        &mut self,
        g: Value,
        axis: usize,
        indices: &[Value],
    ) -> Result<Value> {
        let (shape, picked) = (self.ty(g).shape.clone(), self.ty(indices[0]).shape.clone());
        let (lengths, after) = shape[axis..].split_at(indices.len());
        let turns = self.positions(&element_count(&picked))?;
        let turns = self.reshaped(turns, &picked)?;
        let table = self.filled(0, &Type::new(DType::Int32, lengths))?;
        let table = self.scatter(table, turns, 0, indices, Mode::Set, Repeats::InOrder)?;
        let winners = self.gather(table, 0, indices)?;
        let won = self.binary(Binary::Equal, winners, turns)?;
        let won = self.reshaped(won, &[&picked[..], &vec![Dim::ONE; after.len()]].concat())?;
        let gathered = self.gather(g, axis, indices)?;
        self.select(won, gathered, 0)
    }

    /// An inc into zeros, at `index` along `axis` and at each element's own position elsewhere.
    pub(super) fn pull_back_take_along(
        &mut self,
        source: Value,
        g: Value,
        axis: usize,
        index: Value,
    ) -> Result<Value> {
        let ty = self.ty(index).with_dtype(self.ty(index).dtype.promote(DType::Int32));
        let mut indices = Vec::new();
        for (k, length) in ty.shape.iter().enumerate() {
            let along = if k == axis {
                index
            } else {
                let mut shape = vec![Dim::ONE; ty.rank()];
                shape[k] = length.clone();
                let positions = self.positions(length)?;
                self.reshaped(positions, &shape)?
            };
            indices.push(self.coerce(&along.into(), &ty)?);
        }
        let repeats = if ty.shape[axis].is(1) { Repeats::Never } else { Repeats::InOrder };
        let zeros = self.zeros_like(source)?;
        self.scatter(zeros, g, 0, &indices, Mode::Inc, repeats)
    }

    /// The adjoint of a concatenation: each wanted part with its slice of `g`.
    pub(super) fn split(
        &mut self,
        g: Value,
        axis: usize,
        parts: &[Value],
        is_wanted: &dyn Fn(Value) -> bool,
    ) -> Result<Vec<(Value, Value)>> {
        let shape = self.ty(g).shape.clone();
        let (mut slices, mut start) = (Vec::new(), Dim::ZERO);
        for &part in parts {
            let length = self.ty(part).shape[axis].clone();
            if is_wanted(part) {
                let window = Window::along(&shape, axis, Range::new(&start, 1, &length));
                slices.push((part, self.sliced(g, &window)?));
            }
            start = start + length;
        }
        Ok(slices)
    }
}
