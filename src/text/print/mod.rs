//! A [`Program`] to text that reads back with the same meaning.

mod form;
mod literal;
mod names;
mod operands;
mod slices;

use std::fmt;

use rustc_hash::FxHashSet;
use symbolic_expressions::Sexp;

use super::sexp::{atom, list, show, text};
use crate::ir::{Input, Op, Program, Requirement, Tensor};
use form::{Form, Item};
use names::Names;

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
            let implied = Program::parse(&format!("{inputs}{body}")).unwrap_or_default();
            let implied: FxHashSet<_> = implied.requirements.iter().map(|r| &r.cond).collect();
            for Requirement { cond, message, about_index } in &self.requirements {
                let cond = cond.map_dims(&|dim| names.renamed(dim));
                if !implied.contains(&cond) {
                    let index = about_index.then(|| [atom(":index"), atom(true)]);
                    let parts = [literal::condition(&cond), text(message)].into_iter();
                    requirements += &line("require", parts.chain(index.into_iter().flatten()));
                }
            }
        }
        write!(f, "{inputs}{requirements}{body}")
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
    let declare = |(position, input): (usize, &Input)| {
        let name = atom(names.of_input(position));
        match &input.ty {
            Some(ty) => line("input", [name, atom(ty.dtype), names.integers(ty.shape())]),
            None => line("input", [name, atom("int")]),
        }
    };
    program.inputs.iter().enumerate().map(declare).collect()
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
        let items = form.items.into_iter().map(|item| match item {
            Item::Fixed(tree) => tree,
            Item::Value(operand) => names.mention(operand, &mut inline),
            Item::Indices { axis, arrays } => {
                let arrays = arrays.iter().map(|&array| names.of(array).unwrap_or_default());
                text(&vec![":"; axis].into_iter().chain(arrays).collect::<Vec<_>>().join(", "))
            }
        });
        let tree = list(items);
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
    lines + &line("output", program.outputs.iter().map(|&root| names.mention(root, &mut inline)))
}
