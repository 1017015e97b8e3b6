//! What a program is: a typed graph of a few core ops, with symbolic axis lengths.

mod cond;
mod dim;
mod dtype;
mod graph;
pub(crate) mod interpret;
pub(crate) mod limits;
mod op;
mod opaque;
mod program;
mod reduction;
mod scalar;
mod specialize;
mod tensor;
mod types;
mod typing;
mod window;

pub(crate) use cond::Cond;
pub use dim::Dim;
pub(crate) use dim::{Expr, Sizes};
pub use dtype::DType;
pub use graph::Value;
pub(crate) use graph::{Graph, Node, Origin};
pub(crate) use op::{Axes, Mode, Op, Reduction};
pub use op::{Binary, Repeats, Unary};
pub(crate) use opaque::Callee;
pub use opaque::{Literal, Opaque};
pub use program::Program;
pub(crate) use program::{Assertion, Input, Requirement};
pub(crate) use reduction::Scan;
pub use scalar::Scalar;
pub use tensor::Tensor;
pub(crate) use tensor::size;
pub use types::Type;
pub(crate) use types::{Shape, element_count, same_shape, show_shape};
pub(crate) use window::{Range, Window, roll_cut, strided_span};
