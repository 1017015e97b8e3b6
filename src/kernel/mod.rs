//! Generated kernels: from a region of a program to source code, and from that to machine code.
//!
//! [`element`] inlines a region's ops into a [`Body`], `loops` arranges the iterations for a
//! device, `render` writes them out, and `runtime` builds and runs the result.

mod body;
mod bundle;
mod element;
mod generate;
mod loops;
mod region;
mod render;
mod rows;
mod runtime;
mod scalar;
mod scatter;
mod source;

pub(crate) use body::{Body, Index, Point};
pub(crate) use bundle::Bundle;
pub(crate) use element::{Lengths, byte_count, can_generate, element, element_count, lengths};
pub(crate) use generate::generate;
pub(crate) use loops::{MAX_ROWS, parts};
pub(crate) use region::{Kind, Region};
pub(crate) use rows::{Rows, Spread, partial};
pub use runtime::{CpuKernel, CudaFunction, CudaKernel, LazyKernel, keep_verdict, verdict};
pub(crate) use scalar::{effort, needs_doubles};
pub(crate) use scatter::{
    addition, can_add_atomically, can_scatter, is_zeros, iterated, scattered_rows, width,
};
pub use source::Kernel;
pub(crate) use source::{Dialect, Launch};
