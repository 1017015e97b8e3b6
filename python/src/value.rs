//! Values that know their builder, and the operators on them.

use pyo3::{exceptions::PyTypeError, prelude::*, types::PyTuple};
use restride::{Binary, Type, Unary};

use crate::builder::{Builder, apply, build};
use crate::convert::{Number, wrong_type};
use crate::dim::{Dim, Integer};
use crate::error::Error;
use crate::subscript::subscript;

/// An array in the program that a `Builder` is making.
#[pyclass(module = "restride", frozen, mapping)]
pub struct Value {
    builder: Py<Builder>,
    value: restride::Value,
}

/// A `Value`, a `Dim` or a number.
pub enum Operand {
    Value(Py<Value>),
    Weak(restride::Operand),
}

impl FromPyObject<'_, '_> for Operand {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Operand> {
        if let Ok(value) = object.cast::<Value>() {
            return Ok(Operand::Value(value.to_owned().unbind()));
        }
        if let Ok(dim) = object.cast::<Dim>() {
            return Ok(Operand::Weak((&dim.get().0).into()));
        }
        match object.extract() {
            Ok(Number(number)) => Ok(Operand::Weak(number.into())),
            Err(error) if !error.is_instance_of::<PyTypeError>(object.py()) => Err(error),
            Err(_) => Err(wrong_type(&object, "a Value, a Dim or a number")),
        }
    }
}

impl Operand {
    /// The operand, if it may be used in this builder.
    pub fn of(self, builder: &Bound<'_, Builder>) -> PyResult<restride::Operand> {
        match self {
            Operand::Value(value) => value.get().of(builder).map(Into::into),
            Operand::Weak(weak) => Ok(weak),
        }
    }
}

impl Value {
    pub fn new(builder: &Bound<'_, Builder>, value: restride::Value) -> Value {
        Value { builder: builder.clone().unbind(), value }
    }

    /// The value, if it belongs to this builder.
    pub fn of(&self, builder: &Bound<'_, Builder>) -> PyResult<restride::Value> {
        match self.builder.is(builder) {
            true => Ok(self.value),
            false => Err(Error::new_err("an operand belongs to another Builder")),
        }
    }

    fn ty(&self, py: Python<'_>) -> PyResult<Type> {
        apply(self.builder.bind(py), |b| Ok(b.ty(self.value).clone()))
    }

    fn left(&self, py: Python<'_>, op: Binary, other: Operand) -> PyResult<Value> {
        let b = self.builder.bind(py);
        let other = other.of(b)?;
        build(b, |b| b.binary(op, self.value, other))
    }

    fn right(&self, py: Python<'_>, op: Binary, other: Operand) -> PyResult<Value> {
        let b = self.builder.bind(py);
        let other = other.of(b)?;
        build(b, |b| b.binary(op, other, self.value))
    }
}

fn refuse_modulus(modulus: Option<Bound<'_, PyAny>>) -> PyResult<()> {
    modulus.map_or(Ok(()), |_| Err(PyTypeError::new_err("pow() of a Value takes no modulus")))
}

#[pymethods]
impl Value {
    /// Makes NumPy's scalars leave their operators to this class.
    #[classattr]
    fn __array_ufunc__() -> Option<bool> {
        None
    }

    /// NumPy's name for the type of the elements.
    #[getter]
    fn dtype(&self, py: Python<'_>) -> PyResult<&'static str> {
        Ok(self.ty(py)?.dtype().name())
    }

    /// The length of each axis.
    #[getter]
    fn shape<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, self.ty(py)?.shape().iter().cloned().map(Integer))
    }

    /// The number of axes.
    #[getter]
    fn ndim(&self, py: Python<'_>) -> PyResult<usize> {
        Ok(self.ty(py)?.shape().len())
    }

    fn __getitem__(&self, items: &Bound<'_, PyAny>) -> PyResult<Value> {
        let b = self.builder.bind(items.py());
        let items = subscript(b, items)?;
        build(b, |b| b.get(self.value, &items))
    }

    fn __neg__(&self, py: Python<'_>) -> PyResult<Value> {
        build(self.builder.bind(py), |b| b.unary(Unary::Negative, self.value))
    }

    fn __abs__(&self, py: Python<'_>) -> PyResult<Value> {
        build(self.builder.bind(py), |b| b.unary(Unary::Abs, self.value))
    }

    fn __invert__(&self, py: Python<'_>) -> PyResult<Value> {
        build(self.builder.bind(py), |b| b.unary(Unary::Invert, self.value))
    }

    fn __add__(&self, py: Python<'_>, other: Operand) -> PyResult<Value> {
        self.left(py, Binary::Add, other)
    }

    fn __radd__(&self, py: Python<'_>, other: Operand) -> PyResult<Value> {
        self.right(py, Binary::Add, other)
    }

    fn __sub__(&self, py: Python<'_>, other: Operand) -> PyResult<Value> {
        self.left(py, Binary::Subtract, other)
    }

    fn __rsub__(&self, py: Python<'_>, other: Operand) -> PyResult<Value> {
        self.right(py, Binary::Subtract, other)
    }

    fn __mul__(&self, py: Python<'_>, other: Operand) -> PyResult<Value> {
        self.left(py, Binary::Multiply, other)
    }

    fn __rmul__(&self, py: Python<'_>, other: Operand) -> PyResult<Value> {
        self.right(py, Binary::Multiply, other)
    }

    fn __truediv__(&self, py: Python<'_>, other: Operand) -> PyResult<Value> {
        self.left(py, Binary::Divide, other)
    }

    fn __rtruediv__(&self, py: Python<'_>, other: Operand) -> PyResult<Value> {
        self.right(py, Binary::Divide, other)
    }

    fn __floordiv__(&self, py: Python<'_>, other: Operand) -> PyResult<Value> {
        self.left(py, Binary::FloorDivide, other)
    }

    fn __rfloordiv__(&self, py: Python<'_>, other: Operand) -> PyResult<Value> {
        self.right(py, Binary::FloorDivide, other)
    }

    fn __mod__(&self, py: Python<'_>, other: Operand) -> PyResult<Value> {
        self.left(py, Binary::Remainder, other)
    }

    fn __rmod__(&self, py: Python<'_>, other: Operand) -> PyResult<Value> {
        self.right(py, Binary::Remainder, other)
    }

    fn __and__(&self, py: Python<'_>, other: Operand) -> PyResult<Value> {
        self.left(py, Binary::BitwiseAnd, other)
    }

    fn __rand__(&self, py: Python<'_>, other: Operand) -> PyResult<Value> {
        self.right(py, Binary::BitwiseAnd, other)
    }

    fn __or__(&self, py: Python<'_>, other: Operand) -> PyResult<Value> {
        self.left(py, Binary::BitwiseOr, other)
    }

    fn __ror__(&self, py: Python<'_>, other: Operand) -> PyResult<Value> {
        self.right(py, Binary::BitwiseOr, other)
    }

    fn __xor__(&self, py: Python<'_>, other: Operand) -> PyResult<Value> {
        self.left(py, Binary::BitwiseXor, other)
    }

    fn __rxor__(&self, py: Python<'_>, other: Operand) -> PyResult<Value> {
        self.right(py, Binary::BitwiseXor, other)
    }

    fn __lshift__(&self, py: Python<'_>, other: Operand) -> PyResult<Value> {
        self.left(py, Binary::LeftShift, other)
    }

    fn __rlshift__(&self, py: Python<'_>, other: Operand) -> PyResult<Value> {
        self.right(py, Binary::LeftShift, other)
    }

    fn __rshift__(&self, py: Python<'_>, other: Operand) -> PyResult<Value> {
        self.left(py, Binary::RightShift, other)
    }

    fn __rrshift__(&self, py: Python<'_>, other: Operand) -> PyResult<Value> {
        self.right(py, Binary::RightShift, other)
    }

    fn __lt__(&self, py: Python<'_>, other: Operand) -> PyResult<Value> {
        self.left(py, Binary::Less, other)
    }

    fn __le__(&self, py: Python<'_>, other: Operand) -> PyResult<Value> {
        self.left(py, Binary::LessEqual, other)
    }

    fn __gt__(&self, py: Python<'_>, other: Operand) -> PyResult<Value> {
        self.left(py, Binary::Greater, other)
    }

    fn __ge__(&self, py: Python<'_>, other: Operand) -> PyResult<Value> {
        self.left(py, Binary::GreaterEqual, other)
    }

    fn __pow__(
        &self,
        py: Python<'_>,
        other: Operand,
        modulus: Option<Bound<'_, PyAny>>,
    ) -> PyResult<Value> {
        refuse_modulus(modulus)?;
        self.left(py, Binary::Power, other)
    }

    fn __rpow__(
        &self,
        py: Python<'_>,
        other: Operand,
        modulus: Option<Bound<'_, PyAny>>,
    ) -> PyResult<Value> {
        refuse_modulus(modulus)?;
        self.right(py, Binary::Power, other)
    }

    fn __matmul__(&self, py: Python<'_>, other: &Value) -> PyResult<Value> {
        let b = self.builder.bind(py);
        let other = other.of(b)?;
        build(b, |b| b.matmul(self.value, other))
    }

    fn __eq__(&self, py: Python<'_>, other: Operand) -> PyResult<Value> {
        self.left(py, Binary::Equal, other)
    }

    fn __ne__(&self, py: Python<'_>, other: Operand) -> PyResult<Value> {
        self.left(py, Binary::NotEqual, other)
    }

    fn __hash__(this: &Bound<'_, Value>) -> usize {
        this.as_ptr() as usize
    }

    fn __bool__(&self) -> PyResult<bool> {
        Err(PyTypeError::new_err("the elements of a Value are known only at call time"))
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        Ok(format!("<Value {}>", self.ty(py)?))
    }
}
