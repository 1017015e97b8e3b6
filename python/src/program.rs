//! Programs, and the optimizer.

use pyo3::prelude::*;
use restride::{Dim, Forecast, Kernel, Options, Rules, Target, Type};

use crate::error::{OrRaise, detached};
use crate::launches::Launches;

/// A typed graph with NumPy's meaning. `str` gives it in the program format.
#[pyclass(module = "restride", frozen)]
pub struct Program(pub restride::Program);

#[pymethods]
impl Program {
    /// Reads a program in the `.sexp` format.
    #[staticmethod]
    fn parse(py: Python<'_>, source: &str) -> PyResult<Program> {
        detached(py, || restride::Program::parse(source)).map(Program)
    }

    /// The program for one call: each input's shape, or for an `int` input its one value.
    fn _at_sizes(&self, py: Python<'_>, sizes: Vec<Vec<i64>>) -> PyResult<Program> {
        detached(py, || self.0.at_sizes(&sizes)).map(Program)
    }

    /// The dtype and the shape of each input, if all are arrays of known sizes.
    fn _input_types(&self) -> Option<Vec<(String, Vec<i64>)>> {
        let known = |ty: &Type| {
            let shape = ty.shape().iter().map(Dim::known).collect::<Option<_>>()?;
            Some((ty.dtype().to_string(), shape))
        };
        self.0.inputs().map(|(_, ty)| known(ty?)).collect()
    }

    fn __str__(&self, py: Python<'_>) -> String {
        py.detach(|| self.0.to_string())
    }
}

/// A program that is ready to be written out, or to be run through `restride.load`.
#[pyclass(module = "restride", frozen)]
pub struct Optimized(pub restride::Optimized);

#[pymethods]
impl Optimized {
    /// The extracted program.
    #[getter]
    fn program(&self) -> Program {
        Program(self.0.program().clone())
    }

    /// Whether the search stopped at its budget. The result is right all the same.
    #[getter]
    fn budget_spent(&self) -> bool {
        self.0.budget_spent()
    }

    /// Whether the target includes CUDA and the program has a float32 product or convolution.
    #[getter]
    fn may_use_tf32(&self) -> bool {
        self.0.may_use_tf32()
    }

    /// The source of a Python module that imports only `mlx.core`, and `restride` if it has
    /// generated kernels.
    fn python(&self, py: Python<'_>) -> PyResult<String> {
        detached(py, || self.0.python())
    }

    /// The seconds, the peak of bytes and the fused kernels of MLX's that the cost model expects.
    fn _forecast(&self) -> (f64, f64, usize) {
        let Forecast { seconds, peak_bytes, fused_kernels } = self.0.forecast();
        (seconds, peak_bytes, fused_kernels)
    }

    /// The name of each generated kernel, with what it computes.
    fn _kernel_programs(&self, py: Python<'_>) -> PyResult<Vec<(&str, Program)>> {
        let programs = detached(py, || self.0.kernel_programs())?.into_iter().map(Program);
        Ok(self.0.kernels().iter().map(Kernel::name).zip(programs).collect())
    }

    /// The program for a host that launches the kernels itself, unless it needs an op of MLX's.
    fn _launches(&self, py: Python<'_>) -> PyResult<Option<Launches>> {
        Ok(detached(py, || self.0.launches())?.map(Launches))
    }

    /// Rust source for mlx-rs.
    fn rust(&self, py: Python<'_>) -> PyResult<String> {
        detached(py, || self.0.rust())
    }
}

/// Finds the cheapest program that gives the same answers on the target.
///
/// By default the target is every supported MLX release and device. `rules` is the text of a rule
/// file, and `budget` the number of terms that rules may add for each op. `kernels` asks for
/// generated kernels, and needs a device.
#[pyfunction]
#[pyo3(signature = (
    program, *, mlx=None, device=None, avoid=None, exact=false, check_bounds=false,
    rules=None, budget=None, kernels=false, assume_finite=false, _is_final=false
))]
#[expect(clippy::too_many_arguments, reason = "they are Python's keywords")]
pub fn optimize(
    program: &Bound<'_, Program>,
    mlx: Option<&str>,
    device: Option<&str>,
    avoid: Option<Vec<String>>,
    exact: bool,
    check_bounds: bool,
    rules: Option<&str>,
    budget: Option<usize>,
    kernels: bool,
    assume_finite: bool,
    _is_final: bool,
) -> PyResult<Optimized> {
    let (py, program) = (program.py(), &program.get().0);
    let work = || {
        let target = target(mlx, device, avoid)?.never_transformed(_is_final);
        let options = options(target, exact, check_bounds, rules, budget)?;
        restride::optimize(program, &options.kernels(kernels).assume_finite(assume_finite))
    };
    detached(py, work).map(Optimized)
}

/// The names of the hazards that `optimize` works around for this target.
#[pyfunction]
#[pyo3(signature = (*, mlx=None, device=None, avoid=None))]
pub fn hazards(
    mlx: Option<&str>,
    device: Option<&str>,
    avoid: Option<Vec<String>>,
) -> PyResult<Vec<&'static str>> {
    Ok(target(mlx, device, avoid).or_raise()?.hazards())
}

pub fn target(
    mlx: Option<&str>,
    device: Option<&str>,
    avoid: Option<Vec<String>>,
) -> restride::Result<Target> {
    let mut target = Target::default();
    if let Some(version) = mlx {
        target = target.mlx(version.parse()?);
    }
    if let Some(device) = device {
        target = target.device(device.parse()?);
    }
    avoid.iter().flatten().try_fold(target, |target, name| target.avoid(name))
}

/// The options that the keywords of `optimize` stand for.
pub fn options(
    target: Target,
    exact: bool,
    check_bounds: bool,
    rules: Option<&str>,
    budget: Option<usize>,
) -> restride::Result<Options> {
    let mut options = Options::default().target(target).exact(exact).check_bounds(check_bounds);
    if let Some(source) = rules {
        let mut rules = Rules::default();
        rules.load(source)?;
        options = options.rules(rules);
    }
    if let Some(budget) = budget {
        options = options.budget(budget);
    }
    Ok(options)
}
