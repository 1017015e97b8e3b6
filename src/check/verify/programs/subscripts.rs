//! Reads and updates through NumPy's subscripts.

use super::Draft;
use crate::front::builder::{Index, Update};
use crate::ir::{Binary, DType, Dim, Repeats, Scalar, Tensor, Type, Value};

impl Draft<'_> {
    pub(super) fn get(&mut self, x: Value) -> Option<Value> {
        let subscript = self.subscript(x)?;
        self.builder.get(x, &subscript).ok()
    }

    pub(super) fn update(&mut self, x: Value) -> Option<Value> {
        let ty = self.ty(x);
        let kind = [Update::Set, Update::Inc, Update::IncOnce][self.choices.weighted(&[5, 4, 1])];
        if self.choices.chance(8) {
            let axes = self.choices.among(1..=ty.rank());
            let mask = self.mask(ty.shape.get(..axes)?)?;
            let value = self.partner(&ty.with_shape(&ty.shape[axes..]))?;
            return self
                .builder
                .update(kind, x, &[Index::Array(mask)], value, Repeats::InOrder)
                .ok();
        }
        let subscript = self.subscript(x)?;
        let old = self.builder.get(x, &subscript).ok()?;
        // So that the new value may be made from the old one, and later steps may read it.
        self.values.push(old);
        let mut value = self.partner(&self.ty(old))?;
        if self.choices.chance(25) {
            let op = self.binary_op();
            value = self.builder.binary(op, old, value).ok()?.into();
        }
        let base = if self.choices.chance(20) { self.builder.full(0, ty).ok()? } else { x };
        let repeats = if self.choices.chance(15) { Repeats::Never } else { Repeats::InOrder };
        let updated = self.builder.update(kind, base, &subscript, value, repeats).ok()?;
        if self.choices.chance(15) {
            self.builder.get(updated, &subscript).ok()
        } else {
            Some(updated)
        }
    }

    fn subscript(&mut self, x: Value) -> Option<Vec<Index>> {
        let (shape, lengths) = (self.ty(x).shape, self.lengths(x)?);
        let used = self.choices.among(lengths.len().min(1)..=lengths.len());
        let skipped = if self.choices.chance(25) { lengths.len() - used } else { 0 };
        let mut items: Vec<Index> = (skipped > 0).then_some(Index::Ellipsis).into_iter().collect();
        let index_lengths = self.choices.index_lengths();
        for axis in skipped..skipped + used {
            items.push(match self.choices.weighted(&[4, 12, 3, 4]) {
                0 => Index::ALL,
                1 => self.slice(&shape[axis]),
                2 if self.choices.chance(20) => Index::Int(self.offset()),
                2 => Index::Int(self.position(lengths[axis]).into()),
                _ => Index::Array(self.index(&index_lengths, &shape[axis], lengths[axis])?),
            });
            items.extend(self.choices.chance(5).then_some(Index::NewAxis));
        }
        Some(items)
    }

    fn position(&mut self, length: usize) -> i64 {
        self.choices.below(length) as i64 - if self.choices.chance(30) { length as i64 } else { 0 }
    }

    /// A small integer, which may depend on the call.
    pub(super) fn offset(&mut self) -> Dim {
        match self.integer.clone().filter(|_| self.choices.either()) {
            Some(integer) => integer + self.choices.signed(2),
            None => self.choices.signed(3).into(),
        }
    }

    pub(super) fn bound(&mut self, length: &Dim) -> Dim {
        match self.choices.weighted(&[8, 2, 1]) {
            0 => self.offset(),
            1 => length.floor_div(2),
            _ => length + self.choices.signed(2),
        }
    }

    fn slice(&mut self, length: &Dim) -> Index {
        let start = self.choices.chance(55).then(|| self.bound(length));
        let stop = self.choices.chance(40).then(|| self.bound(length));
        let step = self.choices.chance(45).then(|| self.choices.pick(&[2, -1, -1, -2, 3]).into());
        Index::Slice { start, stop, step }
    }

    /// An index array for an axis whose length is `size` in this call.
    fn index(&mut self, lengths: &[usize], length: &Dim, size: usize) -> Option<Value> {
        let dtype = self.choices.index_dtype();
        match self.choices.weighted(&[8, 4, 3, 1]) {
            0 => {
                let narrow = self
                    .choices
                    .chance(10)
                    .then(|| self.choices.pick(&[DType::Int8, DType::Uint16]));
                self.input(Type::new(narrow.unwrap_or(dtype), lengths.iter().copied()))
            }
            1 => {
                let positions = (0..lengths.iter().product()).map(|_| self.position(size));
                let tensor = Tensor::new(DType::Int32, lengths, positions.collect::<Vec<_>>());
                self.builder.array(tensor.ok()?).ok()
            }
            2 => {
                let (start, step) = (self.choices.few() as i64, self.choices.among(1..=2) as i64);
                let run = self.builder.arange(start, length, step, Some(dtype)).ok()?;
                let shift = self.choices.signed(1);
                self.builder.binary(Binary::Add, run, shift).ok()
            }
            _ => self.constant_mask(length.known()? as usize),
        }
    }

    fn constant_mask(&mut self, length: usize) -> Option<Value> {
        let elements: Vec<Scalar> = (0..length).map(|_| self.choices.either().into()).collect();
        self.builder.array(Tensor::new(DType::Bool, &[length], elements).ok()?).ok()
    }

    /// An input, or a test on the positions along one axis.
    pub(super) fn mask(&mut self, shape: &[Dim]) -> Option<Value> {
        if shape.is_empty() || self.choices.either() {
            return self.value_of(&Type::new(DType::Bool, shape));
        }
        let axis = self.choices.below(shape.len());
        let positions = self.builder.arange(0, &shape[axis], 1, None).ok()?;
        let test = self.choices.pick(&[Binary::Equal, Binary::Less, Binary::NotEqual]);
        let bound = self.bound(&shape[axis]);
        let line = self.builder.binary(test, positions, bound).ok()?;
        let later: Vec<i64> = (1..(shape.len() - axis) as i64).collect();
        let column = self.builder.expand_dims(line, &later).ok()?;
        self.builder.broadcast_to(column, shape).ok()
    }
}
