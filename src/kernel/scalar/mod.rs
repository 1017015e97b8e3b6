//! One element in a kernel's source: how it is held, converted and computed.
//!
//! The functions here take and give C expressions, which mean the same in every dialect once the
//! [`prelude`] stands before them. An operand may be repeated, so it must be an identifier or a
//! [`literal`]. A result has no parentheses around it.

mod effort;
mod ops;
mod prelude;
#[cfg(test)]
mod tests;
mod values;

pub(crate) use effort::effort;
pub(crate) use ops::{binary, needs_doubles, select, unary};
pub(crate) use prelude::prelude;
pub(crate) use values::{cast, literal, load, round, storage_type, store, value_type};
