//! Showing how far a long command has come.

use indicatif::{ProgressBar, ProgressStyle};

/// A bar on standard error, which shows only if that is a terminal.
pub(super) fn bar(steps: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len}, {eta} left {msg}");
    ProgressBar::new(steps).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
}
