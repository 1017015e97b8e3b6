//! A plan as a Python module that imports only `mlx.core`, and `restride` if it has a recipe.
//!
//! The module's interface:
//!
//! - `main(*inputs)` takes the inputs in order, calls `traced` under `mx.compile`, and returns a
//!   tuple of the outputs. An `int` input may be a Python int or an array of rank 0.
//! - `traced(*inputs)` is the plain function, for a host that compiles it itself. An `int` input
//!   must be a Python int. It returns a tuple of the outputs, then one `bool` of rank 0 for each
//!   message in `ASSERTIONS`; where one is false, the host must raise `IndexError(message)`.
//! - `ASSERTIONS`, a tuple of strings, exists if the program checks index arrays.
//! - `HOST`, an empty dict, exists if the program calls the host. The host puts its functions there
//!   by name. Each gets arrays, and returns one array, or a sequence if it has several results.

mod body;
mod calls;
mod code;
mod helpers;
mod kernels;
mod literals;
mod names;
mod opaque;
mod sizes;
#[cfg(test)]
mod tests;

use std::{collections::BTreeSet, sync::Arc};

use rustc_hash::FxHashMap;

use super::names::Names;
use crate::back::plan::{Call, Plan, Step, StepId};
use crate::ir::Dim;
use code::{Binding, Code};
use helpers::Helper;

struct Writer<'a> {
    plan: &'a Plan,
    names: Names,
    parameters: Vec<String>,
    /// The variable of each named dimension and `int` input.
    sizes: FxHashMap<Arc<str>, String>,
    /// The text of each symbolic integer that has been written.
    formulas: FxHashMap<Dim, String>,
    /// The variable that holds each long formula.
    long_formulas: FxHashMap<String, String>,
    /// The variable that holds each shared part of a formula.
    shared_formulas: FxHashMap<Dim, String>,
    /// How to refer to each step that has been written, and whether that is a variable.
    codes: Vec<Code>,
    is_variable: Vec<bool>,
    /// Whether a step's call is made by its user's.
    absorbed: Vec<bool>,
    helpers: BTreeSet<Helper>,
    body: Vec<String>,
    /// Whether the last line of the body is in a block that runs on the CPU.
    on_cpu: bool,
}

/// The module's source.
pub(crate) fn python(plan: &Plan) -> String {
    python_with_lines(plan).0
}

/// The module's source, and for each step the line, from 1, that makes its call.
pub(crate) fn python_with_lines(plan: &Plan) -> (String, Vec<usize>) {
    let mut writer = Writer::new(plan);
    writer.check_arguments();
    writer.find_kernels();
    let lines = writer.write_steps();
    let (main, tables) = (writer.main(), writer.kernel_tables());

    let mut head =
        format!("\"\"\"Written by restride for {}.\"\"\"\n\nimport mlx.core as mx\n", plan.target);
    if plan.recipe.is_some() {
        head += "\nfrom restride import _kernels\n";
    }
    if !plan.assertions.is_empty() {
        let messages = plan
            .assertions
            .iter()
            .map(|check| format!("    {},\n", literals::string(&check.message)));
        head += &format!("\nASSERTIONS = (\n{})\n", messages.collect::<String>());
    }
    for helper in &writer.helpers {
        head += &format!("\n\n{}\n", helper.source());
    }
    head += &format!("\n\ndef traced({}):\n", writer.parameters.join(", "));
    let signature = head.lines().count();
    let line = |(step, line): (&Step, usize)| match step.call {
        Call::Input(_) => signature,
        _ => signature + 1 + line,
    };
    let lines = plan.steps.iter().zip(lines).map(line).collect();
    (
        format!(
            "{head}{}\n\n\n{tables}_compiled = mx.compile(traced)\n\n\n{main}",
            writer.body.join("\n")
        ),
        lines,
    )
}

impl<'a> Writer<'a> {
    fn new(plan: &'a Plan) -> Writer<'a> {
        let mut names = names::unused();
        let parameters: Vec<String> =
            plan.inputs.iter().map(|input| names.fresh(&input.name)).collect();
        let integers = plan.inputs.iter().zip(&parameters).filter(|(input, _)| input.ty.is_none());
        let sizes: FxHashMap<_, _> =
            integers.map(|(input, name)| (input.name.clone(), name.clone())).collect();
        Writer {
            plan,
            names,
            formulas: sizes.iter().map(|(name, text)| (Dim::integer(name), text.clone())).collect(),
            parameters,
            sizes,
            long_formulas: FxHashMap::default(),
            shared_formulas: FxHashMap::default(),
            codes: Vec::new(),
            is_variable: Vec::new(),
            absorbed: vec![false; plan.steps.len()],
            helpers: BTreeSet::new(),
            body: Vec::new(),
            on_cpu: false,
        }
    }

    fn code(&self, step: StepId) -> Code {
        self.codes[step].clone()
    }

    fn size_name(&mut self, name: &Arc<str>) -> String {
        self.sizes.entry(name.clone()).or_insert_with(|| self.names.fresh(name)).clone()
    }

    fn line(&mut self, text: String) {
        self.body.push(format!("{}{text}", if self.on_cpu { "        " } else { "    " }));
    }

    fn main(&mut self) -> String {
        let mut arguments = self.parameters.clone();
        for (input, argument) in self.plan.inputs.iter().zip(&mut arguments) {
            if input.ty.is_none() {
                self.helpers.insert(Helper::Integer);
                *argument = format!("_integer({}, {argument})", literals::string(&input.name));
            }
        }
        let mut call = format!("_compiled({})", arguments.join(", "));
        if !self.plan.assertions.is_empty() {
            self.helpers.insert(Helper::Verified);
            call = format!("_verified({call})");
        }
        format!("def main({}):\n    return {call}\n", self.parameters.join(", "))
    }
}
