//! From a schedule to MLX calls, and from those to source code or a run. A program that needs no
//! op of MLX's can also become bare launches.

pub(crate) mod emit;
pub(crate) mod launches;
pub(crate) mod plan;
#[cfg(feature = "mlx")]
pub(crate) mod run;
mod sources;
