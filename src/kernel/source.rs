//! What the generator hands to the runtime.

use crate::error::{Result, bail, ensure};
use crate::ir::Type;
use crate::mlx::Device;

/// The language of a kernel's source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Dialect {
    /// C for the CPU: `void NAME(void* const* buffers, long block)` does one block.
    /// `const int NAME_reuses[]` may give each result an operand over which it can be written.
    /// `NAME_is_short` is defined if one thread had better do all the blocks.
    C,
    /// CUDA C++ with no header: `extern "C" __global__ void NAME(...)` takes a pointer for each buffer.
    Cuda,
    /// Metal's language: the `header` and the `source` of `mx.fast.metal_kernel`.
    Metal,
}

impl Dialect {
    /// The most operands and results of one kernel. CUDA passes a pointer for each, in 4 kB.
    pub fn max_buffers(self) -> usize {
        match self {
            Dialect::C | Dialect::Cuda => 128,
            Dialect::Metal => 31,
        }
    }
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
/// element of each result, unless it [needs zeros](Kernel::needs_zeros).
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Kernel {
    /// The entry point. It holds a hash of the rest of the source.
    pub(crate) name: String,
    pub(crate) source: String,
    /// On a GPU, the statements of a function whose parameters MLX writes: `x0`, `x1`, ... and
    /// `y0`, `y1`, ... They call the source's routines.
    pub(crate) body: String,
    pub(crate) dialect: Dialect,
    pub(crate) operands: Vec<Type>,
    pub(crate) results: Vec<Type>,
    pub(crate) launch: Launch,
    pub(crate) needs_zeros: bool,
}

impl Kernel {
    /// A kernel whose parts were read from emitted code, to be built.
    #[doc(hidden)]
    pub fn from_parts(
        device: Device,
        name: String,
        source: String,
        operands: Vec<Type>,
        results: Vec<Type>,
        (blocks, threads): (u32, u32),
    ) -> Result<Kernel> {
        let dialect = match device {
            Device::Cpu => Dialect::C,
            Device::Cuda => Dialect::Cuda,
            _ => bail!("restride builds kernels only for the CPU and for CUDA"),
        };
        ensure!(!results.is_empty(), "a kernel needs a result");
        ensure!(
            (1..=i32::MAX as u64).contains(&(u64::from(blocks) * u64::from(threads))),
            "a kernel cannot have {blocks} blocks of {threads} threads"
        );
        let (launch, body) = (Launch { blocks, threads }, String::new());
        Ok(Kernel { name, source, body, dialect, operands, results, launch, needs_zeros: false })
    }

    /// The blocks and the threads that [`Kernel::from_parts`] takes.
    #[doc(hidden)]
    pub fn launch_sizes(&self) -> (u32, u32) {
        (self.launch.blocks, self.launch.threads)
    }

    /// The name of the entry point.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// C for the CPU, or CUDA C++. For Metal, it is the `header` of MLX's `metal_kernel`.
    pub fn source(&self) -> &str {
        &self.source
    }

    /// What stands before the function that MLX writes around a GPU kernel's `body`.
    pub(crate) fn header(&self) -> String {
        let Some((routines, _)) = self.source.split_once("extern \"C\" __global__") else {
            return self.source.clone();
        };
        // Without the bound, a large block may need more registers than there are.
        let entry = format!("__attribute__((global)) __launch_bounds__({})", self.launch.threads);
        format!("{routines}#undef __global__\n#define __global__ {entry}\n")
    }

    /// All of its code, for people to read.
    pub(crate) fn listing(&self) -> String {
        match self.dialect {
            Dialect::C | Dialect::Cuda => self.source.clone(),
            Dialect::Metal => {
                format!("{}// MLX writes the parameters.\n{{\n{}}}\n", self.source, self.body)
            }
        }
    }

    /// The device that it is written for.
    pub fn device(&self) -> Device {
        match self.dialect {
            Dialect::C => Device::Cpu,
            Dialect::Cuda => Device::Cuda,
            Dialect::Metal => Device::Metal,
        }
    }

    /// The types of the buffers that it reads.
    pub fn operands(&self) -> &[Type] {
        &self.operands
    }

    /// The types of the buffers that it writes.
    pub fn results(&self) -> &[Type] {
        &self.results
    }

    /// Whether the caller must first fill its results with zeros, as for a scatter on a GPU.
    pub fn needs_zeros(&self) -> bool {
        self.needs_zeros
    }
}
