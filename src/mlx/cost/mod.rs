//! What MLX's ops cost. An op is priced as amounts of [`Work`], and a device has a rate for each.
//!
//! Symbolic lengths count as typical ones. Extraction prices one term at a time with these parts;
//! [`estimate`] prices a whole graph with them, with its true layouts and fused kernels.

mod estimate;
mod layout;
mod price;
mod work;

pub(crate) use estimate::{estimate, itemize};
pub(crate) use layout::Layout;
pub(crate) use price::{Price, Use};
pub(crate) use work::{Rates, Work};
