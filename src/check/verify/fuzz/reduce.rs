//! Programs that are one step smaller than a given one.

use crate::ir::{Graph, Input, Op, Program, Value};

/// With one output, with an op left out, with an op made an input, or with an unused input gone.
pub(super) fn smaller(program: &Program) -> impl Iterator<Item = Program> {
    let graph = &program.graph;
    let ops = || graph.values().filter(|&value| !graph[value].operands.is_empty());
    let is_other = |value: &Value| program.outputs != [*value];
    let ending_early = ops().filter(is_other).map(|value| {
        Program { outputs: vec![value], ..program.clone() }.with_graph(graph, &[value])
    });
    let skipping = ops().flat_map(move |value| {
        let alike = graph[value].operands.iter().filter(move |&&x| graph.ty(x) == graph.ty(value));
        alike.map(move |&operand| {
            rebuilt(program, |own, copies, _| (own == value).then(|| copies[operand.index()]))
        })
    });
    let with_input = ops().map(move |value| {
        let (position, ty) = (program.inputs.len(), graph.ty(value));
        let mut smaller = rebuilt(program, |own, _, new| {
            (own == value)
                .then(|| new.push_typed(Op::Input { position, ty: ty.clone() }, &[], ty.clone()))
        });
        let mut names = (1..).map(|number| format!("y{number}"));
        let name = names.find(|name| program.inputs().all(|(own, _)| own != name));
        smaller.inputs.push(Input { name: name.unwrap_or_default().into(), ty: Some(ty.clone()) });
        smaller
    });
    let without_input = (0..program.inputs.len()).filter_map(|gone| without_input(program, gone));
    // What no longer reads back has lost the input that gave a dimension its value.
    let is_whole = |program: &Program| Program::parse(&program.to_string()).is_ok();
    let was_whole = is_whole(program);
    let all = without_input.chain(ending_early).chain(skipping).chain(with_input);
    all.filter(move |smaller| !was_whole || is_whole(smaller))
}

fn without_input(program: &Program, gone: usize) -> Option<Program> {
    let graph = &program.graph;
    let is_use = |value| matches!(graph[value].op, Op::Input { position, .. } if position == gone);
    (!graph.values().any(is_use)).then_some(())?;
    let mut smaller = rebuilt(program, |value, _, new| match &graph[value].op {
        Op::Input { position, ty } if *position > gone => Some(new.push_typed(
            Op::Input { position: position - 1, ty: ty.clone() },
            &[],
            ty.clone(),
        )),
        _ => None,
    });
    smaller.inputs.remove(gone);
    Some(smaller)
}

/// A copy in which `replace` may stand in for a value. It sees the copies of the earlier ones.
fn rebuilt(
    program: &Program,
    replace: impl Fn(Value, &[Value], &mut Graph) -> Option<Value>,
) -> Program {
    let (old, mut new, mut copies) = (&program.graph, Graph::default(), Vec::new());
    for value in old.values() {
        let operands: Vec<Value> = old[value].operands.iter().map(|x| copies[x.index()]).collect();
        let copy = replace(value, &copies, &mut new).unwrap_or_else(|| {
            new.push_typed(old[value].op.clone(), &operands, old.ty(value).clone())
        });
        copies.push(copy);
    }
    let roots: Vec<Value> = program.roots().iter().map(|root| copies[root.index()]).collect();
    program.with_graph(&new, &roots)
}
