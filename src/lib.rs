//! An e-graph optimizer that lowers tensor index ops to MLX.

// The other modules have helpers that only the command uses.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

mod error;
#[cfg(feature = "cli")]
mod parallel;

mod ir;
#[cfg(feature = "cli")]
mod npy;

mod build;

mod interpret;

mod text;

mod target;

mod egraph;
mod rules;
mod saturate;

mod extract;

mod plan;

mod emit;

#[cfg(feature = "mlx")]
mod run;

mod pipeline;

mod explain;

#[cfg(feature = "cli")]
mod lint;
#[cfg(feature = "cli")]
mod probe;

#[cfg(feature = "cli")]
mod verify;

#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;

pub use error::{Error, Result, Span};

pub use ir::{Binary, DType, Dim, Program, Scalar, Tensor, Type, Unary, Value};

pub use build::{Builder, Index, Operand, Update};
pub use ir::{Literal, Opaque, Repeats};

pub use target::{Device, Target, Version};

pub use rules::Rules;

pub use pipeline::{Optimized, Options, optimize};

pub use explain::{Explanation, explain};
