//! Kernels in CUDA C++, built by NVRTC.

use super::cache::Cache;
use super::key::{Key, Once};
use super::nvrtc::Nvrtc;
use crate::error::{Result, ensure};
use crate::kernel::{Dialect, Kernel, Launch};
use crate::parallel::in_parallel;

/// A kernel that is ready for CUDA's driver to load.
///
/// Its entry point is [`Kernel::name`], which takes a pointer for each operand and then each
/// result. Its grid and its blocks have one dimension, and it needs no dynamic shared memory.
#[derive(Clone, Copy, Debug)]
pub struct CudaKernel {
    image: &'static [u8],
    launch: Launch,
}

impl CudaKernel {
    /// Builds the kernels side by side, or finds them in the cache. It needs NVRTC, but no GPU.
    ///
    /// `capability` is the device's compute capability: 90 for `sm_90`.
    pub fn build(kernels: &[Kernel], capability: u32) -> Result<Vec<CudaKernel>> {
        static IMAGES: Once<Vec<u8>> = Once::new();
        let (nvrtc, cache) = (Nvrtc::load()?, Cache::of_user()?);
        let output = nvrtc.output_for(capability)?;
        let identity = Key::FORMAT.and(nvrtc.identity()?).and(output.options().join(" "));
        let build = |kernel: &Kernel| {
            let Kernel { name, source, .. } = kernel;
            ensure!(kernel.dialect == Dialect::Cuda, "the kernel `{name}` is not for CUDA");
            let key = identity.and(source);
            let image = IMAGES.get(key, || cache.get(key, || nvrtc.compile(source, output)))?;
            Ok(CudaKernel { image, launch: kernel.launch })
        };
        in_parallel(kernels, build).into_iter().collect()
    }

    /// What `cuModuleLoadData` takes: a cubin, or PTX if NVRTC is older than the device.
    pub fn image(&self) -> &[u8] {
        self.image
    }

    /// The number of blocks in the grid.
    pub fn blocks(&self) -> u32 {
        self.launch.blocks
    }

    /// The number of threads in a block.
    pub fn threads(&self) -> u32 {
        self.launch.threads
    }
}
