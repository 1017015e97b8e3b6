//! Runs random programs through the whole optimizer, against the reference interpreter.

#[cfg(test)]
mod launches;
mod reduce;

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::accuracy::Written;
use super::choices::Choices;
use super::counterexample::show;
use super::data::{Flavor, is_finite_throughout, lengths_in};
use super::programs::{Recipe, other_sizes};
use super::tester::seed_for;
use crate::ir::interpret::{Closeness, bind, compare};
use crate::ir::{DType, Program, Scalar, Sizes, Tensor, Type};
use crate::mlx::{Device, Target, Version};
use crate::pipeline::{DEFAULT_BUDGET, Options, optimize};
use crate::search::rules::{Rule, Rules};

/// The calls with which a program is tried; and while shrinking, when losing the failure costs more.
const CALLS: usize = 5;
const SHRINKING_CALLS: usize = 20;

/// Tries programs, each of which follows from its seed alone.
pub(crate) struct Fuzzer<'a> {
    rules: &'a Rules,
    planted: Vec<&'a Rule>,
}

/// What became of one seed.
pub(crate) enum Fuzzed {
    /// The optimized program gave the same results in every call.
    Agreed,
    /// There was nothing to compare, as when an index is out of range in every call.
    NeverRan,
    Failed(Box<Finding>),
}

/// A program that the optimizer gets wrong.
pub(crate) struct Finding {
    seed: u64,
    trial: Trial,
    fault: Fault,
}

#[derive(Clone)]
struct Trial {
    program: Program,
    sizes: Sizes,
    flags: Flags,
}

#[derive(Clone, Copy)]
struct Flags {
    mlx: Option<Version>,
    device: Option<Device>,
    exact: bool,
    assume_finite: bool,
    check_bounds: bool,
    budget: usize,
}

struct Fault {
    /// Shrinking keeps to one kind.
    kind: &'static str,
    detail: String,
    arguments: Vec<Tensor>,
}

impl<'a> Fuzzer<'a> {
    pub fn new(rules: &'a Rules) -> Fuzzer<'a> {
        // A user's rules are few among the shipped ones, and the least tried.
        let copies = |(at, rule)| vec![rule; if rules.is_shipped(at) { 1 } else { 40 }];
        Fuzzer { rules, planted: rules.iter().enumerate().flat_map(copies).collect() }
    }

    pub fn fuzz(&self, seed: u64) -> Fuzzed {
        let Some(trial) = self.draw(&mut choices_for(seed)) else { return Fuzzed::NeverRan };
        match self.run(&trial, seed, CALLS) {
            Ok(0) => Fuzzed::NeverRan,
            Ok(_) => Fuzzed::Agreed,
            Err(fault) => Fuzzed::Failed(Box::new(Finding { seed, trial, fault })),
        }
    }

    /// The smallest program that can be found with the same kind of fault.
    pub fn shrink(&self, mut finding: Finding) -> Finding {
        let (seed, kind) = (finding.seed, finding.fault.kind);
        let fails = |trial: Trial| {
            let fault =
                self.run(&trial, seed, SHRINKING_CALLS).err().filter(|own| own.kind == kind)?;
            Some(Finding { seed, trial, fault })
        };
        loop {
            let trial = finding.trial.clone();
            let mut smaller = reduce::smaller(&trial.program);
            match smaller.find_map(|program| fails(Trial { program, ..trial.clone() })) {
                Some(smaller) => finding = smaller,
                None => return finding,
            }
        }
    }

    fn draw(&self, choices: &mut Choices) -> Option<Trial> {
        let devices = [Device::Cpu, Device::Gpu, Device::Metal, Device::Cuda];
        let flags = Flags {
            mlx: choices.chance(60).then(|| choices.pick(Version::KNOWN)),
            device: choices.chance(60).then(|| choices.pick(&devices)),
            exact: choices.chance(35),
            assume_finite: choices.chance(20),
            check_bounds: choices.chance(10),
            budget: if choices.chance(5) { choices.below(2) } else { DEFAULT_BUDGET },
        };
        let recipe = Recipe { rules: &self.planted, planted: 25, symbolic: true };
        recipe.draw(choices).map(|(program, sizes)| Trial { program, sizes, flags })
    }

    /// How many of the calls could be compared.
    fn run(&self, trial: &Trial, seed: u64, calls: usize) -> Result<usize, Fault> {
        catch_unwind(AssertUnwindSafe(|| self.compare(trial, seed, calls))).unwrap_or_else(
            |cause| {
                let text = cause.downcast_ref::<String>().map(String::as_str);
                let text = text.or(cause.downcast_ref::<&str>().copied()).unwrap_or_default();
                Err(Fault::new("restride panics", text))
            },
        )
    }

    fn compare(&self, trial: &Trial, seed: u64, calls: usize) -> Result<usize, Fault> {
        let Trial { program, flags, .. } = trial;
        let optimized = optimize(program, &flags.options().rules(self.rules.clone()));
        let calls = trial.valid_calls(seed, calls);
        if calls.is_empty() {
            return Ok(0);
        }
        let optimized = optimized.map_err(|error| Fault::new("the optimizer fails", error))?;
        optimized.python().map_err(|error| Fault::new("no Python is written", error))?;
        optimized.rust().map_err(|error| Fault::new("no Rust is written", error))?;
        let optimized = optimized.program();
        let read_back = |program: &Program| {
            let read = Program::parse(&program.to_string());
            read.map_err(|error| Fault::new("a printed program does not read back", error))
        };
        let copies = [read_back(program)?, read_back(optimized)?];

        for (arguments, expected) in &calls {
            let fault = |kind, detail: String| Fault { kind, detail, arguments: arguments.clone() };
            let found = optimized.interpret(arguments);
            let found =
                found.map_err(|error| fault("the optimized program fails", error.to_string()))?;
            if let Some(difference) = first_difference(expected, &found)
                && (flags.exact || !is_as_accurate(program, arguments, expected, &found))
            {
                return Err(fault("the optimized program gives another result", difference));
            }
            for (copy, results) in copies.iter().zip([expected, &found]) {
                let difference = match copy.interpret(arguments) {
                    Ok(again) => first_difference(results, &again),
                    Err(error) => Some(error.to_string()),
                };
                let kind = "a printed program reads back as another";
                difference.map_or(Ok(()), |difference| Err(fault(kind, difference)))?;
            }
        }
        Ok(calls.len())
    }
}

impl Trial {
    /// The arguments and the results of those of `count` random calls that the program accepts.
    fn valid_calls(&self, seed: u64, count: usize) -> Vec<(Vec<Tensor>, Vec<Tensor>)> {
        let Trial { program, sizes, .. } = self;
        let flavors = {
            use Flavor::*;
            [Plain, Special, IllScaled, Plain, Wide].into_iter().cycle()
        };
        let choices = &mut choices_for(!seed);
        let call = |(number, flavor)| {
            let sizes =
                if number % CALLS < 3 { sizes.clone() } else { other_sizes(sizes, choices) };
            let arguments = arguments(program, &sizes, flavor, choices)?;
            if self.flags.assume_finite {
                let inputs: Vec<Option<&Tensor>> = arguments.iter().map(Some).collect();
                let sizes = bind(program, &arguments).ok()?;
                is_finite_throughout(&program.graph, &program.outputs, &inputs, &sizes)
                    .then_some(())?;
            }
            program.interpret(&arguments).ok().map(|results| (arguments, results))
        };
        flavors.take(count).enumerate().filter_map(call).collect()
    }
}

fn is_as_accurate(
    program: &Program,
    arguments: &[Tensor],
    expected: &[Tensor],
    found: &[Tensor],
) -> bool {
    let inputs: Vec<Option<&Tensor>> = arguments.iter().map(Some).collect();
    let (graph, roots) = (&program.graph, &program.outputs[..]);
    bind(program, arguments).is_ok_and(|sizes| {
        Written { graph, roots, inputs: &inputs, sizes: &sizes }.allows(expected, found)
    })
}

fn choices_for(seed: u64) -> Choices {
    Choices::random(seed_for(seed))
}

fn arguments(
    program: &Program,
    sizes: &Sizes,
    flavor: Flavor,
    choices: &mut Choices,
) -> Option<Vec<Tensor>> {
    let mut used = choices.inputs(&program.graph, &program.roots(), sizes, flavor)?.into_iter();
    let argument = |(name, ty): (&str, Option<&Type>)| match (used.next().flatten(), ty) {
        (Some(tensor), _) => Some(tensor),
        (None, Some(ty)) => {
            let shape = lengths_in(ty, sizes)?;
            Tensor::new(ty.dtype, &shape, vec![Scalar::Int(0); shape.iter().product()]).ok()
        }
        (None, None) => Tensor::new(DType::Int32, &[], [*sizes.get(name)?]).ok(),
    };
    program.inputs().map(argument).collect()
}

fn first_difference(expected: &[Tensor], found: &[Tensor]) -> Option<String> {
    if expected.len() != found.len() {
        return Some(format!("expected {} outputs, found {}", expected.len(), found.len()));
    }
    let differing = expected.iter().zip(found).enumerate().filter(|(_, (a, b))| a != b);
    // A difference in the sign of a zero may be forgiven, so a larger one says more.
    [Closeness::Tolerant, Closeness::Exact].into_iter().find_map(|closeness| {
        differing.clone().find_map(|(position, (expected, found))| {
            compare(expected, found, closeness).err().map(|why| format!("output {position}: {why}"))
        })
    })
}

impl Fault {
    fn new(kind: &'static str, detail: impl ToString) -> Fault {
        Fault { kind, detail: detail.to_string(), arguments: Vec::new() }
    }
}

impl Flags {
    fn options(self) -> Options {
        let target = self.mlx.into_iter().fold(Target::default(), Target::mlx);
        let target = self.device.into_iter().fold(target, Target::device);
        let options =
            Options::default().target(target).exact(self.exact).assume_finite(self.assume_finite);
        options.check_bounds(self.check_bounds).budget(self.budget)
    }
}

/// As `restride opt` takes them, each after a space.
impl fmt::Display for Flags {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let flags = [
            self.mlx.map(|version| format!("--mlx {version}")),
            self.device.map(|device| format!("--device {}", device.name())),
            self.exact.then(|| "--exact".into()),
            self.assume_finite.then(|| "--assume-finite".into()),
            self.check_bounds.then(|| "--check-bounds".into()),
            (self.budget != DEFAULT_BUDGET).then(|| format!("--budget {}", self.budget)),
        ];
        flags.iter().flatten().try_for_each(|flag| write!(f, " {flag}"))
    }
}

/// The program, with the rest as comments.
impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Finding { seed, trial, fault } = self;
        writeln!(f, "; counterexample from seed {seed}: {}", fault.kind)?;
        fault.detail.lines().try_for_each(|line| writeln!(f, "; {line}"))?;
        write!(f, "; restride opt -{}\n{}", trial.flags, trial.program)?;
        let mut arguments = trial.program.inputs().zip(&fault.arguments);
        arguments.try_for_each(|((name, _), value)| writeln!(f, "; {name} = {}", show(value)))
    }
}
