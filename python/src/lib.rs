//! `restride._native`: the library's public API for Python. `_native.pyi` has its types.

mod along;
mod builder;
mod constant;
mod convert;
mod dim;
mod error;
mod explain;
mod kernels;
mod launches;
mod program;
mod subscript;
mod value;

use std::ffi::OsString;

use pyo3::prelude::*;

/// Runs the `restride` command, and returns its exit status. `args[0]` is its name.
#[pyfunction]
#[pyo3(name = "main")]
fn command(py: Python<'_>, args: Vec<OsString>) -> u8 {
    py.detach(|| restride::cli::main(args))
}

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add("Error", error::class(module.py())?)?;
    module.add_class::<builder::Builder>()?;
    module.add_class::<dim::Dim>()?;
    module.add_class::<explain::Explanation>()?;
    module.add_class::<kernels::LazyKernel>()?;
    module.add_class::<launches::Launcher>()?;
    module.add_class::<launches::Launches>()?;
    module.add_class::<program::Optimized>()?;
    module.add_class::<program::Program>()?;
    module.add_class::<value::Value>()?;
    module.add_function(wrap_pyfunction!(explain::explain, module)?)?;
    module.add_function(wrap_pyfunction!(kernels::build_for_cpu, module)?)?;
    module.add_function(wrap_pyfunction!(kernels::build_for_cuda, module)?)?;
    module.add_function(wrap_pyfunction!(kernels::keep_verdict, module)?)?;
    module.add_function(wrap_pyfunction!(kernels::run_here, module)?)?;
    module.add_function(wrap_pyfunction!(kernels::verdict, module)?)?;
    module.add_function(wrap_pyfunction!(program::hazards, module)?)?;
    module.add_function(wrap_pyfunction!(program::optimize, module)?)?;
    module.add_function(wrap_pyfunction!(command, module)?)
}
