//! Reports on what the optimizer did.

use pyo3::prelude::*;

use crate::error::detached;
use crate::program::{Optimized, Program, options, target};

/// What the optimizer did to a program, by which rules, and what that saves.
#[pyclass(module = "restride", frozen)]
pub struct Explanation(restride::Explanation);

#[pymethods]
impl Explanation {
    /// The result that the report is about.
    #[getter]
    fn optimized(&self) -> Optimized {
        Optimized(self.0.optimized().clone())
    }

    /// The same report, with this program as the one that was written.
    fn _written_as(&self, program: &Bound<'_, Program>) -> PyResult<Explanation> {
        let (py, program) = (program.py(), &program.get().0);
        detached(py, || self.0.clone().written_as(program)).map(Explanation)
    }

    /// The report as JSON.
    fn json(&self, py: Python<'_>) -> String {
        py.detach(|| self.0.json())
    }

    /// The report as one HTML page that loads nothing else.
    fn html(&self, py: Python<'_>) -> String {
        py.detach(|| self.0.html())
    }

    fn __repr__(&self, py: Python<'_>) -> String {
        py.detach(|| self.0.to_string())
    }

    /// The page in a frame, which keeps its style and its script apart from the notebook's.
    fn _repr_html_(&self, py: Python<'_>) -> String {
        let page = self.html(py).replace('&', "&amp;").replace('"', "&quot;").replace('<', "&lt;");
        let style = "width: 100%; height: 800px; border: 0";
        format!(
            r#"<iframe title="restride" sandbox="allow-scripts" style="{style}" srcdoc="{page}"></iframe>"#
        )
    }
}

/// As `optimize`, but gives a report with the title `name`.
#[pyfunction]
#[pyo3(signature = (
    program, name, *, mlx=None, device=None, avoid=None, exact=false, check_bounds=false,
    rules=None, budget=None, kernels=false, assume_finite=false
))]
#[expect(clippy::too_many_arguments, reason = "they are Python's keywords")]
pub fn explain(
    program: &Bound<'_, Program>,
    name: &str,
    mlx: Option<&str>,
    device: Option<&str>,
    avoid: Option<Vec<String>>,
    exact: bool,
    check_bounds: bool,
    rules: Option<&str>,
    budget: Option<usize>,
    kernels: bool,
    assume_finite: bool,
) -> PyResult<Explanation> {
    let (py, program) = (program.py(), &program.get().0);
    let work = || {
        restride::explain(
            program,
            &options(target(mlx, device, avoid)?, exact, check_bounds, rules, budget)?
                .kernels(kernels)
                .assume_finite(assume_finite),
        )
    };
    detached(py, work).map(|explanation| Explanation(explanation.source(name, "")))
}
