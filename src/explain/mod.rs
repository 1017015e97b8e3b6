//! What the optimizer did to a program, why that is right, and what it saves.

mod chain;
mod counterparts;
mod finite;
mod hazards;
mod json;
mod page;
mod replay;
mod text;

use crate::back::emit::Listing;
use crate::error::{Error, Result};
use crate::ir::{Dim, Program};
use crate::pipeline::{Optimized, Options, observe, prepared};
use crate::search::rules::Rule;
use crate::search::saturate::{RuleWork, Stop};
use chain::Step;
use hazards::Avoided;

/// A report on one run of the optimizer. It prints as text.
#[derive(Clone, Debug)]
pub struct Explanation {
    options: Options,
    /// With its gradients expanded.
    written: Program,
    /// Whether the figures rest on typical sizes.
    is_symbolic: bool,
    optimized: Optimized,
    /// The program as written, only lowered.
    before: Listing,
    after: Listing,
    /// What `--assume-finite` would gain, if it is off and would.
    speedup_if_finite: Option<f64>,
    steps: Vec<Step>,
    hazards: Vec<Avoided>,
    /// A name, and the text that the program was read from.
    source: (String, String),
}

/// Optimizes a program as [`optimize`](crate::optimize) does, and reports on that.
///
/// ```
/// use restride::{Options, Program, explain};
///
/// let program = Program::parse(r#"(input x float32 (n)) (output (flip (exp (get x "::-1"))))"#)?;
/// let explanation = explain(&program, &Options::default())?;
/// assert!(explanation.to_string().contains("flip-of-flip"));
/// # Ok::<(), restride::Error>(())
/// ```
pub fn explain(program: &Program, options: &Options) -> Result<Explanation> {
    let mut written = prepared(program, options)?.into_owned();
    let is_symbolic =
        written.inputs().any(|(_, ty)| ty.is_none_or(|ty| ty.known_shape().is_none()));
    if is_symbolic && options.generator()?.is_some() {
        written = at_typical_sizes(&written)?;
    }
    let mut recorder = chain::Recorder::default();
    let optimized = observe(&written, options, &mut recorder)?;
    let (before, after) = (lowered(&written, options)?, optimized.listing());
    Ok(Explanation {
        speedup_if_finite: finite::speedup(&written, options, &after.work())?,
        steps: recorder.finish()?,
        hazards: hazards::avoided(&written, &options.target, &before, &after),
        options: options.clone(),
        written,
        is_symbolic,
        optimized,
        before,
        after,
        source: ("program".into(), String::new()),
    })
}

fn lowered(program: &Program, options: &Options) -> Result<Listing> {
    Ok(observe(program, &options.clone().budget(0).kernels(false), &mut ())?.listing())
}

/// Kernels are generated for numbers, so those of a typical call stand in for the others.
fn at_typical_sizes(program: &Program) -> Result<Program> {
    let numbers = program.inputs().map(|(name, ty)| match ty {
        Some(ty) => ty.shape().iter().map(Dim::typical).collect(),
        None => vec![Dim::integer(name).typical()],
    });
    program.at_sizes(&numbers.collect::<Vec<_>>()).map_err(|cause| {
        Error::new(format!(
            "to see its kernels, give the program sizes; typical ones do not suit it: {cause}"
        ))
    })
}

/// What one rule did in the search, and for the result.
struct RuleUse<'a> {
    rule: &'a Rule,
    work: RuleWork,
    /// How many steps of the chain are its.
    used: usize,
}

impl Explanation {
    /// Gives the report a title, and the text that the program was parsed from, for it to quote.
    pub fn source(self, name: &str, text: &str) -> Explanation {
        Explanation { source: (name.into(), text.into()), ..self }
    }

    /// Puts in the place of "before" a program that still has the ops which a front end opened.
    #[doc(hidden)]
    pub fn written_as(self, program: &Program) -> Result<Explanation> {
        let written = prepared(program, &self.options)?.into_owned();
        let before = lowered(&written, &self.options)?;
        let hazards = hazards::avoided(&written, &self.options.target, &before, &self.after);
        Ok(Explanation { written, before, hazards, ..self })
    }

    /// The result that the report is about.
    pub fn optimized(&self) -> &Optimized {
        &self.optimized
    }

    /// The report as JSON.
    pub fn json(&self) -> String {
        format!("{:#}\n", self.to_json())
    }

    /// The report as one HTML page that loads nothing else.
    pub fn html(&self) -> String {
        page::render(&self.to_json())
    }

    /// Every rule, by position.
    fn rule_uses(&self) -> Vec<RuleUse<'_>> {
        let rules = self.options.rules.iter().zip(&self.optimized.report.rules);
        let mut uses: Vec<_> = rules.map(|(rule, &work)| RuleUse { rule, work, used: 0 }).collect();
        self.steps.iter().for_each(|step| uses[step.rule].used += 1);
        uses
    }

    /// The rules that fired, dearest first.
    fn fired(&self) -> Vec<RuleUse<'_>> {
        let mut fired = self.rule_uses();
        fired.retain(|each| each.work.fired > 0);
        fired.sort_by_key(|each| std::cmp::Reverse(each.work.terms_added));
        fired
    }

    /// Why the search stopped, in a word and in a sentence.
    fn stop(&self) -> (&'static str, &'static str) {
        match self.optimized.report.stop {
            Stop::Saturated => ("saturated", "No rule had anything more to add."),
            Stop::Passes => ("passes", "The search made its last pass while rules still applied."),
            Stop::Terms if self.options.budget == 0 => ("budget", "The budget is 0: no search."),
            Stop::Terms => {
                ("budget", "The search spent its budget; a larger one may find a faster form.")
            }
        }
    }

    /// What a reader must know of the figures.
    fn caveat(&self) -> String {
        let mut caveat = String::from("These are predictions of the cost model, not measurements.");
        if self.is_symbolic {
            let [length, integer] = [Dim::named("n"), Dim::integer("k")].map(|dim| dim.typical());
            caveat +=
                &format!(" A named length counts as {length}, and an int input as {integer}.");
        }
        if let Some(speedup) = self.speedup_if_finite {
            caveat += &format!(" {}", finite::advice(speedup));
        }
        caveat
    }
}
