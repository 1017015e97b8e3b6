//! Generated kernels: from a region of a program to source code, and from that to machine code.

mod runtime;
#[allow(dead_code, unused_imports)]
mod scalar;
mod source;

pub use runtime::{CpuKernel, CudaKernel, LazyKernel};
pub use source::Kernel;
pub(crate) use source::{Dialect, Launch};
