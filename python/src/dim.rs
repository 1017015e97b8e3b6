//! Integers that are known only at call time.

use pyo3::{
    IntoPyObjectExt,
    exceptions::{PyTypeError, PyZeroDivisionError},
    prelude::*,
};

use crate::error::Error;

/// An integer that is known only at call time. Arithmetic with a fixed result gives an int.
#[pyclass(module = "restride", frozen, eq, hash)]
#[derive(PartialEq, Hash)]
pub struct Dim(pub restride::Dim);

/// An int or a `Dim`, on its way from Python or to it.
pub struct Integer(pub restride::Dim);

impl FromPyObject<'_, '_> for Integer {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Integer> {
        if let Ok(dim) = object.cast::<Dim>() {
            return Ok(Integer(dim.get().0.clone()));
        }
        let number: i128 = object.extract()?;
        match i64::try_from(number) {
            Ok(number) => Ok(Integer(number.into())),
            Err(_) => Err(Error::new_err(format!("the integer {number} does not fit 64 bits"))),
        }
    }
}

impl<'py> IntoPyObject<'py> for Integer {
    type Target = PyAny;
    type Output = Bound<'py, PyAny>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        match self.0.known() {
            Some(number) => number.into_bound_py_any(py),
            None => Dim(self.0).into_bound_py_any(py),
        }
    }
}

fn divisor(b: &restride::Dim) -> PyResult<&restride::Dim> {
    if b.known() == Some(0) {
        return Err(PyZeroDivisionError::new_err("integer division by zero"));
    }
    Ok(b)
}

fn quotient(a: &restride::Dim, b: &restride::Dim) -> PyResult<Integer> {
    Ok(Integer(a.floor_div(divisor(b)?)))
}

fn remainder(a: &restride::Dim, b: &restride::Dim) -> PyResult<Integer> {
    Ok(Integer(a.modulo(divisor(b)?)))
}

#[pymethods]
impl Dim {
    #[new]
    fn new(name: &str) -> Dim {
        Dim(restride::Dim::named(name))
    }

    /// The greater of two integers.
    #[staticmethod]
    #[pyo3(signature = (a, b, /))]
    fn maximum(a: Integer, b: Integer) -> Integer {
        Integer(a.0.maximum(b.0))
    }

    /// The lesser of two integers.
    #[staticmethod]
    #[pyo3(signature = (a, b, /))]
    fn minimum(a: Integer, b: Integer) -> Integer {
        Integer(a.0.minimum(b.0))
    }

    fn __add__(&self, other: Integer) -> Integer {
        Integer(&self.0 + other.0)
    }

    fn __radd__(&self, other: Integer) -> Integer {
        Integer(other.0 + &self.0)
    }

    fn __sub__(&self, other: Integer) -> Integer {
        Integer(&self.0 - other.0)
    }

    fn __rsub__(&self, other: Integer) -> Integer {
        Integer(other.0 - &self.0)
    }

    fn __mul__(&self, other: Integer) -> Integer {
        Integer(&self.0 * other.0)
    }

    fn __rmul__(&self, other: Integer) -> Integer {
        Integer(other.0 * &self.0)
    }

    fn __floordiv__(&self, other: Integer) -> PyResult<Integer> {
        quotient(&self.0, &other.0)
    }

    fn __rfloordiv__(&self, other: Integer) -> PyResult<Integer> {
        quotient(&other.0, &self.0)
    }

    fn __mod__(&self, other: Integer) -> PyResult<Integer> {
        remainder(&self.0, &other.0)
    }

    fn __rmod__(&self, other: Integer) -> PyResult<Integer> {
        remainder(&other.0, &self.0)
    }

    fn __neg__(&self) -> Integer {
        Integer(-&self.0)
    }

    fn __bool__(&self) -> PyResult<bool> {
        Err(PyTypeError::new_err(format!("{} is known only at call time", self.0)))
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }

    fn __repr__(&self) -> String {
        format!("<Dim {}>", self.0)
    }
}
