//! Programs that run without MLX, for `restride._direct`.

use std::ffi::c_void;
use std::time::{Duration, Instant};

use pyo3::prelude::*;
use pyo3::types::PyBytes;
use restride::{Array, CpuKernel, CudaFunction, CudaKernel, Kernel, Launch, Ring, Source, View};

use crate::error::{OrRaise, detached};
use crate::program::Program;

/// How often a loop takes the interpreter's lock, to hear of a Ctrl-C.
const SIGNAL_PERIOD: Duration = Duration::from_millis(100);

/// The array, the offset, the shape and the strides.
type ViewFields = (usize, i64, Vec<i64>, Vec<i64>);

/// The dtype, the shape, the position of an input and the bytes of a constant.
type ArrayFields<'py> = (String, Vec<i64>, Option<usize>, Option<Bound<'py, PyBytes>>);

/// The name, the source, the results, the blocks, the threads, and whether it needs zeros.
type KernelFields = (String, String, Vec<(Vec<i64>, String)>, u32, u32, bool);

/// The address, the rows and the first row.
type RingFields = (usize, usize, usize);

fn view_fields(views: &[View]) -> Vec<ViewFields> {
    views.iter().map(|view| (view.array, view.offset, view.shape(), view.strides())).collect()
}

#[pyclass(frozen, module = "restride._native")]
pub struct Launches(pub restride::Launches);

#[pymethods]
impl Launches {
    #[getter]
    fn arrays<'py>(&self, py: Python<'py>) -> Vec<ArrayFields<'py>> {
        let fields = |Array { dtype, shape, source }: &Array| match source {
            Source::Input(position) => (dtype.to_string(), shape.clone(), Some(*position), None),
            Source::Constant(x) => {
                (dtype.to_string(), shape.clone(), None, Some(PyBytes::new(py, x)))
            }
            Source::Step => (dtype.to_string(), shape.clone(), None, None),
        };
        self.0.arrays.iter().map(fields).collect()
    }

    #[getter]
    fn steps(&self) -> Vec<(Option<usize>, Vec<ViewFields>, Vec<ViewFields>)> {
        let fields = |x: &Launch| (x.kernel, view_fields(&x.operands), view_fields(&x.results));
        self.0.steps.iter().map(fields).collect()
    }

    #[getter]
    fn outputs(&self) -> Vec<ViewFields> {
        view_fields(&self.0.outputs)
    }

    #[getter]
    fn assertions(&self) -> Vec<(usize, String)> {
        self.0.assertions.clone()
    }

    #[getter]
    fn kernels(&self) -> Vec<KernelFields> {
        let fields = |kernel: &Kernel| {
            let results = kernel.results().iter().map(|ty| {
                (ty.shape().iter().filter_map(|x| x.known()).collect(), ty.dtype().to_string())
            });
            let (name, source) = (kernel.name().to_owned(), kernel.source().to_owned());
            let (blocks, threads) = kernel.launch_sizes();
            (name, source, results.collect(), blocks, threads, kernel.needs_zeros())
        };
        self.0.kernels.iter().map(fields).collect()
    }

    /// What each kernel computes.
    fn programs(&self) -> PyResult<Vec<Program>> {
        Ok(self.0.programs().or_raise()?.into_iter().map(Program).collect())
    }

    fn build_for_cpu(&self, py: Python<'_>) -> PyResult<Vec<Launcher>> {
        let built = detached(py, || CpuKernel::build(&self.0.kernels))?;
        Ok(built.into_iter().map(|kernel| Launcher(Built::Cpu(kernel))).collect())
    }

    fn build_for_cuda(&self, py: Python<'_>, gpu: i32, capability: u32) -> PyResult<Vec<Launcher>> {
        let kernels = &self.0.kernels;
        let load =
            |(kernel, built)| Ok(Launcher(Built::Cuda(CudaFunction::load(kernel, &built, gpu)?)));
        detached(py, || {
            kernels.iter().zip(CudaKernel::build(kernels, capability)?).map(load).collect()
        })
    }

    /// Runs the program as the body of a loop, and gives the number of turns.
    fn repeat(
        &self,
        py: Python<'_>,
        kernels: Vec<PyRef<'_, Launcher>>,
        turns: usize,
        inputs: Vec<RingFields>,
        outputs: Vec<RingFields>,
    ) -> PyResult<usize> {
        let on_cpu =
            |x: &PyRef<'_, Launcher>| if let Built::Cpu(own) = x.0 { Some(own) } else { None };
        let kernels: Vec<CpuKernel> = kernels.iter().filter_map(on_cpu).collect();
        let [inputs, outputs] = [inputs, outputs].map(|rings| {
            Vec::from_iter(rings.into_iter().map(|(address, rows, row)| Ring {
                address,
                rows,
                row,
            }))
        });
        let (mut signal, mut asked) = (Ok(()), Instant::now());
        let mut is_interrupted = || {
            if asked.elapsed() > SIGNAL_PERIOD {
                (signal, asked) = (Python::attach(|py| py.check_signals()), Instant::now());
            }
            signal.is_err()
        };
        // SAFETY: the package passes the addresses of arrays that it holds, with the right types.
        let done = detached(py, || unsafe {
            self.0.repeat(&kernels, turns, &inputs, &outputs, &mut is_interrupted)
        });
        signal.and(done)
    }
}

enum Built {
    Cpu(CpuKernel),
    Cuda(&'static CudaFunction),
}

/// A kernel, as a function of its buffers' addresses.
#[pyclass(frozen, module = "restride._native")]
pub struct Launcher(Built);

#[pymethods]
impl Launcher {
    /// A CPU's kernel is done when this returns, and ignores the stream.
    fn __call__(&self, py: Python<'_>, buffers: Vec<usize>, stream: usize) -> PyResult<()> {
        // SAFETY: the package passes the addresses of arrays that it holds, with the right types.
        py.detach(|| unsafe {
            match self.0 {
                Built::Cpu(kernel) => {
                    kernel.call(&Vec::from_iter(buffers.into_iter().map(|x| x as *mut c_void)));
                    Ok(())
                }
                Built::Cuda(function) => function.launch(&buffers, stream),
            }
        })
        .or_raise()
    }
}
