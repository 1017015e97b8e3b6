//! An e-graph optimizer and kernel generator for MLX.

// The other modules have helpers that only the command uses.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

mod error;
mod parallel;

mod ir;

mod front;

mod mlx;

mod schedule;

mod search;

mod kernel;

mod back;

mod check;

mod pipeline;

mod explain;

#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;

pub use error::{Error, Result, Span};

pub use ir::{Binary, DType, Dim, Program, Scalar, Tensor, Type, Unary, Value};

pub use front::builder::{Builder, Index, Operand, Update};
pub use ir::{Literal, Opaque, Reach, Repeats};

pub use mlx::{Device, Target, Version};

pub use search::rules::Rules;

pub use kernel::{CpuKernel, CudaKernel, Kernel};
#[doc(hidden)]
pub use kernel::{CudaFunction, LazyKernel, keep_verdict, verdict};

#[doc(hidden)]
pub use back::launches::{Array, Launch, Launches, Ring, Source, View};

#[doc(hidden)]
pub use pipeline::Forecast;
pub use pipeline::{Optimized, Options, optimize};

pub use explain::{Explanation, explain};
