//! CPU kernels as lazy ops of the MLX that this process has loaded.

use std::ffi::{CString, c_char, c_void};
use std::path::Path;
use std::{panic, slice, thread};

use super::cpu::{CpuKernel, Entry, c_compiler};
use super::key::{Key, Once};
use super::primitive::{Mlx, Primitive};
use super::strided::{self, Axis};
use crate::error::{Error, Result, ensure};
use crate::ir::{DType, Type};
use crate::kernel::Kernel;

/// A CPU kernel that can be a node of MLX's graph.
#[derive(Clone, Copy)]
pub struct LazyKernel {
    primitive: &'static Primitive,
    description: &'static Description,
}

impl LazyKernel {
    /// Builds the kernels, and beside them the C++ primitive that runs them.
    ///
    /// `module` is a loaded library that links MLX, if the program itself does not.
    pub fn build(kernels: &[Kernel], module: Option<&Path>) -> Result<Vec<LazyKernel>> {
        let (compiler, mlx) = (c_compiler()?, Mlx::find(module)?);
        let (primitive, built) = thread::scope(|scope| {
            let build = || CpuKernel::build_with(&compiler, kernels);
            let builder = thread::Builder::new().spawn_scoped(scope, build);
            // Its test stays on this thread, because MLX gives each thread a stream of its own.
            let primitive = mlx.primitive(self_test);
            match builder {
                Ok(builder) => {
                    (primitive, builder.join().unwrap_or_else(|p| panic::resume_unwind(p)))
                }
                Err(_) => (primitive, build()),
            }
        });
        let primitive = primitive?;
        let lazy = |(built, kernel): (CpuKernel, &Kernel)| {
            Ok(LazyKernel { primitive, description: describe(built, &kernel.results)? })
        };
        built?.into_iter().zip(kernels).map(lazy).collect()
    }

    pub fn result_count(&self) -> usize {
        self.description.result_count
    }

    /// Makes each of `results` a lazy result of the kernel, on this thread's default CPU stream.
    ///
    /// # Safety
    ///
    /// Each pointer must be to an `mlx::core::array` that no other thread is changing. The
    /// operands must be those that the kernel was written for, though of any strides.
    pub unsafe fn apply(&self, operands: &[*mut c_void], results: &[*mut c_void]) -> Result<()> {
        ensure!(results.len() == self.result_count(), "a kernel has another number of results");
        // SAFETY: passed on from the caller.
        unsafe { self.primitive.apply(self.description, operands, results) }
    }

    /// Evaluates on this thread those of the arrays that need only short kernels, whether this one
    /// or others. MLX would take longer to wake its own thread, and to be woken by it.
    ///
    /// # Safety
    ///
    /// Each pointer must be to an `mlx::core::array` whose graph no other thread is using.
    pub unsafe fn run_here(&self, arrays: &[*mut c_void]) -> Result<()> {
        // SAFETY: passed on from the caller.
        unsafe { self.primitive.run_here(arrays) }
    }
}

/// All that the primitive knows of a kernel. primitive.cpp has the same struct.
#[repr(C)]
pub(super) struct Description {
    run: unsafe extern "C" fn(Entry, u32, bool, *const *mut c_void, usize),
    copy: unsafe extern "C" fn(*const u8, *mut u8, usize, usize, *const i32, *const i64),
    entry: Entry,
    blocks: u32,
    result_count: usize,
    results: *const ResultType,
    reuses: Option<&'static i32>,
    is_short: bool,
}

// SAFETY: what it points at is never changed or freed.
unsafe impl Send for Description {}
// SAFETY: as above.
unsafe impl Sync for Description {}

#[repr(C)]
struct ResultType {
    dtype: *const c_char,
    rank: usize,
    shape: *const i32,
}

/// Equal kernels get the same description, which is how `mx.compile` can merge them.
fn describe(kernel: CpuKernel, results: &[Type]) -> Result<&'static Description> {
    static DESCRIPTIONS: Once<Description> = Once::new();
    DESCRIPTIONS.get(Key::FORMAT.and(format!("{kernel:?} {results:?}")), || {
        let results = results.iter().map(result_type).collect::<Result<Vec<_>>>()?.leak();
        let CpuKernel { entry, blocks, reuses, is_short } = kernel;
        let (result_count, results) = (results.len(), results.as_ptr());
        Ok(Description { run, copy, entry, blocks, result_count, results, reuses, is_short })
    })
}

fn result_type(result: &Type) -> Result<ResultType> {
    let narrow = |shape: Vec<usize>| shape.into_iter().map(|n| n.try_into().ok()).collect();
    let shape: Option<Vec<i32>> = result.known_shape().and_then(narrow);
    let shape = shape.ok_or(Error::new("a kernel's result has a shape that MLX cannot hold"))?;
    let dtype = CString::new(result.dtype.name()).unwrap_or_default().into_raw();
    Ok(ResultType { dtype, rank: shape.len(), shape: shape.leak().as_ptr() })
}

unsafe extern "C" fn run(
    entry: Entry,
    blocks: u32,
    is_short: bool,
    buffers: *const *mut c_void,
    count: usize,
) {
    let kernel = CpuKernel { is_short, ..CpuKernel::plain(entry, blocks) };
    // SAFETY: the primitive passes row-major operands, and results that overlap them only where
    // the kernel allows it.
    unsafe { kernel.call(slice::from_raw_parts(buffers, count)) }
}

unsafe extern "C" fn copy(
    source: *const u8,
    target: *mut u8,
    element_bytes: usize,
    rank: usize,
    shape: *const i32,
    strides: *const i64,
) {
    // SAFETY: the primitive passes the layout of an array, and a new buffer of its size.
    unsafe {
        let axis = |i| Axis { length: *shape.add(i) as usize, stride: *strides.add(i) as isize };
        strided::copy(source, target, element_bytes, &(0..rank).map(axis).collect::<Vec<_>>());
    }
}

/// Runs two kernels with one of MLX's views between them, which uses all of the primitive.
fn self_test(primitive: &Primitive) -> Result<()> {
    unsafe extern "C" fn count(buffers: *const *mut c_void, block: i64) {
        // SAFETY: the one buffer has an int32 for each block.
        unsafe { *(*buffers).cast::<i32>().add(block as usize) = block as i32 }
    }
    unsafe extern "C" fn twice(buffers: *const *mut c_void, block: i64) {
        // SAFETY: each of the three buffers has an int32 for each block.
        unsafe {
            let at = |buffer| (*buffers.add(buffer)).cast::<i32>().add(block as usize);
            (*at(1), *at(2)) = (*at(0), 2 * *at(0));
        }
    }
    let matrix = |shape: [i64; 2]| Type::new(DType::Int32, shape);
    let first = describe(CpuKernel::plain(count, 6), &[matrix([2, 3])])?;
    let second = describe(CpuKernel::plain(twice, 6), &[matrix([3, 2]), matrix([1, 6])])?;
    let mut answer = [0; 6];
    // SAFETY: the second kernel reads the transpose of what the first writes.
    unsafe { primitive.chain(first, second, &mut answer) }?;
    ensure!(answer == [0, 6, 2, 8, 4, 10], "its test gave a wrong answer");
    Ok(())
}
