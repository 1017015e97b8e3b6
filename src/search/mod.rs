//! The search for the cheapest of a program's equal forms.

pub(crate) mod egraph;
pub(crate) mod extract;
pub(crate) mod rules;
pub(crate) mod saturate;
