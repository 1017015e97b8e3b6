//! The loops of a kernel: which there are, which are unrolled, and where they are cut.

mod cpu;
mod gpu;
mod nest;
mod pieces;
mod shape;

pub(super) use cpu::Tiling;
pub(super) use gpu::{Grid, Part, THREADS, VECTOR_BYTES};
pub(super) use nest::{Domain, Nest, Store};
pub(super) use shape::domain_shape;
