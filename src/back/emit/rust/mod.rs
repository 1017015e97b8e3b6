//! A plan as a Rust module for mlx-rs 0.33.

mod calls;
mod kernels;
mod numbers;
mod support;

use std::collections::{BTreeMap, BTreeSet};
use std::{fmt::Display, sync::Arc};

use rustc_hash::FxHashMap;

use super::names::Names;
use crate::back::plan::{Call, Plan, StepId};
use crate::error::{Result, bail};
use crate::ir::Dim;
use support::Item;

/// Rust's keywords, the patterns of its prelude, and the emitted module's own names.
const RESERVED: &str = "abstract as async await become box break const continue crate do dyn \
    else enum extern false final fn for gen if impl in let loop macro match mod move mut override \
    priv pub ref return self Self static struct super trait true try type typeof unsafe unsized \
    use virtual where while yield None Some Ok Err trace arrays body compiled results launch \
    KERNELS";

/// Lines are one statement each, however long. Names are the program's, whatever their case.
const ATTRIBUTES: [&str; 2] = ["#[rustfmt::skip]", "#[allow(non_snake_case, clippy::all)]"];

/// A module with one public type, `Program`, whose `call` runs the plan under `compile`.
pub(crate) fn rust(plan: &Plan) -> Result<String> {
    kernels::check(plan)?;
    let mut writer = Writer::new(plan);
    let body = writer.trace_body()?;
    // What `trace` takes: the arrays and the sizes that its body mentions.
    let sizes: Vec<String> =
        writer.mentioned.iter().map(|name| writer.sizes[name].clone()).collect();
    let arrays = writer.arrays_in_use();
    let (parameters, call_body) = (writer.parameters(), writer.call_body(&arrays, &sizes)?);

    let array_parameters = arrays.iter().map(|name| format!("{name}: &Array"));
    let traced = list(array_parameters.chain(sizes.iter().map(|name| format!("{name}: i128"))));
    let kernels = writer.kernel_table();
    let (imports, helpers) = (support::imports(&writer.items), support::helpers(&writer.items));
    let (target, size_count, output_count) = (&plan.target, sizes.len(), plan.outputs.len());
    let [skip, allow] = ATTRIBUTES;
    let (call_body, body) = (indent(&call_body, 2), indent(&body, 1));
    Ok(format!(
        "\
// Written by restride, for mlx-rs 0.33. Target: {target}.

{imports}
type Compiled = Box<dyn FnMut(&[Array]) -> Result<Vec<Array>>>;

/// The program. It is compiled once for each set of sizes, so keep it between calls.
#[derive(Default)]
pub struct Program {{
    compiled: HashMap<[i128; {size_count}], Compiled>,
}}

impl Program {{
    /// Checks the arguments and returns the outputs, which are lazy like any MLX array.
    {skip}
    {allow}
    pub fn call({parameters}) -> Result<[Array; {output_count}]> {{
{call_body}    }}
}}

{skip}
{allow}
fn trace({traced}) -> Result<Vec<Array>> {{
{body}}}
{helpers}{kernels}"
    ))
}

struct Writer<'a> {
    plan: &'a Plan,
    names: Names,
    /// The parameter for each input.
    inputs: Vec<String>,
    /// The variable for each named dimension and `int` input.
    sizes: BTreeMap<Arc<str>, String>,
    /// The sizes that the code so far refers to.
    mentioned: BTreeSet<Arc<str>>,
    /// For each step so far, its variable, or its expression if that is written in place.
    values: Vec<String>,
    items: BTreeSet<Item>,
    /// The statements so far of the function that is being written.
    lines: Vec<String>,
    /// The variable that holds each part of a formula in that function.
    formulas: BTreeMap<String, String>,
    /// The variable that holds each shared part of a formula.
    shared_formulas: FxHashMap<Dim, String>,
    /// The variable that holds the results of each kernel, by its number and its operands.
    launches: FxHashMap<(usize, Vec<StepId>), String>,
}

impl<'a> Writer<'a> {
    fn new(plan: &'a Plan) -> Writer<'a> {
        let is_reserved = |word: &str| {
            RESERVED.split(' ').any(|own| own == word) || support::FUNCTIONS.contains(&word)
        };
        // rustc warns of other letters that look like these.
        let mut names = Names::new(|c| c.is_ascii_alphabetic(), is_reserved);
        let inputs: Vec<String> =
            plan.inputs.iter().map(|input| names.fresh(&input.name)).collect();
        let integers = plan.inputs.iter().zip(&inputs).filter(|(input, _)| input.ty.is_none());
        let sizes = integers.map(|(input, own)| (input.name.clone(), own.clone())).collect();
        let items = [Item::HashMap, Item::Array, Item::Result, Item::Compile].into();
        let (mentioned, values, lines, formulas, shared_formulas, launches) = Default::default();
        let mut writer = Writer {
            plan,
            names,
            inputs,
            sizes,
            mentioned,
            values,
            items,
            lines,
            formulas,
            shared_formulas,
            launches,
        };
        for (name, _, _) in writer.dimensions() {
            writer.size_name(&name);
        }
        writer.mentioned.clear();
        writer
    }

    /// Each named dimension, with the input and the axis that give its value.
    fn dimensions(&self) -> Vec<(Arc<str>, usize, usize)> {
        let (mut found, mut seen) = (Vec::new(), BTreeSet::new());
        for (position, input) in self.plan.inputs.iter().enumerate() {
            for (axis, length) in input.ty.iter().flat_map(|ty| ty.shape.iter()).enumerate() {
                let name = length.name().filter(|name| *length == Dim::named(name));
                if let Some(name) = name.filter(|name| seen.insert(*name)) {
                    found.push((name.clone(), position, axis));
                }
            }
        }
        found
    }

    fn size_name(&mut self, name: &Arc<str>) -> String {
        self.mentioned.insert(name.clone());
        self.sizes.entry(name.clone()).or_insert_with(|| self.names.fresh(name)).clone()
    }

    fn is_variable(&self, id: StepId) -> bool {
        !matches!(self.plan.steps[id].call, Call::Input(_) | Call::Scalar(_))
    }

    /// The step's value where a call takes a reference.
    fn argument(&self, id: StepId) -> String {
        format!("{}{}", if self.is_variable(id) { "&" } else { "" }, self.values[id])
    }

    /// The step's value as an `Array` of its own.
    fn owned(&self, id: StepId) -> String {
        let is_fresh = matches!(self.plan.steps[id].call, Call::Scalar(_));
        format!("{}{}", self.values[id], if is_fresh { "" } else { ".clone()" })
    }

    fn trace_body(&mut self) -> Result<Vec<String>> {
        let plan = self.plan;
        let mut hazards = vec![BTreeSet::new(); plan.steps.len()];
        for workaround in &plan.workarounds {
            hazards[workaround.step].insert(workaround.hazard.name());
        }
        for (step, hazards) in plan.steps.iter().zip(hazards) {
            let value = match step.call {
                Call::Input(position) => self.inputs[position].clone(),
                Call::Scalar(_) => self.step(step)?,
                _ => {
                    let value = self.step(step)?;
                    let name = match &step.origin.name {
                        Some(name) => self.names.fresh(name),
                        None => self.names.numbered("t"),
                    };
                    let mut line = format!("let {name} = {value};");
                    if !hazards.is_empty() {
                        line += &format!(" // avoids {}", list(hazards));
                    }
                    self.lines.push(line);
                    name
                }
            };
            self.values.push(value);
        }
        let roots = plan.roots();
        self.lines.push(format!("Ok(vec![{}])", list(roots.map(|id| self.owned(id)))));
        Ok(self.take_lines())
    }

    fn take_lines(&mut self) -> Vec<String> {
        self.formulas.clear();
        self.shared_formulas.clear();
        std::mem::take(&mut self.lines)
    }

    fn arrays_in_use(&self) -> Vec<String> {
        let position = |call: &Call| if let Call::Input(at) = *call { Some(at) } else { None };
        let used: BTreeSet<_> =
            self.plan.steps.iter().filter_map(|step| position(&step.call)).collect();
        used.into_iter().map(|position| self.inputs[position].clone()).collect()
    }

    fn parameters(&self) -> String {
        let inputs = self.plan.inputs.iter().zip(&self.inputs).map(|(input, name)| {
            format!("{name}: {}", if input.ty.is_some() { "&Array" } else { "i64" })
        });
        list(["&mut self".to_string()].into_iter().chain(inputs))
    }

    fn call_body(&mut self, arrays: &[String], sizes: &[String]) -> Result<Vec<String>> {
        let checks = self.checks();
        let mut lines = self.size_bindings()?;
        lines.extend(checks);

        let elements = (0..arrays.len()).map(|at| format!("&arrays[{at}]"));
        let traced = list(elements.chain(sizes.iter().cloned()));
        let parameter = if arrays.is_empty() { "_" } else { "arrays" };
        let (key, clones) =
            (list(sizes), list(arrays.iter().map(|name| format!("{name}.clone()"))));
        lines.extend([
            String::new(),
            format!("let body = move |{parameter}: &[Array]| trace({traced});"),
            format!("let compiled = self.compiled.entry([{key}]).or_insert_with(|| Box::new(compile(body, false)));"),
            format!("let arrays: &[Array] = &[{clones}];"),
            "let results = compiled(arrays).map_err(|error| {".into(),
            "    // `compile` keeps a trace that failed, and hides the cause.".into(),
            format!("    self.compiled.remove(&[{key}]);"),
            "    body(arrays).err().unwrap_or(error)".into(),
            "})?;".into(),
        ]);
        let outputs = self.plan.outputs.len();
        for (at, check) in (outputs..).zip(&self.plan.assertions) {
            self.items.extend([Item::Require, Item::Holds, Item::ToException]);
            lines.push(format!("require(holds(&results[{at}])?, {:?})?;", check.message));
        }
        lines.push("Ok(std::array::from_fn(|position| results[position].clone()))".into());
        Ok(lines)
    }

    fn checks(&mut self) -> Vec<String> {
        let plan = self.plan;
        for (position, input) in plan.inputs.iter().enumerate() {
            let Some(ty) = &input.ty else { continue };
            self.items.insert(Item::Check);
            let shape = list(ty.shape.iter().map(|length| self.size(length)));
            let (dtype, array) = (self.dtype(ty.dtype), &self.inputs[position]);
            self.lines.push(format!("check({:?}, {array}, {dtype}, &[{shape}])?;", input.name));
        }
        for requirement in &plan.requirements {
            self.items.insert(Item::Require);
            let condition = self.condition(&requirement.cond);
            self.lines.push(format!("require({condition}, {:?})?;", requirement.message));
        }
        self.take_lines()
    }

    /// Gives a value to each size. It must come last, when all that are mentioned are known.
    fn size_bindings(&mut self) -> Result<Vec<String>> {
        let (mut lines, mut unbound) = (Vec::new(), self.mentioned.clone());
        for (input, name) in self.plan.inputs.iter().zip(&self.inputs) {
            match input.ty {
                Some(_) => {}
                None if unbound.remove(&input.name) => {
                    lines.push(format!("let {name} = i128::from({name});"));
                }
                None => lines.push(format!("let _ = {name};")),
            }
        }
        for (name, position, axis) in self.dimensions() {
            unbound.remove(&name);
            self.items.insert(Item::Length);
            let (size, array) = (&self.sizes[&name], &self.inputs[position]);
            let input = &self.plan.inputs[position].name;
            lines.push(format!("let {size} = length({input:?}, {array}, {axis})?;"));
        }
        if let Some(name) = unbound.first() {
            bail!("no input has an axis of length `{name}`, so a call cannot find it");
        }
        Ok(lines)
    }
}

fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

fn indent(lines: &[String], depth: usize) -> String {
    let margin = |line: &str| "    ".repeat(if line.is_empty() { 0 } else { depth });
    lines.iter().map(|line| format!("{}{line}\n", margin(line))).collect()
}
