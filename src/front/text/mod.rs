//! Programs as text: the `.sexp` format, read and written.

pub(crate) mod parse;
mod print;
pub(crate) mod reader;
mod sexp;

pub(crate) use parse::parse_as_written;
pub(crate) use print::{show_values, spell};
