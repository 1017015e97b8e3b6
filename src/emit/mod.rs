//! Source code for a plan.

mod python;

pub(crate) use python::{python, python_with_lines};
