//! The library's errors as Python exceptions.

use std::panic::{AssertUnwindSafe, catch_unwind};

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

/// Runs the library while other threads do. A panic becomes `restride.Error` too, because PyO3's
/// own exception for it escapes `except Exception`, and with that every host's fallback.
pub fn detached<T: Send>(
    py: Python<'_>,
    work: impl FnOnce() -> restride::Result<T> + Send,
) -> PyResult<T> {
    match py.detach(|| catch_unwind(AssertUnwindSafe(work))) {
        Ok(result) => result.or_raise(),
        Err(cause) => {
            let text = cause.downcast_ref::<String>().map(String::as_str);
            let text = text.or(cause.downcast_ref::<&str>().copied()).unwrap_or("a panic");
            Err(Error::new_err(format!("a bug in restride: {text}")))
        }
    }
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
