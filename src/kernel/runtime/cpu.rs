//! Kernels in C, built by the system's compiler and loaded into this process.

use std::ffi::c_void;
use std::sync::LazyLock;

use libloading::os::unix::Library;

use super::compiler::Compiler;
use super::key::Once;
use super::{host, pool};
use crate::error::{Error, Result, ensure};
use crate::kernel::{Dialect, Kernel};
use crate::parallel::in_parallel;

/// Integers wrap, and each operation on floats rounds once, as in MLX's own ops.
const FLAGS: &str = "-std=c11 -O3 -fwrapv -ffp-contract=off -fno-math-errno -fno-trapping-math \
                     -fno-strict-aliasing -Werror=implicit-function-declaration -xc - -lm";
const NATIVE: &str = if cfg!(target_arch = "x86_64") { "-march=native" } else { "-mcpu=native" };

pub(super) type Entry = unsafe extern "C" fn(buffers: *const *mut c_void, block: i64);

/// A kernel that is ready to run on this machine's CPU. Its code is never unloaded.
#[derive(Clone, Copy, Debug)]
pub struct CpuKernel {
    pub(super) entry: Entry,
    pub(super) blocks: u32,
    /// The first element of the source's list of reusable operands, if it has one.
    pub(super) reuses: Option<&'static i32>,
    pub(super) is_short: bool,
}

impl CpuKernel {
    /// Builds the kernels side by side with the C compiler, or finds them in the cache.
    pub fn build(kernels: &[Kernel]) -> Result<Vec<CpuKernel>> {
        CpuKernel::build_with(&c_compiler()?, kernels)
    }

    pub(super) fn plain(entry: Entry, blocks: u32) -> CpuKernel {
        CpuKernel { entry, blocks, reuses: None, is_short: false }
    }

    pub(super) fn build_with(compiler: &Compiler, kernels: &[Kernel]) -> Result<Vec<CpuKernel>> {
        in_parallel(kernels, |kernel| load(compiler, kernel)).into_iter().collect()
    }

    /// Runs the kernel, on all cores unless it is short, and returns when its results are written.
    ///
    /// # Safety
    ///
    /// `buffers` must point at the operands and then the results: aligned, in row-major order,
    /// and of the kernel's types. No result may overlap another buffer.
    pub unsafe fn call(&self, buffers: &[*mut c_void]) {
        let (entry, buffers) = (self.entry, pool::Shared(buffers.as_ptr()));
        // SAFETY: the caller vouches for the buffers, and blocks are independent.
        let work = |block: usize| unsafe { entry(buffers.get(), block as i64) };
        match self.is_short {
            true => (0..self.blocks as usize).for_each(work),
            false => pool::for_each(self.blocks as usize, &work),
        }
    }
}

pub(super) fn c_compiler() -> Result<Compiler> {
    static PROCESSOR: LazyLock<Option<String>> = LazyLock::new(host::processor);
    // Code for a processor that has no name could be given to another from the cache.
    let native = PROCESSOR.as_ref().map(|_| NATIVE);
    let flags = native.into_iter().chain(FLAGS.split(' '));
    Compiler::find("CC", "cc", flags, PROCESSOR.as_deref().unwrap_or_default())
}

fn load(compiler: &Compiler, kernel: &Kernel) -> Result<CpuKernel> {
    static LIBRARIES: Once<Library> = Once::new();
    let Kernel { name, source, .. } = kernel;
    ensure!(kernel.dialect == Dialect::C, "the kernel `{name}` is not for the CPU");
    let library = LIBRARIES.get(compiler.key(source), || compiler.load(source))?;
    // SAFETY: the dialect fixes the entry point's signature.
    let entry = unsafe { library.get::<Entry>(name.as_bytes()) }
        .map_err(|_| Error::new(format!("a kernel's source does not define `{name}`")))?;
    // SAFETY: the dialect fixes this symbol's type too, and the library is never unloaded.
    let reuses = unsafe { library.get::<&'static i32>(format!("{name}_reuses").as_bytes()) };
    // SAFETY: nothing is read through it.
    let is_short =
        unsafe { library.get::<*const u8>(format!("{name}_is_short").as_bytes()) }.is_ok();
    let reuses = reuses.ok().map(|x| *x);
    Ok(CpuKernel { reuses, is_short, ..CpuKernel::plain(*entry, kernel.launch.blocks) })
}
