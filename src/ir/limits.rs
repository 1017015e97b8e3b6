//! Limits on a program. Each is far above real use and keeps bad input from exhausting the machine.

/// The most axes that a value may have.
pub const MAX_RANK: usize = 32;

/// The longest axis. MLX stores lengths as 32-bit integers.
pub const MAX_LENGTH: i64 = i32::MAX as i64;

/// The most elements that a value may have.
pub const MAX_ELEMENTS: i64 = 1 << 48;

/// The most nodes in a graph, with its gradients expanded.
pub const MAX_NODES: usize = 4_000_000;

/// The most terms in a formula or in one of its parts. It also bounds how deeply the parts nest,
/// and the highest power of a name.
pub const MAX_FORMULA: usize = 4096;
