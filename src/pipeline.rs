//! The way through: a program in, code for a target out.

use crate::build::with_bounds_checks;
use crate::error::{Result, bail};
use crate::ir::Program;
use crate::target::Target;

/// What to optimize for.
#[derive(Clone, Debug, Default)]
pub struct Options {
    target: Target,
    exact: bool,
    check_bounds: bool,
}

impl Options {
    /// The MLX releases and devices on which the result must be right.
    pub fn target(self, target: Target) -> Options {
        Options { target, ..self }
    }

    /// Whether to use only rewrites that keep every bit.
    pub fn exact(self, exact: bool) -> Options {
        Options { exact, ..self }
    }

    /// Whether an index that is out of range at run time is an error.
    pub fn check_bounds(self, check_bounds: bool) -> Options {
        Options { check_bounds, ..self }
    }
}

/// A program that is ready to be written out.
#[derive(Clone, Debug)]
pub struct Optimized {
    program: Program,
}

/// Prepares the program for a target. It does not rewrite anything yet.
pub fn optimize(program: &Program, options: &Options) -> Result<Optimized> {
    let program = if options.check_bounds { with_bounds_checks(program)? } else { program.clone() };
    Ok(Optimized { program })
}

impl Optimized {
    /// The extracted program.
    pub fn program(&self) -> &Program {
        &self.program
    }

    /// A Python module that imports only `mlx.core`.
    pub fn python(&self) -> Result<String> {
        bail!("the Python emitter is not connected yet")
    }

    /// Rust source for mlx-rs.
    pub fn rust(&self) -> Result<String> {
        bail!("the Rust emitter is not connected yet")
    }
}
