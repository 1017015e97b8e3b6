//! Joins the pieces of a long concatenation in groups that a kernel can take. MLX would launch a
//! copy for each piece, as for each step of a loop whose states are stacked.

use crate::error::Result;
use crate::ir::{DType, Graph, Op, Value};
use crate::kernel::{Dialect, byte_count};
use crate::schedule::Generator;

/// To copy a larger piece a second time takes about as long as its launch does.
const MOST_BYTES: i64 = 256 << 10;

pub(super) struct Groups {
    axis: usize,
    size: usize,
}

impl Groups {
    pub fn of(graph: &Graph, value: Value, generator: Generator) -> Option<Groups> {
        let Op::Concatenate { axis } = graph[value].op else { return None };
        let (pieces, most) = (graph[value].operands.len(), generator.dialect.max_buffers());
        let ty = graph.ty(value);
        let is_small = byte_count(ty) <= MOST_BYTES * pieces as i64;
        let has_kernels = generator.dialect == Dialect::C || ty.dtype != DType::Float64;
        // A piece may be made from several arrays.
        let size = pieces.div_ceil(pieces.div_ceil(most / 2));
        (pieces >= most && is_small && has_kernels).then_some(Groups { axis, size })
    }

    pub fn build(&self, graph: &mut Graph, pieces: &[Value]) -> Result<Value> {
        let mut join = |pieces: &[Value]| match pieces {
            [one] => Ok(*one),
            _ => graph.push(Op::Concatenate { axis: self.axis }, pieces),
        };
        let groups = pieces.chunks(self.size).map(&mut join).collect::<Result<Vec<_>>>()?;
        join(&groups)
    }
}
