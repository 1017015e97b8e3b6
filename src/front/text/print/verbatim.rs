//! A [`Program`] to text that reads back node for node, so that it optimizes to the same bytes.

use symbolic_expressions::Sexp;

use super::{declaration, form::Form, line, names::Names, output, requirement};
use crate::front::text::sexp::{atom, text};
use crate::ir::{Op, Program};

impl Program {
    /// The program with a `let` for each op, every requirement, and its own names.
    pub(crate) fn verbatim(&self) -> String {
        let (graph, mut names) = (&self.graph, Names::new(self));
        graph.values().for_each(|value| names.give_anonymous(value));
        let (mut inputs, mut lines) = (String::new(), String::new());
        for (position, input) in self.inputs.iter().enumerate() {
            let printed = names.of_input(position);
            let own = (input.ty.is_some() && *printed != *input.name).then_some(&*input.name);
            let parts = declaration(self, position, &names);
            inputs += &line("input", parts.into_iter().chain(renaming(own)));
        }
        lines.extend(self.requirements.iter().map(|each| requirement(each, &names)));
        // Reading an op may require again, in other words, what is known to hold.
        lines += &line("require", [atom("nothing-else")]);
        let mention = |value| atom(names.of(value).expect("every value has a name"));
        for value in graph.values().filter(|&value| !matches!(graph[value].op, Op::Input { .. })) {
            let tree = Form::of(graph, value, &names).into_tree(&names, mention);
            let own = graph.origin(value).name.as_deref();
            let own = own.filter(|&own| Some(own) != names.of(value));
            lines += &line("let", [mention(value), tree].into_iter().chain(renaming(own)));
        }
        for assertion in &self.assertions {
            lines += &line("assert", [mention(assertion.holds), text(&assertion.message)]);
        }
        inputs
            + &names.part_definitions()
            + &lines
            + &output(self.outputs.iter().copied().map(mention))
    }

    /// Whether the two are the same in all but their positions in the source.
    pub(crate) fn is_identical(&self, other: &Program) -> bool {
        let (left, right) = (&self.graph, &other.graph);
        let same = |v| left[v] == right[v] && left.origin(v).name == right.origin(v).name;
        (&self.inputs, &self.outputs) == (&other.inputs, &other.outputs)
            && (&self.requirements, &self.assertions) == (&other.requirements, &other.assertions)
            && left.len() == right.len()
            && left.values().all(same)
    }
}

fn renaming(name: Option<&str>) -> impl Iterator<Item = Sexp> {
    name.into_iter().flat_map(|name| [atom(":name"), text(name)])
}
