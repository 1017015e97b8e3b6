//! `restride rules test`: compares the two sides of each rule on many instances.

use serde_json::json;

use super::{Format, Selection};
use crate::check::verify::{Tested, Tester};
use crate::cli::failure::{Failure, Outcome};
use crate::cli::{output, progress};
use crate::parallel::in_parallel;
use crate::search::rules::Rule;

/// The random instances for each rule. There are many shipped rules, and they change little.
const SHIPPED_COUNT: usize = 300;
const USERS_COUNT: usize = 2000;

const UNMATCHED: &str =
    "no instance matched: the left side is never valid, or the guard never holds";

#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    selection: Selection,

    /// Random instances for each rule [default: 2000, or 300 for the shipped rules]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    count: Option<u32>,

    /// Another seed gives other random instances
    #[arg(long, default_value_t = 0)]
    seed: u64,

    /// Compute both sides on the linked MLX, and not on the reference interpreter
    #[arg(long)]
    on_mlx: bool,
}

pub(super) fn run(args: &Args) -> Outcome {
    let loaded = args.selection.load()?;
    let rules = args.selection.among(&loaded)?;
    let usual = if args.selection.files.is_empty() { SHIPPED_COUNT } else { USERS_COUNT };
    let count = args.count.map_or(usual, |count| count as usize);
    let backend = args.on_mlx.then(mlx).transpose()?;
    let tester = Tester { seed: args.seed, count, backend, shrinks: true };

    let bar = progress::bar(rules.len() as u64);
    let test = |rule: &&Rule| {
        let tested = tester.test(rule);
        bar.inc(1);
        tested
    };
    // MLX's streams belong to the thread that made them.
    let results =
        if args.on_mlx { rules.iter().map(test).collect() } else { in_parallel(&rules, test) };
    bar.finish_and_clear();

    let failed = results.iter().filter(|tested| !tested.passed()).count();
    let passed = results.len() - failed;
    let instances: usize = results.iter().map(|tested| tested.small + tested.random).sum();
    let each = rules.iter().zip(&results);
    output::print(match args.selection.format {
        Format::Text => {
            let lines: String = each.map(|(rule, tested)| as_text(rule, tested)).collect();
            format!("{lines}{passed} passed, {failed} failed, on {instances} instances\n")
        }
        Format::Json => {
            let rules: Vec<_> = each.map(|(rule, tested)| as_json(rule, tested)).collect();
            let on = if args.on_mlx { "mlx" } else { "interpreter" };
            let report = json!({
                "seed": args.seed, "on": on, "passed": passed, "failed": failed, "rules": rules
            });
            format!("{report:#}\n")
        }
    })?;
    match failed {
        0 => Ok(()),
        1 => Err(Failure::new("1 rule failed")),
        _ => Err(Failure::new(format!("{failed} rules failed"))),
    }
}

#[cfg(feature = "mlx")]
fn mlx() -> Outcome<crate::check::verify::Backend<'static>> {
    log::info!("running on {}", crate::back::run::target()?);
    Ok(&crate::check::verify::on_mlx)
}

#[cfg(not(feature = "mlx"))]
fn mlx() -> Outcome<crate::check::verify::Backend<'static>> {
    Err(Failure::new("this restride was built without MLX; build it with `--features mlx`"))
}

fn as_text(rule: &Rule, tested: &Tested) -> String {
    let (name, Tested { small, random, .. }) = (&rule.name, tested);
    match &tested.counterexample {
        Some(counterexample) => format!("FAILED  {name}: {}\n{counterexample}\n", rule.equation),
        None if tested.passed() => {
            let all = if tested.cut_short || *small == 0 { "" } else { "all " };
            format!("ok      {name} ({all}{small} small instances, {random} random)\n")
        }
        None => format!("FAILED  {name}: {UNMATCHED}\n"),
    }
}

fn as_json(rule: &Rule, tested: &Tested) -> serde_json::Value {
    let counterexample = tested.counterexample.as_ref();
    let verdict = match counterexample {
        Some(_) => "failed",
        None if tested.passed() => "passed",
        None => "unmatched",
    };
    json!({
        "name": rule.name,
        "verdict": verdict,
        "exact": rule.exact,
        "small_instances": tested.small,
        "all_small_instances": !tested.cut_short && counterexample.is_none(),
        "random_instances": tested.random,
        "counterexample": counterexample.map(|found| json!({
            "cause": found.cause,
            "program": found.program,
            "expected": found.expected,
            "found": found.found,
        })),
    })
}
