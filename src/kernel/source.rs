//! What the generator hands to the runtime.

use crate::ir::Type;

/// The language of a kernel's source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Dialect {
    /// C for the CPU: `void NAME(void* const* buffers, long long block)` does one block.
    C,
    /// CUDA C++ with no header: `extern "C" __global__ void NAME(...)` takes a pointer for each buffer.
    Cuda,
}

/// How a kernel's work is divided. Blocks are independent, and there is at least one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Launch {
    pub blocks: u32,
    /// In each block; 1 on a CPU. The product of the two fits an `i32`.
    pub threads: u32,
}

/// A generated kernel, for one device and one set of sizes.
///
/// Its buffers are its operands and then its results, all in row-major order. It writes every
/// element of each result.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Kernel {
    /// The entry point. It holds a hash of the rest of the source.
    pub(crate) name: String,
    pub(crate) source: String,
    pub(crate) dialect: Dialect,
    pub(crate) operands: Vec<Type>,
    pub(crate) results: Vec<Type>,
    pub(crate) launch: Launch,
}
