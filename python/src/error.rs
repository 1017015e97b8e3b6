//! The library's errors as Python exceptions.

use pyo3::{exceptions::PyValueError, prelude::*, types::PyType};

pyo3::create_exception!(
    restride,
    Error,
    PyValueError,
    "What is wrong with a program, a rule or a request. `line` and `column` say where, in text."
);

/// The exception class, with the position of an error that has none.
pub fn class(py: Python<'_>) -> PyResult<Bound<'_, PyType>> {
    let class = py.get_type::<Error>();
    class.setattr("line", py.None())?;
    class.setattr("column", py.None())?;
    Ok(class)
}

pub trait OrRaise<T> {
    /// Turns the library's error into `restride.Error`.
    fn or_raise(self) -> PyResult<T>;
}

impl<T> OrRaise<T> for restride::Result<T> {
    fn or_raise(self) -> PyResult<T> {
        self.or_else(|error| {
            let exception = Error::new_err(error.to_string());
            if let Some(span) = error.span() {
                Python::attach(|py| {
                    exception.value(py).setattr("line", span.line)?;
                    exception.value(py).setattr("column", span.column)
                })?;
            }
            Err(exception)
        })
    }
}
