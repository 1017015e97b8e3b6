//! `--check-bounds`.

use crate::error::{Result, bail};
use crate::ir::Program;

/// The program with an assertion for each index that is not proved to be in range.
pub(crate) fn with_bounds_checks(_program: &Program) -> Result<Program> {
    bail!("bounds checks are not written yet")
}
