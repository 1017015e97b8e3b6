//! `restride rules prove`: proves rules for every axis length, with z3.

use std::fmt::Write;

use serde_json::json;

use super::{Format, Selection};
use crate::check::verify::prove::{Coverage, DEFAULT_RANK, Model, Verdict, prove, z3_version};
use crate::cli::failure::{Failure, Outcome};
use crate::cli::{output, progress};
use crate::error::Result;
use crate::parallel::in_parallel;
use crate::search::rules::{Body, Rule};

#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    selection: Selection,

    /// The most axes that an array has in a proof
    #[arg(long, default_value_t = DEFAULT_RANK as u8, value_parser = clap::value_parser!(u8).range(1..=6))]
    rank: u8,
}

const COVERAGE: &str = "\
A proof covers every axis length, start, step, count, width, shift and valid index, at the ranks
shown. Every dtype is covered up to rank 1; above that float32, and one dtype of each kind if the
rule asks about dtypes. A rule in Rust is proved for its samples, with their numbers of pieces.
";

const REALS_ONLY: &str = "\
marked `reals only` ignored rounding and overflow. Such a rule may be false
for floats: check it with `restride rules test`.
";

pub(super) fn run(args: &Args) -> Outcome {
    let loaded = args.selection.load()?;
    let rules = args.selection.among(&loaded)?;
    let version = z3_version()?;
    let bar = progress::bar(rules.len() as u64);
    let verdicts = in_parallel(&rules, |rule| {
        let verdict = prove(rule, args.rank.into());
        bar.inc(1);
        verdict
    });
    bar.finish_and_clear();
    let verdicts: Vec<Verdict> = verdicts.into_iter().collect::<Result<_>>()?;
    let report = Report { results: rules.into_iter().zip(verdicts).collect(), version };
    output::print(match args.selection.format {
        Format::Text => report.text(),
        Format::Json => format!("{:#}\n", report.json()),
    })?;
    match report.count("refuted") {
        0 => Ok(()),
        1 => Err(Failure::new("1 rule is refuted")),
        count => Err(Failure::new(format!("{count} rules are refuted"))),
    }
}

struct Report<'a> {
    results: Vec<(&'a Rule, Verdict)>,
    version: String,
}

impl Report<'_> {
    fn count(&self, wanted: &str) -> usize {
        self.results.iter().filter(|(_, verdict)| label(verdict) == wanted).count()
    }

    /// How many of the patterns, or of the rules in Rust, are proved, and how many there are.
    fn share(&self, in_rust: bool) -> (usize, usize) {
        let those =
            self.results.iter().filter(|(rule, _)| matches!(rule.body, Body::Coded(_)) == in_rust);
        (those.clone().filter(|(_, verdict)| label(verdict) == "proved").count(), those.count())
    }

    fn count_for_reals(&self) -> usize {
        self.results.iter().filter(|(_, verdict)| is_for_reals(verdict)).count()
    }

    fn text(&self) -> String {
        let mut text = String::new();
        let mut models = Vec::new();
        for (rule, verdict) in &self.results {
            let detail = match verdict {
                Verdict::Proved(coverage) => {
                    models.push(weakest_model(coverage));
                    summary(rule, coverage)
                }
                Verdict::TestedOnly(reason) => reason.clone(),
                Verdict::Refuted(found) => {
                    let lines = found.program.lines().map(|line| format!("\n    {line}"));
                    let program: String = lines.collect();
                    format!("counterexample\n    ; {}{program}", found.difference)
                }
            };
            let label = if is_for_reals(verdict) { "reals only" } else { label(verdict) };
            let _ = writeln!(text, "{label:<12}{}: {detail}", rule.name);
        }
        models.sort();
        models.dedup();
        if !models.is_empty() {
            text = format!("{text}\n{COVERAGE}");
        }
        for (name, meaning) in models.into_iter().map(describe) {
            let _ = writeln!(text, "  {name}: {meaning}");
        }
        match self.count_for_reals() {
            0 => {}
            count => text += &format!("\nOf the proofs, {count} {REALS_ONLY}"),
        }
        if let [(a, patterns @ 1..), (b, in_rust @ 1..)] =
            [false, true].map(|kind| self.share(kind))
        {
            text += &format!(
                "\nProved: {a} of {patterns} patterns, and {b} of {in_rust} rules in Rust.\n"
            );
        }
        let [proved, tested, refuted] = ["proved", "tested only", "refuted"].map(|l| self.count(l));
        let (total, version) = (self.results.len(), &self.version);
        let share = 100 * proved / total;
        format!(
            "{text}\n{proved} of {total} proved ({share}%), {tested} tested only, {refuted} refuted, \
             with z3 {version}\n"
        )
    }

    fn json(&self) -> serde_json::Value {
        let entry = |(rule, verdict): &(&Rule, Verdict)| {
            let mut entry = json!({"name": rule.name, "verdict": label(verdict).replace(' ', "_")});
            match verdict {
                Verdict::Proved(coverage) => {
                    entry["rank"] = json!(coverage.rank);
                    entry["rank_in_every_dtype"] = json!(coverage.rank_in_every_dtype);
                    entry["model"] = json!(describe(weakest_model(coverage)).0);
                    entry["reals_only"] = json!(coverage.reals_only);
                    entry["samples_only"] = json!(matches!(rule.body, Body::Coded(_)));
                    entry["splits_and_merges_only"] = json!(coverage.splits_and_merges_only);
                    entry["limit"] = json!(coverage.limit);
                }
                Verdict::TestedOnly(reason) => entry["reason"] = json!(reason),
                Verdict::Refuted(found) => {
                    entry["counterexample"] =
                        json!({"cause": found.difference, "program": found.program});
                }
            }
            entry
        };
        let share = |(proved, rules)| json!({"proved": proved, "rules": rules});
        json!({
            "patterns": share(self.share(false)),
            "in_rust": share(self.share(true)),
            "z3": self.version,
            "rules": self.results.iter().map(entry).collect::<Vec<_>>(),
            "proved": self.count("proved"),
            "reals_only": self.count_for_reals(),
            "tested_only": self.count("tested only"),
            "refuted": self.count("refuted"),
        })
    }
}

fn label(verdict: &Verdict) -> &'static str {
    match verdict {
        Verdict::Proved(_) => "proved",
        Verdict::TestedOnly(_) => "tested only",
        Verdict::Refuted(_) => "refuted",
    }
}

fn is_for_reals(verdict: &Verdict) -> bool {
    matches!(verdict, Verdict::Proved(coverage) if coverage.reals_only)
}

fn weakest_model(coverage: &Coverage) -> Model {
    coverage.models.last().copied().unwrap_or(Model::Uninterpreted)
}

fn summary(rule: &Rule, coverage: &Coverage) -> String {
    let samples = if matches!(rule.body, Body::Coded(_)) { ", for its samples" } else { "" };
    let reshapes =
        if coverage.splits_and_merges_only { ", for reshapes that split or merge" } else { "" };
    let limit = coverage.limit.as_ref().map(|why| format!(" ({why})")).unwrap_or_default();
    format!(
        "up to rank {}, {}{samples}{reshapes}{limit}",
        coverage.rank,
        describe(weakest_model(coverage)).0
    )
}

/// A model's name and what it assumes.
fn describe(model: Model) -> (&'static str, &'static str) {
    match model {
        Model::Uninterpreted => (
            "any arithmetic",
            "+ and * commute; unless the rule is exact, a sum, max or min may be reordered",
        ),
        Model::Ieee => ("IEEE floats", "IEEE 754 bit for bit, with one NaN; integers wrap"),
        Model::Reals => (
            "real numbers",
            "floats are reals, NaN or infinite: no rounding, overflow or sign of zero; integers wrap",
        ),
    }
}
