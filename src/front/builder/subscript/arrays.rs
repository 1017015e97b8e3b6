//! Reads, and the index arrays that they share with updates.

use super::Index;
use crate::error::{Error, Result, bail, ensure};
use crate::front::builder::{Builder, shape::one_axis};
use crate::ir::{DType, Dim, Op, Shape, Type, Value, show_shape};

impl Builder {
    pub(super) fn read(&mut self, x: Value, subscript: &[Index]) -> Result<Value> {
        let selection = self.selection(x, subscript)?;
        let Some(indices) = selection.positions() else {
            bail!(
                "a `get` through a mask that is not a constant has no fixed shape; \
                 `where`, or an update through the mask, keeps the shape"
            );
        };
        let view = self.view(x, &selection)?;
        if indices.is_empty() {
            return Ok(view);
        }
        let indices =
            self.index_arrays(&indices, &self.ty(view).shape.clone()[selection.axis..])?;
        let gathered = self.gather(view, selection.axis, &indices)?;
        let order = selection.numpy_order(self.ty(gathered).rank(), self.ty(indices[0]).rank());
        self.transposed(gathered, &order)
    }

    pub(super) fn take_along(&mut self, x: Value, index: Value, axis: i64) -> Result<Value> {
        let (source_ty, index_ty) = (self.type_of(x)?, self.type_of(index)?);
        ensure!(index_ty.dtype.is_integer(), "an index must be an integer, not {}", index_ty.dtype);
        ensure!(
            source_ty.rank() == index_ty.rank(),
            "`take_along_axis` needs operands of one rank, not shapes {} and {}",
            show_shape(&source_ty.shape),
            show_shape(&index_ty.shape)
        );
        let axis = one_axis(axis, source_ty.rank())?;
        let [a, b] = [&source_ty, &index_ty].map(|ty| ty.with_length(axis, Dim::ONE).shape);
        let common = source_ty.with_shape(self.common_shape(&a, &b)?);
        let [source_shape, index_shape] = [&source_ty, &index_ty]
            .map(|ty| common.with_length(axis, ty.shape[axis].clone()).shape);
        let source = self.stretch(x, &source_shape)?;
        let index = self.cast(index, index_dtype(index_ty.dtype))?;
        let index = self.stretch(index, &index_shape)?;
        self.need_in_range(index, &source_shape[axis])?;
        self.push(Op::TakeAlong { axis }, &[source, index])
    }

    /// Gives the index arrays one type, and checks what can be checked against their axes.
    pub(super) fn index_arrays(&mut self, indices: &[Value], axes: &[Dim]) -> Result<Vec<Value>> {
        let ty =
            Type { dtype: self.common_index_dtype(indices), shape: self.index_shape(indices)? };
        let prepare = |(&index, length): (&Value, &Dim)| {
            let index = self.coerce(&index.into(), &ty)?;
            self.need_in_range(index, length)?;
            Ok(index)
        };
        indices.iter().zip(axes).map(prepare).collect()
    }

    pub(super) fn common_index_dtype(&self, indices: &[Value]) -> DType {
        let dtypes = indices.iter().map(|&index| index_dtype(self.ty(index).dtype));
        dtypes.reduce(DType::promote).unwrap_or(DType::Int32)
    }

    /// The shape to which the index arrays broadcast.
    pub(super) fn index_shape(&mut self, indices: &[Value]) -> Result<Shape> {
        let (mut shape, first_new) = (Shape::default(), self.requirements.len());
        for &index in indices {
            shape = self
                .common_shape(&shape, &self.ty(index).shape.clone())
                .map_err(|error| Error::new(format!("index arrays of {}", error.message())))?;
        }
        self.requirements[first_new..].iter_mut().for_each(|each| each.about_index = true);
        Ok(shape)
    }

    pub(super) fn need_in_range(&mut self, index: Value, length: &Dim) -> Result<()> {
        let Some(extremes) = self.extremes(index)? else {
            return self.need_index(length.at_least(1) | self.is_empty(index), || {
                format!("every index is out of range for an empty axis, of length {length}")
            });
        };
        self.need_index(self.in_range(index, &extremes, length), || {
            let is_fine = |each: &&Dim| (each.at_least(-length) & each.below(length)).proved();
            let mut suspects: Vec<String> =
                extremes.iter().filter(|each| !is_fine(each)).map(Dim::to_string).collect();
            suspects.dedup();
            let suspects = suspects.join(" or ");
            format!("index {suspects} is out of range for an axis of length {length}")
        })
    }

    pub(in crate::front::builder) fn gather(
        &mut self,
        source: Value,
        axis: usize,
        indices: &[Value],
    ) -> Result<Value> {
        self.push(Op::Gather { axis }, &[&[source], indices].concat())
    }
}

/// The dtype that a core op takes in place of this integer dtype.
fn index_dtype(dtype: DType) -> DType {
    match dtype {
        _ if dtype.is_index() => dtype,
        DType::Uint64 => DType::Int64,
        _ => DType::Int32,
    }
}
