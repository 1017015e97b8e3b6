//! Builds kernels, keeps them in a cache on disk, and runs them.

mod cache;
mod compiler;
mod cpu;
mod cuda;
mod driver;
mod host;
mod key;
mod lazy;
mod nvrtc;
mod pool;
mod primitive;
mod strided;
mod verdict;

pub use cpu::CpuKernel;
pub use cuda::CudaKernel;
pub use driver::CudaFunction;
pub use lazy::LazyKernel;
pub use verdict::{keep_verdict, verdict};
