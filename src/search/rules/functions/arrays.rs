//! Functions of an array's type, and of shapes.

use crate::ir::{Axes, Cond, DType, Dim, Op, Shape, element_count, same_shape};

functions! { judge;
    /// `x` has a real floating-point dtype.
    "float"(x: Array) -> Test { x.dtype.is_float().into() }
    /// `x` has a real or complex floating-point dtype.
    "inexact"(x: Array) -> Test { x.dtype.is_inexact().into() }
    /// `x` has a floating-point dtype of 16 bits.
    "half"(x: Array) -> Test { matches!(x.dtype, DType::Float16 | DType::Bfloat16).into() }
    /// `x` has an integer dtype.
    "integer"(x: Array) -> Test { x.dtype.is_integer().into() }
    /// `x` has the dtype `bool`.
    "boolean"(x: Array) -> Test { (x.dtype == DType::Bool).into() }
    /// The core op `reduce` of this kind takes the dtype of `x`.
    "reduces"(kind: Reduction, x: Array) -> Test {
        Op::Reduce { kind: *kind, axes: Axes::default() }.result_type(&[x]).is_ok().into()
    }
    /// The dtype of `x`.
    "dtype"(x: Array) -> DType { x.dtype }
    /// The shape of `x`.
    "shape"(x: Array) -> Shape { x.shape.clone() }
    /// The number of axes of `x`.
    "rank"(x: Array) -> Int { x.rank().into() }
    /// The length of an axis of `x`.
    "length"(x: Array, axis: Axis) -> Int { x.shape.get(*axis)?.clone() }
    /// The length of an axis in a shape.
    "length-in"(shape: Shape, axis: Axis) -> Int { shape.get(*axis)?.clone() }
    /// `x` has this dtype.
    "has-dtype"(x: Array, dtype: DType) -> Test { (x.dtype == *dtype).into() }
    /// `x` has this shape.
    "has-shape"(x: Array, shape: Shape) -> Test { same_shape(&x.shape, shape) }
    /// `x` and `y` have one shape, so neither is broadcast.
    "same-shape"(x: Array, y: Array) -> Test { same_shape(&x.shape, &y.shape) }
    /// `x` and `y` have one shape and one dtype.
    "same-type"(x: Array, y: Array) -> Test {
        Cond::from(x.dtype == y.dtype) & same_shape(&x.shape, &y.shape)
    }
    /// Two shapes are equal.
    "equal-shapes"(left: Shape, right: Shape) -> Test { same_shape(left, right) }
    /// `x` has exactly one element.
    "single"(x: Array) -> Test { element_count(&x.shape).equals(1) }
    /// The shape with one axis.
    "vector"(length: Int) -> Shape { Shape::from([length.clone()]) }
    /// A shape without one of its axes.
    "without-axis"(shape: Shape, axis: Axis) -> Shape { splice(shape, *axis, [])? }
    /// The shape of a gather by `index` along `axis` from an array of this shape.
    "gathered-shape"(shape: Shape, index: Array, axis: Axis) -> Shape {
        splice(shape, *axis, index.shape.iter().cloned())?
    }
    /// The shape of `x`, with `axis` replaced by one axis of length 1 for each axis of `index`.
    "ungathered-shape"(x: Array, index: Array, axis: Axis) -> Shape {
        splice(&x.shape, *axis, vec![Dim::ONE; index.rank()])?
    }
    /// The shape that `a` needs for `a @ matrix` to have this shape.
    "rows-shape"(shape: Shape, a: Array, matrix: Array) -> Shape {
        let ([_, columns], [.., _, last]) = (&*matrix.shape, &**shape) else { return None };
        let rows = |shape: &[Dim]| Some(element_count(shape.split_last()?.1));
        judge(&(last.equals(columns) & rows(shape)?.equals(rows(&a.shape)?))).then_some(())?;
        splice(shape, shape.len() - 1, a.shape.last().cloned())?
    }
}

fn splice(shape: &[Dim], axis: usize, lengths: impl IntoIterator<Item = Dim>) -> Option<Shape> {
    let after = shape.get(axis + 1..)?.iter().cloned();
    Some(shape[..axis].iter().cloned().chain(lengths).chain(after).collect())
}
