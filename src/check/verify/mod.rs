//! Checks on the optimizer itself: whether its rules are true, and whether it keeps the meaning of
//! random programs.

mod accuracy;
mod agreement;
mod choices;
mod counterexample;
mod data;
mod draw;
mod fuzz;
mod instance;
#[cfg(feature = "mlx")]
mod mlx;
#[cfg(test)]
mod mutation;
mod programs;
pub(crate) mod prove;
mod sample;
mod tester;

pub(crate) use fuzz::{Fuzzed, Fuzzer};
pub(crate) use instance::Backend;
#[cfg(feature = "mlx")]
pub(crate) use mlx::on_mlx;
pub(crate) use tester::{Tested, Tester};
