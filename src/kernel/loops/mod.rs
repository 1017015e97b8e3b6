//! The loops of a kernel: which there are, which are unrolled, and where they are cut.

mod cpu;
mod gpu;
mod nest;
mod pieces;
mod reuse;
mod rows;
mod scatter;
mod shape;

pub(super) use cpu::{MAX_TILE, Tiling};
pub(super) use gpu::{Grid, Part, THREADS, VECTOR_BYTES};
pub(super) use nest::{Domain, Loop, Nest, Store, StoreKind};
pub(super) use reuse::reusable;
pub(crate) use rows::{MAX_ROWS, parts};
pub(super) use rows::{Pass, Passes, RowGrid, RowTiling};
pub(super) use scatter::ScatterTiling;
pub(super) use shape::{MAX_SIZE, domain_shape};
