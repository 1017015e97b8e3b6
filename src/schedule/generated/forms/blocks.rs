//! A long scan as short ones that a kernel writes out. Each block is scanned by itself, and joined
//! with the total of the blocks before it.

use super::{cast, widened};
use crate::error::Result;
use crate::ir::{Axes, DType, Dim, Graph, Op, Reduction, Scan, Value, Window};
use crate::kernel::{Dialect, element_count, lengths};
use crate::schedule::Generator;
use crate::schedule::generated::facts::LONGEST_SCAN;

pub(super) struct Blocks(Scan);

impl Blocks {
    pub fn of(graph: &Graph, value: Value, generator: Generator) -> Option<Blocks> {
        let (node, ty) = (&graph[value], graph.ty(value));
        let Op::Scan(scan) = node.op else { return None };
        // The product of one block may overflow where no running product does.
        let can_split = scan.kind != Reduction::Prod
            && !matches!(ty.dtype, DType::Bool | DType::Complex64)
            && (!generator.exact || node.op.is_reproducible(ty.dtype));
        // MLX would store all of the operand and the result in the wider dtype.
        let is_widened = generator.dialect == Dialect::C
            && graph[node.operands[0]].op == Op::Cast(DType::Float64);
        let is_long = lengths(ty)[scan.axis] > LONGEST_SCAN && element_count(ty) > 0;
        (can_split && is_long && (generator.without_mlx || is_widened)).then_some(Blocks(scan))
    }

    pub fn build(self, graph: &mut Graph, x: Value) -> Result<Value> {
        let dtype = graph.ty(x).dtype;
        let wide = cast(graph, x, widened(dtype))?;
        let totals = in_blocks(graph, self.0, wide)?;
        cast(graph, totals, dtype)
    }
}

fn in_blocks(graph: &mut Graph, scan: Scan, mut x: Value) -> Result<Value> {
    let (Scan { kind, axis, .. }, ty) = (scan, graph.ty(x).clone());
    let length = lengths(&ty)[axis];
    if length <= LONGEST_SCAN {
        return graph.push(Op::Scan(scan), &[x]);
    }
    let missing = (-length).rem_euclid(LONGEST_SCAN);
    if missing > 0 {
        let width = |own| (Dim::ZERO, Dim::from(if own == axis { missing } else { 0 }));
        let widths = (0..ty.rank()).map(width).collect();
        x = graph.push(Op::Pad { widths, value: kind.identity(ty.dtype) }, &[x])?;
    }
    let padded = graph.ty(x).shape.clone();
    let mut split = padded.to_vec();
    split.splice(axis..=axis, [(length + missing) / LONGEST_SCAN, LONGEST_SCAN].map(Dim::from));
    let blocks = graph.push(Op::Reshape(split.clone().into()), &[x])?;

    let totals = graph.push(Op::Reduce { kind, axes: Axes::one(axis + 1) }, &[blocks])?;
    let before = in_blocks(graph, Scan { exclusive: true, ..scan }, totals)?;
    let before = graph.push(Op::Broadcast(split.into()), &[before])?;
    let within = graph.push(Op::Scan(Scan { axis: axis + 1, ..scan }), &[blocks])?;
    let joined = graph.push(Op::Binary(kind.step()), &[within, before])?;
    let joined = graph.push(Op::Reshape(padded), &[joined])?;
    match missing {
        0 => Ok(joined),
        _ => graph.push(Op::Slice(Window::whole(&ty.shape)), &[joined]),
    }
}
