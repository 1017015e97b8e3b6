//! A scatter that adds into zeros, or sets rising numbers there. Its kernel runs over the values.
//!
//! On a CPU, one that adds a few elements for each index has rows, like a reduction, and each row
//! owns a stretch of the result. Any other is the only result of its kernel.

use super::Dialect;
use super::body::{Body, Id, Index, Point};
use super::element::{Reader, element_count, lengths};
use super::rows::Spread;
use crate::ir::{DType, Graph, Mode, Op, Repeats, Value};

/// More adjacent elements than this are better added as a vector.
const WIDEST_WITH_ROWS: i64 = 4;

pub(crate) fn is_zeros(graph: &Graph, value: Value) -> bool {
    matches!(graph[value].op, Op::Full { value, .. } if value.is_zero())
}

pub(crate) fn can_add_atomically(dtype: DType, dialect: Dialect) -> bool {
    match dtype {
        DType::Float32 | DType::Int32 | DType::Uint32 => true,
        _ => dialect == Dialect::C && dtype == DType::Float64,
    }
}

/// Whether a kernel can be this scatter.
pub(crate) fn can_scatter(graph: &Graph, value: Value, dialect: Dialect) -> bool {
    let node = &graph[value];
    let Op::Scatter { mode, repeats, .. } = node.op else { return false };
    is_zeros(graph, node.operands[0])
        && element_count(graph.ty(node.operands[1])) > 0
        && match mode {
            Mode::Inc => can_add_atomically(graph.ty(value).dtype, dialect),
            // A trial could not tell what is right if any index may win.
            Mode::Set => repeats == Repeats::InOrder && rises(graph, node.operands[1]),
        }
}

/// Whether it counts up from 0 or 1. Of such values the last is the greatest, in any order.
fn rises(graph: &Graph, value: Value) -> bool {
    match &graph[value].op {
        Op::Reshape(_) => rises(graph, graph[value].operands[0]),
        Op::Arange { start, step, count, dtype: DType::Int32 } => {
            let fits = count.known().is_some_and(|count| count <= i32::MAX.into());
            (start.is(0) || start.is(1)) && step.is(1) && fits
        }
        _ => false,
    }
}

pub(super) fn sets(graph: &Graph, scatter: Value) -> bool {
    matches!(graph[scatter].op, Op::Scatter { mode: Mode::Set, .. })
}

/// How many adjacent elements a scatter adds for each index.
pub(crate) fn width(graph: &Graph, scatter: Value) -> i64 {
    let after_indices = first_axis(graph, scatter) + graph[scatter].operands.len() - 2;
    lengths(graph.ty(scatter))[after_indices..].iter().product()
}

fn first_axis(graph: &Graph, scatter: Value) -> usize {
    let Op::Scatter { axis, .. } = graph[scatter].op else { unreachable!("it is a scatter") };
    axis
}

/// A scatter's values as rows, if its kernel is to have them. The axes before the indices number
/// the rows, and so do those along which the first index only counts.
pub(crate) fn scattered_rows(graph: &Graph, scatter: Value, dialect: Dialect) -> Option<Spread> {
    if dialect != Dialect::C || sets(graph, scatter) || width(graph, scatter) > WIDEST_WITH_ROWS {
        return None;
    }
    let shape = lengths(graph.ty(graph[scatter].operands[1]));
    let first = first_axis(graph, scatter) + counted_axes(graph, scatter).unwrap_or(0);
    Some(Spread { along: (first..shape.len()).collect(), shape }).filter(Spread::needs_loop)
}

/// How many leading axes of the first index it counts through, naming each place of its axis once.
fn counted_axes(graph: &Graph, scatter: Value) -> Option<usize> {
    let index = graph[scatter].operands[2];
    let Op::Broadcast(_) = graph[index].op else { return None };
    let column = graph[index].operands[0];
    let Op::Reshape(_) = graph[column].op else { return None };
    let numbers = &graph[graph[column].operands[0]];
    let numbers = if let Op::Cast(_) = numbers.op { &graph[numbers.operands[0]] } else { numbers };
    let Op::Arange { start, step, count, .. } = &numbers.op else { return None };
    let (own, whole) = (lengths(graph.ty(column)), lengths(graph.ty(index)));
    let axes = 1 + own.iter().rposition(|&length| length > 1)?;
    let places = &graph.ty(scatter).shape[first_axis(graph, scatter)];
    (start.is(0) && step.is(1) && count == places && own[..axes] == whole[..axes]).then_some(axes)
}

/// The array over whose points a kernel runs to make this result.
pub(crate) fn iterated(graph: &Graph, result: Value) -> Value {
    if let Op::Scatter { .. } = graph[result].op { graph[result].operands[1] } else { result }
}

/// The element at a point of the scatter's values, and the offset to which it is added.
///
/// An index that numbers the `rows` is not read, so no row can leave its stretch.
pub(crate) fn addition(
    body: &mut Body,
    graph: &Graph,
    (scatter, at): (Value, Point),
    rows: Option<&Spread>,
    read: Reader,
) -> (Id, Index) {
    let (node, shape) = (&graph[scatter], lengths(graph.ty(scatter)));
    let axis = first_axis(graph, scatter);
    let (indices, mut place) = (&node.operands[2..], body.indices(at).to_vec());
    let picked = lengths(graph.ty(indices[0]));
    let own = axis..axis + picked.len();
    let point = body.point(place[own.clone()].to_vec(), &picked);
    let counted = rows.map_or(0, |rows| rows.axes(false).count() - axis);
    let position = |k: usize| {
        if k == 0 && counted > 0 {
            return body.flatten(&place[axis..axis + counted], &picked[..counted]);
        }
        let element = read(body, indices[k], point);
        body.position(element, shape[axis + k])
    };
    let positions: Vec<Index> = (0..indices.len()).map(position).collect();
    place.splice(own, positions);
    (read(body, node.operands[1], at), body.flatten(&place, &shape))
}
