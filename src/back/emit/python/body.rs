//! The statements of the traced function.

use rustc_hash::FxHashMap;

use super::calls::absorbs;
use super::helpers::Helper;
use super::opaque::gives_sequence;
use super::{Binding, Code, Writer, literals};
use crate::back::plan::{Call, Instead, Step, StepId};
use crate::ir::Dim;
use crate::mlx::Hazard;

/// An expression longer than this gets a variable.
const MAX_INLINE: usize = 48;

impl Writer<'_> {
    /// Checks the arguments, reads the named dimensions, and checks the requirements.
    pub(super) fn check_arguments(&mut self) {
        let plan = self.plan;
        let mut unchecked = Vec::new();
        for (position, input) in plan.inputs.iter().enumerate() {
            let Some(ty) = &input.ty else { continue };
            self.helpers.insert(Helper::Check);
            let parameter = self.parameters[position].clone();
            let is_read = |length: &Dim| self.formulas.contains_key(length);
            let ready: Vec<bool> =
                ty.shape.iter().map(|n| n.known().is_some() || is_read(n)).collect();
            let lengths = ty.shape.iter().zip(&ready);
            let shape: Vec<String> = lengths
                .map(|(n, &ready)| if ready { self.dim(n) } else { "None".into() })
                .collect();
            let (name, dtype) = (literals::string(&input.name), literals::dtype(ty.dtype));
            let check = format!("_check({name}, {parameter}, {dtype}");
            self.line(format!("{check}, {})", literals::tuple(&shape)));
            let mut is_checked = true;
            for (axis, length) in ty.shape.iter().enumerate().filter(|(axis, _)| !ready[*axis]) {
                if length.name().is_some() && !self.formulas.contains_key(length) {
                    let variable = self.dim(length);
                    self.line(format!("{variable} = {parameter}.shape[{axis}]"));
                } else {
                    is_checked = false;
                }
            }
            if !is_checked {
                unchecked.push((check, &ty.shape));
            }
        }
        for (check, shape) in unchecked {
            let shape = self.shape(shape);
            self.line(format!("{check}, {shape})"));
        }
        for requirement in &plan.requirements {
            let cond = self.condition(&requirement.cond);
            let error = if requirement.about_index { "IndexError" } else { "ValueError" };
            self.line(format!("if not ({cond}):"));
            self.line(format!("    raise {error}({})", literals::string(&requirement.message)));
        }
    }

    /// Writes every step and the `return`. Gives the line of each step, counted in the body.
    pub(super) fn write_steps(&mut self) -> Vec<usize> {
        let steps = &self.plan.steps[..];
        let mut notes = vec![Vec::new(); steps.len()];
        for workaround in &self.plan.workarounds {
            notes[workaround.step].push(workaround.hazard.name());
        }
        let (variables, inline_user) = self.choose_variables();
        let mut lines = vec![None; steps.len()];
        let (mut opaque_calls, mut kernel_calls) = (FxHashMap::default(), FxHashMap::default());
        for (id, (step, variable)) in steps.iter().zip(variables).enumerate() {
            let is_data = matches!(step.call, Call::Input(_) | Call::Scalar(_));
            let call = if self.absorbed[id] { None } else { self.call(step) };
            let is_short = |call: &Code| call.text.len() <= MAX_INLINE && notes[id].is_empty();
            if self.absorbed[id]
                || is_data
                || call.as_ref().is_some_and(|call| inline_user[id] && is_short(call))
            {
                self.codes.push(call.unwrap_or(Code::atom(String::new())));
                self.is_variable.push(matches!(step.call, Call::Input(_)));
                continue;
            }
            let variable = variable.unwrap_or_else(|| self.names.numbered("t"));
            self.enter_stream(step.on_cpu);
            match (call, &step.call) {
                (Some(call), _) => self.assign(&variable, step, &call),
                (None, Call::Opaque { call, result }) => {
                    let results = opaque_calls.entry((call, &step.operands)).or_insert_with(|| {
                        let operands: Vec<String> =
                            step.operands.iter().map(|&x| self.code(x).text).collect();
                        let text = self.opaque(call, &operands);
                        if !gives_sequence(call) {
                            return text;
                        }
                        let results = self.names.numbered("results");
                        self.line(format!("{results} = {text}"));
                        results
                    });
                    if gives_sequence(call) {
                        self.line(format!("{variable} = {results}[{result}]"));
                    } else {
                        let text = std::mem::replace(results, variable.clone());
                        self.line(format!("{variable} = {text}"));
                    }
                }
                (None, &Call::Generated { kernel, result }) => {
                    let results =
                        kernel_calls.entry((kernel, &step.operands)).or_insert_with(|| {
                            let call = format!("_kernel[{kernel}]({})", self.list(&step.operands));
                            if self.plan.kernels[kernel].results.len() == 1 {
                                return call;
                            }
                            let results = self.names.numbered("results");
                            self.line(format!("{results} = {call}"));
                            results
                        });
                    self.line(format!("{variable} = {results}[{result}]"));
                }
                (None, _) => self.set(&variable, step),
            }
            notes[id].retain(|&hazard| hazard != Hazard::Float64OnGpu.name());
            if let Some(line) = self.body.last_mut().filter(|_| !notes[id].is_empty()) {
                line.push_str(&format!("  # avoids {}", notes[id].join(", ")));
            }
            lines[id] = Some(self.body.len() - 1);
            self.codes.push(Code::atom(variable));
            self.is_variable.push(true);
        }
        self.enter_stream(false);
        self.write_return();

        // A step without a line of its own is on that of its first user.
        let mut found = vec![self.body.len() - 1; steps.len()];
        for (id, step) in steps.iter().enumerate().rev() {
            found[id] = lines[id].unwrap_or(found[id]);
            step.operands
                .iter()
                .for_each(|&operand| found[operand] = found[operand].min(found[id]));
        }
        found
    }

    /// The variable of each named step, and whether a step may be written inside its one user.
    fn choose_variables(&mut self) -> (Vec<Option<String>>, Vec<bool>) {
        let steps = &self.plan.steps[..];
        let mut uses = vec![0; steps.len()];
        for root in self.plan.roots() {
            uses[root] += 1 + usize::from(steps[root].on_cpu);
        }
        for step in steps {
            for &operand in &step.operands {
                let repeats = step.bypass.is_some() || matches!(step.call, Call::Opaque { .. });
                uses[operand] += 1 + usize::from(repeats || step.on_cpu != steps[operand].on_cpu);
            }
        }
        let inline = steps.iter().zip(uses);
        let inline: Vec<bool> = inline
            .map(|(s, uses)| uses == 1 && s.origin.name.is_none() && s.bypass.is_none())
            .collect();
        for step in steps {
            if step.operands.iter().all(|&id| inline[id] && absorbs(step, &steps[id])) {
                step.operands.iter().for_each(|&id| self.absorbed[id] = true);
            }
        }
        let variable = |step: &Step| match step.call {
            Call::Input(_) | Call::Scalar(_) => None,
            _ => step.origin.name.as_ref().map(|name| self.names.fresh(name)),
        };
        (steps.iter().map(variable).collect(), inline)
    }

    fn enter_stream(&mut self, on_cpu: bool) {
        if on_cpu && !self.on_cpu {
            self.line("with mx.stream(mx.cpu):".into());
        }
        self.on_cpu = on_cpu;
    }

    fn assign(&mut self, variable: &str, step: &Step, call: &Code) {
        let Some(bypass) = &step.bypass else { return self.line(format!("{variable} = {call}")) };
        let instead = match bypass.result {
            Instead::FirstOperand => self.code(step.operands[0]).text,
            Instead::Zeros => self.zeros(step),
        };
        let when = self.condition(&bypass.when);
        self.line(format!("{variable} = {instead} if {when} else {call}"));
    }

    /// `x[i] = v` rebinds the Python object `x`, so it needs an object of its own.
    fn set(&mut self, variable: &str, step: &Step) {
        let (subscript, value) = self.update(step);
        self.line(format!("{variable} = {}", self.own_handle(step.operands[0])));
        let assignment = format!("{variable}[{subscript}] = {value}");
        let Some(bypass) = &step.bypass else { return self.line(assignment) };
        let when = self.condition(&bypass.when);
        self.line(format!("if not ({when}):"));
        self.line(format!("    {assignment}"));
    }

    /// A new Python object for the step's array. No data is copied.
    fn own_handle(&self, id: StepId) -> String {
        let code = self.code(id);
        if self.is_variable[id] {
            format!("{}.__copy__()", code.within(Binding::Atom))
        } else {
            code.text
        }
    }

    fn write_return(&mut self) {
        let mut returned = vec![false; self.plan.steps.len()];
        let result = |id: StepId| {
            let step = &self.plan.steps[id];
            let may_alias =
                step.bypass.is_some() || matches!(step.call, Call::Input(_) | Call::Opaque { .. });
            let repeated = std::mem::replace(&mut returned[id], true);
            if may_alias || repeated { self.own_handle(id) } else { self.code(id).text }
        };
        let results: Vec<String> = self.plan.roots().map(result).collect();
        self.line(format!("return {}", literals::tuple(&results)));
    }
}
