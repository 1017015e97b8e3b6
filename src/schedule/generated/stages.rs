//! Splits a reduction that has too few rows to occupy the device. The first stage reduces parts of
//! each row, side by side, and the second reduces what that gives.

use smallvec::SmallVec;

use super::Generator;
use super::facts::is_fusable;
use crate::error::Result;
use crate::ir::{Axes, DType, Dim, Graph, Op, Reduction, Value};
use crate::kernel::{Dialect, ENOUGH_BLOCKS, Lengths, Spread, TILE_COLUMNS, identity};

/// With at most this many parts, the second stage needs no stages of its own.
const MAX_PARTS: i64 = 1024;

/// A part has at least this many terms, so that its result is little to write beside them.
const SHORTEST_PART: i64 = 64;

/// The same graph with such reductions in two stages, or `None` if it has none.
pub(crate) fn in_stages(
    graph: &Graph,
    roots: &[Value],
    generator: Generator,
) -> Result<Option<(Graph, Vec<Value>)>> {
    let staging = |value: Value| {
        let spread =
            Spread::of_loop(graph, value).filter(|_| is_fusable(graph, value, generator))?;
        let parts = parts(&spread, generator.dialect);
        (parts > 1).then_some((spread, parts))
    };
    if !graph.values().any(|value| staging(value).is_some()) {
        return Ok(None);
    }
    let (mut staged, mut copies) = (Graph::default(), Vec::<Value>::with_capacity(graph.len()));
    for value in graph.values() {
        let (node, first) = (&graph[value], staged.len());
        let operands: SmallVec<[Value; 4]> =
            node.operands.iter().map(|operand| copies[operand.index()]).collect();
        copies.push(match (&node.op, staging(value)) {
            (&Op::Reduce { kind, .. }, Some((spread, parts))) => {
                let (x, ty) = (operands[0], graph.ty(value));
                let total = two_stages(&mut staged, x, kind, spread, parts)?;
                let total = staged.push(Op::Reshape(ty.shape.clone()), &[total])?;
                cast(&mut staged, total, ty.dtype)?
            }
            _ => staged.push_typed(node.op.clone(), &operands, graph.ty(value).clone()),
        });
        let mut origin = graph.origin(value).clone();
        staged.note_origin(copies[value.index()], &origin);
        origin.name = None;
        (first..staged.len()).for_each(|new| staged.note_origin(staged.value(new), &origin));
    }
    Ok(Some((staged, roots.iter().map(|root| copies[root.index()]).collect())))
}

/// About how many parts each row should have.
fn parts(spread: &Spread, dialect: Dialect) -> i64 {
    // The columns in a block, the blocks that occupy the device, and the elements that are worth a block.
    let (columns, enough, worthwhile) = match dialect {
        Dialect::C => (TILE_COLUMNS, 16, 1 << 15),
        Dialect::Cuda => (32, ENOUGH_BLOCKS, 1 << 13),
    };
    let rows = spread.rows();
    let side = if spread.has_columns() { rows.min(columns) } else { 1 };
    let (blocks, elements) = (rows / side.max(1), side * spread.length());
    if blocks >= enough || elements <= 4 * worthwhile {
        return 1;
    }
    // With many more blocks than the device has room for, it matters little how they are dealt out.
    let wanted = 8 * enough / blocks.max(1);
    wanted.min(elements / worthwhile).min(spread.length() / SHORTEST_PART).min(MAX_PARTS / 2)
}

fn two_stages(
    graph: &mut Graph,
    mut x: Value,
    kind: Reduction,
    spread: Spread,
    mut parts: i64,
) -> Result<Value> {
    // The outer axes of a row number the parts. The last of those may have to be split.
    let (mut shape, mut first, mut second) = (Lengths::new(), Vec::new(), Vec::new());
    for (axis, &length) in spread.shape.iter().enumerate() {
        if !spread.along.contains(axis) {
            shape.push(length);
        } else if parts < 2 {
            first.push(shape.len());
            shape.push(length);
        } else if length <= 2 * parts {
            second.push(shape.len());
            shape.push(length);
            parts /= length;
        } else {
            let divisors = (parts / 2 + 1..=2 * parts).filter(|count| length % count == 0);
            let count = divisors.min_by_key(|count| (count - parts).abs()).unwrap_or(parts);
            let part = (length + count - 1) / count;
            x = padded(graph, x, axis, count * part - length, kind)?;
            second.push(shape.len());
            first.push(shape.len() + 1);
            shape.extend([count, part]);
            parts = 1;
        }
    }
    let dtype = graph.ty(x).dtype;
    x = graph.push(Op::Reshape(shape.into_iter().map(Dim::from).collect()), &[x])?;
    x = cast(graph, x, if dtype.is_half() { DType::Float32 } else { dtype })?;
    let stage =
        |x, axes: Vec<usize>| graph.push(Op::Reduce { kind, axes: Axes::from_iter(axes) }, &[x]);
    [first, second].into_iter().try_fold(x, stage)
}

fn padded(graph: &mut Graph, x: Value, axis: usize, count: i64, kind: Reduction) -> Result<Value> {
    if count == 0 {
        return Ok(x);
    }
    let ty = graph.ty(x);
    let width = |own| (Dim::ZERO, Dim::from(if own == axis { count } else { 0 }));
    let widths = (0..ty.rank()).map(width).collect();
    graph.push(Op::Pad { widths, value: identity(kind, ty.dtype) }, &[x])
}

fn cast(graph: &mut Graph, x: Value, dtype: DType) -> Result<Value> {
    if graph.ty(x).dtype == dtype { Ok(x) } else { graph.push(Op::Cast(dtype), &[x]) }
}
