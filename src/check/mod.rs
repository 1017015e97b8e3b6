//! Checks on the optimizer itself: whether its rules are true, and whether it keeps the meaning of
//! random programs.

mod parallel;

pub(crate) use parallel::in_parallel;
