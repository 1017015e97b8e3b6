//! Source code for a plan.

mod graph;
mod names;
mod python;
mod rust;

pub(crate) use graph::{Listed, Listing};
pub(crate) use python::{python, python_with_lines};
pub(crate) use rust::rust;
