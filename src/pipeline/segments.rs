//! Cuts a large program into segments that are optimized one by one, so that time and memory
//! grow in step with its size.

use crate::error::Result;
use crate::ir::{Graph, Op, Program, Value};
use crate::search::extract::Extracted;

/// No rewrite spans more ops than this.
const SEGMENT: usize = 4096;

/// Replaces each segment by what `optimize` makes of it. A segment is a graph of its own, with
/// the values that it takes from earlier ones as further inputs.
pub(super) fn rewrite(
    program: &Program,
    mut optimize: impl FnMut(&Graph, &[Value]) -> Result<Extracted>,
) -> Result<Program> {
    let (graph, roots) = (&program.graph, program.roots());
    if graph.len() <= SEGMENT {
        let (graph, roots) = optimize(graph, &roots)?;
        return Ok(program.with_graph(&graph, &roots));
    }
    log::info!("{} ops are optimized in segments of at most {SEGMENT}", graph.len());
    let mut last_user: Vec<usize> = vec![0; graph.len()];
    for value in graph.values() {
        graph[value].operands.iter().for_each(|operand| last_user[operand.index()] = value.index());
    }
    roots.iter().for_each(|root| last_user[root.index()] = usize::MAX);

    let mut result = Graph::default();
    let mut done: Vec<Option<Value>> = vec![None; graph.len()];
    let values: Vec<Value> = graph.values().collect();
    for members in values.chunks(graph.len().div_ceil(graph.len().div_ceil(SEGMENT))) {
        let end = members[0].index() + members.len();
        let (mut part, mut borrowed, mut own) = (Graph::default(), Vec::new(), Vec::new());
        let mut stand_ins = rustc_hash::FxHashMap::default();
        for &value in members {
            let mut local = |operand: &Value| match done[operand.index()] {
                None => own[operand.index() - members[0].index()],
                Some(earlier) => *stand_ins.entry(earlier).or_insert_with(|| {
                    let ty = result.ty(earlier).clone();
                    let op = if result[earlier].operands.is_empty() {
                        result[earlier].op.clone()
                    } else {
                        borrowed.push(earlier);
                        Op::Input {
                            position: program.inputs.len() + borrowed.len() - 1,
                            ty: ty.clone(),
                        }
                    };
                    part.push_typed(op, &[], ty)
                }),
            };
            let operands: Vec<Value> = graph[value].operands.iter().map(&mut local).collect();
            let copy = part.push_typed(graph[value].op.clone(), &operands, graph.ty(value).clone());
            part.note_origin(copy, graph.origin(value));
            own.push(copy);
        }
        let (exported, exports): (Vec<Value>, Vec<Value>) =
            members.iter().zip(own).filter(|(value, _)| last_user[value.index()] >= end).unzip();
        let (part, exports) = optimize(&part, &exports)?;
        let exports = result.import(&part, &exports, |op| match op {
            Op::Input { position, .. } => {
                Some(borrowed[position.checked_sub(program.inputs.len())?])
            }
            _ => None,
        });
        exported.iter().zip(exports).for_each(|(value, new)| done[value.index()] = Some(new));
    }
    let roots: Vec<Value> = roots.iter().filter_map(|root| done[root.index()]).collect();
    Ok(program.with_graph(&result, &roots))
}
