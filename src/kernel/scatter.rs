//! A scatter that adds into zeros. Its kernel runs over the values, and has no other result.

use super::Dialect;
use super::body::{Body, Id, Index, Point};
use super::element::{Reader, element_count, lengths};
use crate::ir::{DType, Graph, Mode, Op, Value};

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
    matches!(node.op, Op::Scatter { mode: Mode::Inc, .. })
        && is_zeros(graph, node.operands[0])
        && element_count(graph.ty(node.operands[1])) > 0
        && can_add_atomically(graph.ty(value).dtype, dialect)
}

/// The array over whose points a kernel runs to make this result.
pub(crate) fn iterated(graph: &Graph, result: Value) -> Value {
    if let Op::Scatter { .. } = graph[result].op { graph[result].operands[1] } else { result }
}

/// The element at a point of the scatter's values, and the offset to which it is added.
pub(crate) fn addition(
    body: &mut Body,
    graph: &Graph,
    (scatter, at): (Value, Point),
    read: Reader,
) -> (Id, Index) {
    let (node, shape) = (&graph[scatter], lengths(graph.ty(scatter)));
    let Op::Scatter { axis, .. } = node.op else { unreachable!("it is a scatter") };
    let (indices, mut place) = (&node.operands[2..], body.indices(at).to_vec());
    let picked = lengths(graph.ty(indices[0]));
    let own = axis..axis + picked.len();
    let point = body.point(place[own.clone()].to_vec(), &picked);
    let position = |(&index, &length)| {
        let element = read(body, index, point);
        body.position(element, length)
    };
    let positions: Vec<Index> = indices.iter().zip(&shape[axis..]).map(position).collect();
    place.splice(own, positions);
    (read(body, node.operands[1], at), body.flatten(&place, &shape))
}
