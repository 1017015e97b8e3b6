//! Gives reductions and scatters the forms in which generated kernels run them well.

mod scatters;
mod stages;

use smallvec::SmallVec;

use super::Generator;
use crate::error::Result;
use crate::ir::{DType, Graph, Op, Value};
use scatters::Apart;
use stages::Stages;

/// The graph with those forms and its roots, or `None` if it stays as it is.
pub(crate) fn reformed(
    graph: &Graph,
    roots: &[Value],
    generator: Generator,
) -> Result<Option<(Graph, Vec<Value>)>> {
    let forms = |value| (Stages::of(graph, value, generator), Apart::of(graph, value, generator));
    if graph.values().all(|value| matches!(forms(value), (None, None))) {
        return Ok(None);
    }
    let (mut new, mut copies) = (Graph::default(), Vec::<Value>::with_capacity(graph.len()));
    for value in graph.values() {
        let (node, ty, first) = (&graph[value], graph.ty(value), new.len());
        let operands: SmallVec<[Value; 4]> =
            node.operands.iter().map(|operand| copies[operand.index()]).collect();
        let copy = match forms(value) {
            (Some(stages), _) => stages.build(&mut new, operands[0], ty)?,
            (_, Some(apart)) => apart.build(&mut new, &operands)?,
            (None, None) => new.push_typed(node.op.clone(), &operands, ty.clone()),
        };
        let mut origin = graph.origin(value).clone();
        new.note_origin(copy, &origin);
        origin.name = None;
        (first..new.len()).for_each(|added| new.note_origin(new.value(added), &origin));
        copies.push(copy);
    }
    Ok(Some((new, roots.iter().map(|root| copies[root.index()]).collect())))
}

fn cast(graph: &mut Graph, x: Value, dtype: DType) -> Result<Value> {
    if graph.ty(x).dtype == dtype { Ok(x) } else { graph.push(Op::Cast(dtype), &[x]) }
}

/// The dtype in which many terms are added up.
fn widened(dtype: DType) -> DType {
    if dtype.is_half() { DType::Float32 } else { dtype }
}
