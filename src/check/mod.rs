//! Second opinions: on a plan, on a program as written, on MLX, and on the rules.

pub(crate) mod audit;
#[cfg(feature = "cli")]
pub(crate) mod lint;
#[cfg(feature = "cli")]
pub(crate) mod probe;
#[cfg(feature = "cli")]
pub(crate) mod verify;
