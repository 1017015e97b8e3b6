//! Python's dtypes, numbers, shapes and axes as the library's.

use pyo3::{
    exceptions::PyTypeError,
    prelude::*,
    types::{PyBool, PyComplex, PyFloat, PyInt, PyList, PyString, PyTuple, PyType},
};
use restride::{Literal, Scalar};

use crate::dim::{Dim, Integer};
use crate::error::{Error, OrRaise};

/// How deep lists may nest. It ends the descent into a list that contains itself.
pub const MAX_DEPTH: usize = 64;

pub fn wrong_type(object: &Bound<'_, PyAny>, wanted: &str) -> PyErr {
    match object.get_type().name() {
        Ok(name) => PyTypeError::new_err(format!("expected {wanted}, not {name}")),
        Err(error) => error,
    }
}

pub fn is_list(object: &Bound<'_, PyAny>) -> bool {
    object.is_instance_of::<PyList>() || object.is_instance_of::<PyTuple>()
}

/// NumPy's name for a dtype, or a dtype of MLX, NumPy or PyTorch.
pub struct DType(pub restride::DType);

impl FromPyObject<'_, '_> for DType {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<DType> {
        let text = match object.cast::<PyType>() {
            Ok(class) => class.name()?,
            Err(_) => object.str()?,
        };
        let text = text.to_cow()?;
        let name = text.trim_start_matches("mlx.core.").trim_start_matches("torch.");
        name.parse().or_raise().map(DType)
    }
}

/// A Python number, or a scalar of NumPy's.
pub struct Number(pub Scalar);

impl FromPyObject<'_, '_> for Number {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Number> {
        if let Some(number) = builtin_number(&object)? {
            return Ok(Number(number));
        }
        if object.getattr_opt("ndim")?.is_some_and(|rank| rank.eq(0).unwrap_or(false))
            && let Some(number) = builtin_number(&object.call_method0("item")?)?
        {
            return Ok(Number(number));
        }
        Err(wrong_type(&object, "a number"))
    }
}

fn builtin_number(object: &Bound<'_, PyAny>) -> PyResult<Option<Scalar>> {
    Ok(if let Ok(number) = object.cast::<PyFloat>() {
        Some(Scalar::Float(number.value()))
    } else if let Ok(truth) = object.cast::<PyBool>() {
        Some(Scalar::Bool(truth.is_true()))
    } else if object.is_instance_of::<PyInt>() {
        let number = object.extract::<i64>().map(Scalar::from);
        let number = number.or_else(|_| object.extract::<u64>().map(Scalar::from));
        Some(number.map_err(|_| Error::new_err("an integer does not fit 64 bits"))?)
    } else if let Ok(number) = object.cast::<PyComplex>() {
        Some(Scalar::Complex(number.real() as f32, number.imag() as f32))
    } else {
        None
    })
}

/// A sequence of ints, `Dim`s and names of dimensions.
pub struct Shape(pub Vec<restride::Dim>);

impl FromPyObject<'_, '_> for Shape {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Shape> {
        let lengths: Vec<Bound<'_, PyAny>> = object.extract()?;
        let length = |length: &Bound<'_, PyAny>| match length.cast::<PyString>() {
            Ok(name) => Ok(restride::Dim::named(&name.to_cow()?)),
            Err(_) => Ok(length.extract::<Integer>()?.0),
        };
        lengths.iter().map(length).collect::<PyResult<_>>().map(Shape)
    }
}

/// One item, or a sequence of them.
pub struct Several<T>(pub Vec<T>);

impl<'py, T: FromPyObjectOwned<'py>> FromPyObject<'_, 'py> for Several<T> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Several<T>> {
        match object.len() {
            Ok(_) => object.extract().map(Several),
            Err(_) => Ok(Several(vec![object.extract::<T>().map_err(Into::into)?])),
        }
    }
}

/// Some axes, or `None` for all.
pub type Axes = Option<Several<i64>>;

pub fn axes(axes: &Axes) -> Option<&[i64]> {
    axes.as_ref().map(|axes| axes.0.as_slice())
}

/// An argument of an opaque call.
pub fn literal(object: &Bound<'_, PyAny>, depth: usize) -> PyResult<Literal> {
    if object.is_none() {
        Ok(Literal::None)
    } else if let Ok(text) = object.cast::<PyString>() {
        Ok(Literal::Text(text.to_cow()?.into_owned()))
    } else if let Ok(dim) = object.cast::<Dim>() {
        Ok(Literal::Dim(dim.get().0.clone()))
    } else if is_list(object) {
        if depth == MAX_DEPTH {
            return Err(Error::new_err(format!("lists nest more than {MAX_DEPTH} deep")));
        }
        let items = object.try_iter()?.map(|item| literal(&item?, depth + 1));
        items.collect::<PyResult<_>>().map(Literal::Tuple)
    } else if let Ok(DType(dtype)) = object.extract() {
        Ok(Literal::DType(dtype))
    } else {
        object.extract().map(|Number(number)| Literal::Number(number))
    }
}
