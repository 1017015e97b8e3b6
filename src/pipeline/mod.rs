//! The way through: a program in, code for a target out.

mod dump;
mod segments;
mod trials;

use std::{borrow::Cow, path::PathBuf};

use crate::back::emit;
use crate::back::launches::Launches;
use crate::back::plan::{Plan, Recipe};
use crate::check::audit::audit;
use crate::error::{Result, bail};
use crate::front::builder::with_bounds_checks;
use crate::ir::{Graph, Program, Value};
use crate::kernel::{Dialect, Kernel};
use crate::mlx::{Device, Hazard, Target};
use crate::schedule::{Generator, Schedule, reformed};
use crate::search::egraph::Terms;
use crate::search::extract::{Extracted, extract};
use crate::search::rules::{Licence, Rules};
use crate::search::saturate::{Firing, Report, Stop, saturate};
use dump::Dump;
pub use trials::Forecast;

/// The terms that rules may add for each op of the program, unless the caller says otherwise.
pub(crate) const DEFAULT_BUDGET: usize = 8;

/// A program smaller than this gets the budget of one this large.
const SMALLEST_BUDGETED: usize = 100;

/// What to optimize for. The default suits every supported MLX release and device.
#[derive(Clone, Debug)]
pub struct Options {
    pub(crate) target: Target,
    pub(crate) exact: bool,
    pub(crate) assume_finite: bool,
    check_bounds: bool,
    pub(crate) kernels: bool,
    pub(crate) rules: Rules,
    pub(crate) budget: usize,
    dump: Option<PathBuf>,
}

impl Default for Options {
    fn default() -> Options {
        let (target, rules) = Default::default();
        Options {
            target,
            exact: false,
            assume_finite: false,
            check_bounds: false,
            kernels: false,
            rules,
            budget: DEFAULT_BUDGET,
            dump: None,
        }
    }
}

impl Options {
    /// The MLX releases and devices on which the result must be right.
    pub fn target(self, target: Target) -> Options {
        Options { target, ..self }
    }

    /// Whether to use only rewrites that keep every bit.
    pub fn exact(self, exact: bool) -> Options {
        Options { exact, ..self }
    }

    /// Whether rewrites may assume that no value of the program is NaN or infinite, so that a
    /// product with zero is zero. Where one is, a result that would have been NaN may be a number.
    pub fn assume_finite(self, assume_finite: bool) -> Options {
        Options { assume_finite, ..self }
    }

    /// Whether an index that is out of range at run time is an error.
    pub fn check_bounds(self, check_bounds: bool) -> Options {
        Options { check_bounds, ..self }
    }

    /// Whether to generate kernels. The target must then have one kind of device.
    pub fn kernels(self, kernels: bool) -> Options {
        Options { kernels, ..self }
    }

    /// The rewrite rules, in place of the shipped ones alone.
    pub fn rules(self, rules: Rules) -> Options {
        Options { rules, ..self }
    }

    /// How many terms the rules may add to the e-graph for each op of the program.
    /// With 0 the program is only lowered.
    pub fn budget(self, terms_per_op: usize) -> Options {
        Options { budget: terms_per_op, ..self }
    }

    /// Makes [`optimize`] write each stage to a new, numbered folder in this one. Without this,
    /// the environment variable `RESTRIDE_DUMP` may name the folder.
    pub fn dump(self, folder: impl Into<PathBuf>) -> Options {
        Options { dump: Some(folder.into()), ..self }
    }

    /// How kernels are generated, if they are asked for.
    pub(crate) fn generator(&self) -> Result<Option<Generator>> {
        let dialect = match self.target.only_device() {
            _ if !self.kernels => return Ok(None),
            Some(Device::Cpu) => Dialect::C,
            Some(Device::Cuda) => Dialect::Cuda,
            Some(Device::Metal) => Dialect::Metal,
            Some(Device::Gpu) | None => {
                bail!("kernels are generated for one kind of device: name cpu, cuda or metal")
            }
        };
        Ok(Some(Generator { dialect, exact: self.exact, without_mlx: false }))
    }
}

/// A program in its cheapest form for a target, ready to be written out.
#[derive(Clone, Debug)]
pub struct Optimized {
    program: Program,
    schedule: Schedule,
    plan: Plan,
    generator: Option<Generator>,
    pub(crate) report: Report,
    may_use_tf32: bool,
}

/// Watches the optimizer at work on each segment of a program, and has no say in it.
pub(crate) trait Observer {
    fn rewriting(&mut self, _: &Terms, _: Firing) {}

    fn saturated(&mut self, _: &Terms) {}

    /// Gets the segment as it was written, and as it was extracted.
    fn extracted(&mut self, _: (&Graph, &[Value]), _: &Extracted) {}
}

impl Observer for () {}

/// Finds the cheapest form of a program that the target runs correctly.
///
/// The same program and options always give the same result.
///
/// ```
/// use restride::{Options, Program, optimize};
///
/// let program = Program::parse(r#"(input x float32 (n)) (output (flip (exp (get x "::-1"))))"#)?;
/// let optimized = optimize(&program, &Options::default())?;
/// assert!(optimized.program().to_string().contains("(output (exp x))"));
/// # Ok::<(), restride::Error>(())
/// ```
pub fn optimize(program: &Program, options: &Options) -> Result<Optimized> {
    let program = prepared(program, options)?;
    let Some(mut dump) = Dump::start(&program, options) else {
        return observe(&program, options, &mut ());
    };
    let result = observe(&program, options, &mut dump);
    dump.finish(&result);
    result
}

/// The program that the search starts from.
pub(crate) fn prepared<'a>(program: &'a Program, options: &Options) -> Result<Cow<'a, Program>> {
    if !options.check_bounds {
        return Ok(Cow::Borrowed(program));
    }
    let checked = with_bounds_checks(program)?;
    Ok(Cow::Owned(checked.with_graph(&checked.graph, &checked.roots())))
}

/// Optimizes a [`prepared`] program.
pub(crate) fn observe(
    program: &Program,
    options: &Options,
    observer: &mut dyn Observer,
) -> Result<Optimized> {
    let mut report = Report::default();
    let licence = Licence { exact: options.exact, assume_finite: options.assume_finite };
    let (written, wanted) = (program, options.generator()?);
    // Kernels for symbolic sizes are made when a call gives the numbers.
    let generator = wanted.filter(|_| !written.is_symbolic());
    let mut program = segments::rewrite(written, |graph, roots| {
        let mut egraph = Terms::of(graph, roots);
        let budget = options.budget.saturating_mul(graph.len().max(SMALLEST_BUDGETED));
        let witness = &mut |egraph: &Terms, firing: Firing| observer.rewriting(egraph, firing);
        report.absorb(saturate(&mut egraph, &options.rules, licence, budget, witness));
        observer.saturated(&egraph);
        let extracted = extract(&egraph, &options.target, generator)?;
        observer.extracted((graph, roots), &extracted);
        Ok(extracted)
    })?;
    log::info!("{} terms in {} passes: {:?}", report.terms, report.passes, report.stop);
    if report.stop == Stop::Terms && options.budget > 0 {
        log::warn!(
            "the search spent its budget; the result is right, but a larger budget may find a faster one"
        );
    }
    if let Some(generator) = generator
        && let Some((graph, roots)) = reformed(&program.graph, &program.roots(), generator)?
    {
        program = program.with_graph(&graph, &roots);
    }
    let schedule = match (options.budget, generator) {
        (0, None) => Schedule::as_written(&program.graph, &program.roots(), &options.target)?,
        _ => Schedule::of(&program.graph, &program.roots(), &options.target, generator)?,
    };
    let mut plan = Plan::of(&program, &schedule);
    if wanted.is_some() && (generator.is_none() || !plan.kernels.is_empty()) {
        let Options { exact, assume_finite, budget, .. } = *options;
        let rules = options.rules.users_text();
        plan.recipe =
            Some(Recipe { program: written.clone(), exact, assume_finite, budget, rules });
    }
    let findings = audit(&plan, &options.target);
    if let Some(finding) = findings.iter().find(|finding| finding.hazard != Hazard::Tf32Product) {
        bail!("this is a bug in restride: {finding}");
    }
    let may_use_tf32 = !findings.is_empty();
    Ok(Optimized { program, schedule, plan, generator, report, may_use_tf32 })
}

impl Optimized {
    /// The extracted program.
    pub fn program(&self) -> &Program {
        &self.program
    }

    /// Whether the search stopped at its budget. The result is right all the same, but a larger
    /// [`Options::budget`] might find a faster one.
    pub fn budget_spent(&self) -> bool {
        self.report.stop == Stop::Terms
    }

    /// Whether the target includes CUDA and the program has a float32 matrix product or
    /// convolution. MLX computes those in TF32 unless the environment has `MLX_ENABLE_TF32=0`.
    pub fn may_use_tf32(&self) -> bool {
        self.may_use_tf32
    }

    #[cfg(feature = "mlx")]
    pub(crate) fn plan(&self) -> &Plan {
        &self.plan
    }

    /// The generated kernels, each once. A program with symbolic sizes has none until it is called.
    pub fn kernels(&self) -> &[Kernel] {
        &self.plan.kernels
    }

    /// The program for a host that launches the kernels itself, unless it needs an op of MLX's.
    #[doc(hidden)]
    pub fn launches(&self) -> Result<Option<Launches>> {
        let of = |generator| Launches::of(&self.program, &self.plan.target, generator);
        self.generator.map_or(Ok(None), of)
    }

    /// A Python module that imports only `mlx.core`, and `restride` if kernels are generated.
    pub fn python(&self) -> Result<String> {
        Ok(emit::python(&self.plan))
    }

    /// The extracted program as a graph in Graphviz's language.
    pub fn dot(&self) -> String {
        self.listing().to_dot()
    }

    /// The extracted program as a list of ops in JSON.
    pub fn json(&self) -> String {
        format!("{:#}\n", self.listing().to_json())
    }

    pub(crate) fn listing(&self) -> emit::Listing {
        emit::Listing::of(&self.program, &self.schedule, &self.plan)
    }

    /// Rust source for mlx-rs. It can call a GPU's kernels, but not those of a CPU.
    pub fn rust(&self) -> Result<String> {
        emit::rust(&self.plan)
    }
}
