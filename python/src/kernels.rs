//! Generated kernels, for `restride._launch`.

use std::ffi::c_void;
use std::path::PathBuf;
use std::sync::OnceLock;

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBytes, PyTuple, PyType};
use restride::{CudaKernel, Device, Kernel, Type};

use crate::convert::{DType, Shape, wrong_type};
use crate::error::{Error, OrRaise, detached};

/// The fields of `_launch.Kernel`.
type Fields = (String, String, Vec<(Shape, DType)>, u32, u32, bool, String);

fn read_kernels(device: Device, kernels: Vec<Fields>) -> PyResult<Vec<Kernel>> {
    let read = |(name, source, results, blocks, threads, ..): Fields| {
        let results = results.into_iter().map(|(shape, dtype)| Type::new(dtype.0, shape.0));
        Kernel::from_parts(device, name, source, Vec::new(), results.collect(), (blocks, threads))
    };
    kernels.into_iter().map(read).collect::<Result<_, _>>().or_raise()
}

/// What an earlier trial on this machine answered to the question.
#[pyfunction]
pub fn verdict(question: &str) -> PyResult<Option<String>> {
    restride::verdict(question).or_raise()
}

#[pyfunction]
pub fn keep_verdict(question: &str, answer: &str) -> PyResult<()> {
    restride::keep_verdict(question, answer).or_raise()
}

/// The cubin or the PTX of each kernel.
#[pyfunction]
pub fn build_for_cuda(
    py: Python<'_>,
    kernels: Vec<Fields>,
    capability: u32,
) -> PyResult<Vec<Bound<'_, PyBytes>>> {
    let kernels = read_kernels(Device::Cuda, kernels)?;
    let built = detached(py, || CudaKernel::build(&kernels, capability))?;
    Ok(built.iter().map(|kernel| PyBytes::new(py, kernel.image())).collect())
}

/// Each kernel as a lazy op of the imported MLX.
#[pyfunction]
pub fn build_for_cpu(py: Python<'_>, kernels: Vec<Fields>) -> PyResult<Vec<LazyKernel>> {
    static ARRAYS: PyOnceLock<Arrays> = PyOnceLock::new();
    let kernels = read_kernels(Device::Cpu, kernels)?;
    let mx = py.import("mlx.core")?;
    let arrays = ARRAYS.get_or_try_init(py, || Arrays::probe(&mx))?;
    let module: PathBuf = mx.getattr("__file__")?.extract()?;
    let built = detached(py, || restride::LazyKernel::build(&kernels, Some(&module)))?;
    if let Some(&kernel) = built.first() {
        ANY_KERNEL.get_or_init(|| LazyKernel { kernel, arrays });
    }
    Ok(built.into_iter().map(|kernel| LazyKernel { kernel, arrays }).collect())
}

/// The way to the primitive, once there is one.
static ANY_KERNEL: OnceLock<LazyKernel> = OnceLock::new();

/// Evaluates on this thread those of the arrays that need only short CPU kernels.
#[pyfunction]
pub fn run_here(arrays: Vec<Bound<'_, PyAny>>) -> PyResult<()> {
    let Some(any) = ANY_KERNEL.get() else { return Ok(()) };
    let inside = arrays.iter().map(|array| any.arrays.inside(array));
    let inside = inside.collect::<PyResult<Vec<_>>>()?;
    // SAFETY: these are C++ arrays. As for `mx.eval`, no other thread may be evaluating their graph.
    unsafe { any.kernel.run_here(&inside) }.or_raise()
}

/// A kernel for the CPU, as a lazy op of MLX.
#[pyclass(frozen, module = "restride._native")]
pub struct LazyKernel {
    kernel: restride::LazyKernel,
    arrays: &'static Arrays,
}

#[pymethods]
impl LazyKernel {
    #[pyo3(signature = (*operands))]
    fn __call__<'py>(&self, operands: &Bound<'py, PyTuple>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        let class = self.arrays.class.bind(operands.py());
        let results = (0..self.kernel.result_count()).map(|_| class.call1((false,)));
        let results = results.collect::<PyResult<Vec<_>>>()?;
        let inputs = operands.iter().map(|array| self.arrays.inside(&array));
        let inputs = inputs.collect::<PyResult<Vec<_>>>()?;
        let outputs = results.iter().map(|array| self.arrays.inside(array));
        let outputs = outputs.collect::<PyResult<Vec<_>>>()?;
        // SAFETY: these are C++ arrays, which the GIL guards. Emitted code passes the right types.
        unsafe { self.kernel.apply(&inputs, &outputs) }.or_raise()?;
        Ok(results)
    }
}

/// What nanobind puts at the start of each of its objects. It is no public interface.
#[repr(C)]
struct Header {
    object: pyo3::ffi::PyObject,
    /// From the start of the Python object to the C++ one.
    offset: i32,
}

/// A C++ array is one `shared_ptr`, to what its copies have in common.
type SharedPointer = [usize; 2];

/// Where the C++ array lies inside an `mx.array`.
struct Arrays {
    class: Py<PyType>,
    offset: i32,
}

impl Arrays {
    /// Tests the layout, without following a pointer or reading outside an object.
    fn probe(mx: &Bound<'_, PyModule>) -> PyResult<Arrays> {
        let unknown = || Error::new_err("this MLX lays out its Python arrays in an unknown way");
        let zeros = || mx.call_method1("zeros", (3,));
        let (first, other) = (zeros()?, zeros()?);
        let (class, copy) = (first.get_type(), first.call_method0("__copy__")?);
        let size: usize = class.getattr("__basicsize__")?.extract()?;
        let last = size.checked_sub(size_of::<SharedPointer>()).ok_or_else(unknown)?;
        let inside = size_of::<Header>()..=last;
        if inside.is_empty() {
            return Err(unknown());
        }
        // SAFETY: the object is larger than the header.
        let offset = unsafe { (*first.as_ptr().cast::<Header>()).offset };
        if !usize::try_from(offset).is_ok_and(|offset| inside.contains(&offset)) {
            return Err(unknown());
        }
        let arrays = Arrays { class: class.unbind(), offset };
        let pointer = |array| {
            let address = arrays.inside(array).map_err(|_| unknown())?;
            // SAFETY: these bytes lie inside the object.
            PyResult::Ok(unsafe { address.cast::<SharedPointer>().read_unaligned() })
        };
        let (first, copy, other) = (pointer(&first)?, pointer(&copy)?, pointer(&other)?);
        if first != copy || first[0] == other[0] || first[1] == other[1] {
            return Err(unknown());
        }
        Ok(arrays)
    }

    fn inside(&self, array: &Bound<'_, PyAny>) -> PyResult<*mut c_void> {
        // Not `isinstance`, which believes what an object's `__class__` says.
        if !array.get_type().is_subclass(self.class.bind(array.py()))? {
            return Err(wrong_type(array, "an MLX array"));
        }
        let object = array.as_ptr();
        // SAFETY: an object of this class has the header, and is longer than the offset.
        unsafe {
            if (*object.cast::<Header>()).offset != self.offset {
                return Err(Error::new_err("an MLX array is laid out in an unknown way"));
            }
            Ok(object.byte_offset(self.offset as isize).cast())
        }
    }
}
