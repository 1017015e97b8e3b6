//! The ways in which a program and its data get in and out.

pub(crate) mod builder;
#[cfg(feature = "cli")]
pub(crate) mod npy;
pub(crate) mod text;
