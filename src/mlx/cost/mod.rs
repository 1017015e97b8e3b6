//! What MLX's ops cost. An op is priced as amounts of [`Work`], and a device has a rate for each.
//!
//! Symbolic lengths count as typical ones. Extraction's local search prices one term at a time
//! with these parts, and a schedule prices its tasks with them.

mod price;
mod traffic;
mod work;

pub(crate) use price::{Price, Use, is_small_update};
pub(crate) use traffic::{LINE, picked_bytes};
pub(crate) use work::{Rates, Work};
