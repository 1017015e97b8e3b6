//! Gives reductions, scans, scatters and long concatenations the forms in which generated kernels
//! run them well.

mod blocks;
mod groups;
mod inverses;
mod scatters;
mod slots;
mod split;
mod stages;

use smallvec::SmallVec;

use super::Generator;
use crate::error::Result;
use crate::ir::{Binary, DType, Graph, Op, Scalar, Type, Value};
use crate::kernel::{can_add_atomically, is_zeros};
use blocks::Blocks;
use groups::Groups;
use inverses::Inverse;
use scatters::Apart;
use slots::Slots;
use stages::Stages;

enum Form {
    Stages(Stages),
    Inverse(Inverse),
    Slots(Slots),
    Apart(Apart),
    Groups(Groups),
    Blocks(Blocks),
}

/// The graph with those forms and its roots, or `None` if it stays as it is.
pub(crate) fn reformed(
    graph: &Graph,
    roots: &[Value],
    generator: Generator,
) -> Result<Option<(Graph, Vec<Value>)>> {
    let mut must_be_stored = vec![false; graph.len()];
    let others = graph.values().filter(|&value| !graph[value].op.is_elementwise());
    for value in others.flat_map(|value| &graph[value].operands).chain(roots) {
        must_be_stored[value.index()] = true;
    }
    let form = |value: Value| {
        let must_be_stored = must_be_stored[value.index()];
        (Stages::of(graph, value, generator).map(Form::Stages))
            .or_else(|| Inverse::of(graph, value, generator).map(Form::Inverse))
            .or_else(|| Slots::of(graph, value, generator, must_be_stored).map(Form::Slots))
            .or_else(|| Apart::of(graph, value, generator).map(Form::Apart))
            .or_else(|| Groups::of(graph, value, generator).map(Form::Groups))
            .or_else(|| Blocks::of(graph, value, generator).map(Form::Blocks))
    };
    let forms: Vec<Option<Form>> = graph.values().map(form).collect();
    if forms.iter().all(Option::is_none) {
        return Ok(None);
    }
    let (mut new, mut copies) = (Graph::default(), Vec::<Value>::with_capacity(graph.len()));
    for (value, form) in graph.values().zip(forms) {
        let (node, ty, first) = (&graph[value], graph.ty(value), new.len());
        let operands: SmallVec<[Value; 4]> =
            node.operands.iter().map(|operand| copies[operand.index()]).collect();
        let copy = match form {
            Some(Form::Stages(stages)) => stages.build(&mut new, operands[0], ty)?,
            Some(Form::Inverse(inverse)) => inverse.build(&mut new, &operands)?,
            Some(Form::Slots(slots)) => slots.build(&mut new, &operands)?,
            Some(Form::Apart(apart)) => apart.build(&mut new, &operands)?,
            Some(Form::Groups(groups)) => groups.build(&mut new, &operands)?,
            Some(Form::Blocks(blocks)) => blocks.build(&mut new, operands[0])?,
            None => new.push_typed(node.op.clone(), &operands, ty.clone()),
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

fn full(graph: &mut Graph, value: i32, ty: Type) -> Result<Value> {
    graph.push(Op::Full { value: Scalar::from(value).cast(ty.dtype), ty }, &[])
}

/// The dtype in which many terms are added up.
fn widened(dtype: DType) -> DType {
    if dtype.is_half() { DType::Float32 } else { dtype }
}

/// Whether a kernel may sum a scatter's values apart from its base, in the wider dtype.
fn can_sum_apart(graph: &Graph, scatter: Value, generator: Generator) -> bool {
    let dtype = graph.ty(scatter).dtype;
    can_add_atomically(widened(dtype), generator.dialect)
        && (!generator.exact || graph[scatter].op.is_reproducible(dtype))
}

/// Adds to a scatter's base what has been summed apart from it, in the wider dtype.
fn onto_base(graph: &mut Graph, base: Value, mut total: Value) -> Result<Value> {
    let dtype = graph.ty(base).dtype;
    if !is_zeros(graph, base) {
        let base = cast(graph, base, widened(dtype))?;
        total = graph.push(Op::Binary(Binary::Add), &[base, total])?;
    }
    cast(graph, total, dtype)
}
