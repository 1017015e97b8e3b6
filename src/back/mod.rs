//! From a schedule to MLX calls, and from those to source code or a run.

pub(crate) mod emit;
pub(crate) mod plan;
#[cfg(feature = "mlx")]
pub(crate) mod run;
