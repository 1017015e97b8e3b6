//! A [`Program`] to text that reads back with the same meaning.

mod form;
mod literal;
mod names;
mod operands;
mod slices;
mod verbatim;
mod words;

use std::fmt;

use rustc_hash::FxHashSet;
use symbolic_expressions::Sexp;

use super::sexp::{atom, show, text};
use crate::ir::{Op, Program, Requirement, Tensor};
use form::Form;
use names::Names;
pub(crate) use words::spell;

/// The widest expression that is written inside another. This also bounds the nesting.
const MAX_INLINE_WIDTH: usize = 64;

/// Writes the program in the `.sexp` format.
impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut names = Names::new(self);
        let (inputs, body) = (inputs(self, &names), body(self, &mut names));
        let mut requirements = String::new();
        if !self.requirements.is_empty() {
            // Most come back by themselves when the ops are read.
            let parts = names.part_definitions();
            let implied = Program::parse(&format!("{inputs}{parts}{body}")).ok();
            let implied: FxHashSet<_> =
                implied.iter().flat_map(|read| &read.requirements).map(|r| &r.cond).collect();
            for each in &self.requirements {
                if !implied.contains(&each.cond.map_dims(&|dim| names.renamed(dim))) {
                    requirements += &requirement(each, &names);
                }
            }
        }
        write!(f, "{inputs}{}{requirements}{body}", names.part_definitions())
    }
}

/// The elements of an array, as nested lists.
pub(crate) fn show_values(tensor: &Tensor) -> String {
    if tensor.words().is_empty() { "()".into() } else { show(&literal::values(tensor)) }
}

fn line(head: &str, rest: impl IntoIterator<Item = Sexp>) -> String {
    show(&literal::call(head, rest)) + "\n"
}

fn inputs(program: &Program, names: &Names) -> String {
    (0..program.inputs.len()).map(|k| line("input", declaration(program, k, names))).collect()
}

fn declaration(program: &Program, position: usize, names: &Names) -> Vec<Sexp> {
    let name = atom(names.of_input(position));
    match &program.inputs[position].ty {
        Some(ty) => vec![name, atom(ty.dtype), names.spelled_out(ty.shape())],
        None => vec![name, atom("int")],
    }
}

fn requirement(Requirement { cond, message, about_index }: &Requirement, names: &Names) -> String {
    let index = about_index.then(|| [atom(":index"), atom(true)]);
    let parts = [literal::condition(cond, names), text(message)].into_iter();
    line("require", parts.chain(index.into_iter().flatten()))
}

/// The lets, the assertions and the output.
fn body(program: &Program, names: &mut Names) -> String {
    let graph = &program.graph;
    // A form may skip a node, such as a broadcast, so uses are counted on the forms.
    let mut uses = vec![0usize; graph.len()];
    program.roots().iter().for_each(|root| uses[root.index()] += 1);
    let mut forms = Vec::new();
    for value in graph.values().rev() {
        if uses[value.index()] > 0 && !matches!(graph[value].op, Op::Input { .. }) {
            let form = Form::of(graph, value, names);
            form.values().for_each(|operand| uses[operand.index()] += 1);
            forms.push((value, form));
        }
    }

    let mut lines = String::new();
    let mut inline: Vec<Option<Sexp>> = vec![None; graph.len()];
    for (value, form) in forms.into_iter().rev() {
        let tree = form.into_tree(names, |operand| names.mention(operand, &mut inline));
        let stands_alone = uses[value.index()] > 1 || names.is_wanted_for(value);
        if stands_alone || show(&tree).len() > MAX_INLINE_WIDTH {
            lines += &line("let", [atom(names.give(value)), tree]);
        } else {
            inline[value.index()] = Some(tree);
        }
    }
    for assertion in &program.assertions {
        let test = names.mention(assertion.holds, &mut inline);
        lines += &line("assert", [test, text(&assertion.message)]);
    }
    lines + &output(program.outputs.iter().map(|&root| names.mention(root, &mut inline)))
}

fn output(results: impl ExactSizeIterator<Item = Sexp>) -> String {
    let none = (results.len() == 0).then(|| [atom(":none"), atom(true)]);
    line("output", results.chain(none.into_iter().flatten()))
}
