//! What `mx.compile` fuses: exactly, at typical sizes, and within bounds for all sizes.

mod bounds;
mod kernels;

pub(crate) use bounds::FusionBounds;
pub(crate) use kernels::crowded_kernels;
pub(super) use kernels::kernel_roots;

/// `mx.compile` fuses no op this far below a kernel's root.
const MAX_DEPTH: usize = 11;

/// `mx.compile` stops fusing when a kernel has this many inputs.
const MAX_INPUTS: usize = 24;
