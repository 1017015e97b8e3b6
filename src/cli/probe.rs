//! `restride probe`: runs each hazard's program on the user's MLX, or tries generated kernels there.

use std::{path::PathBuf, time::Duration};

use serde_json::json;

use super::failure::{self, Failure};
use super::output::{self, Format};
use super::progress;
use crate::check::probe::{Installed, Outcome, Python, Verdict};
use crate::error::Result;
use crate::mlx::{Device, Hazard, Probe};
use crate::parallel::in_parallel;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The hazards to look for [default: all]
    #[arg(value_name = "NAME", value_parser = Hazard::find)]
    names: Vec<Hazard>,

    /// In place of the hazards, try a sample of generated kernels; needs restride's Python package
    #[arg(long, conflicts_with_all = ["names", "risk_gpu"])]
    kernels: bool,

    /// The Python interpreter that has MLX
    #[arg(long, value_name = "PATH", default_value = "python3")]
    python: PathBuf,

    /// The device to run on: cpu, gpu, metal or cuda [default: the GPU, if there is one]
    #[arg(long)]
    device: Option<Device>,

    /// On a GPU, also run the probes that can abort or hang it
    #[arg(long)]
    risk_gpu: bool,

    /// The time that each probe gets
    #[arg(long, value_name = "SECONDS", default_value_t = 120)]
    #[arg(value_parser = clap::value_parser!(u64).range(1..))]
    timeout: u64,

    /// How to write the results
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
}

pub(super) fn run(args: &Args) -> failure::Outcome {
    let python = Python { path: args.python.clone(), timeout: Duration::from_secs(args.timeout) };
    let installed = Installed::find(python, args.device)?;
    if args.kernels {
        let format = match args.format {
            Format::Text => "text",
            Format::Json => "json",
        };
        return match installed.report_on_kernels(format)? {
            true => Ok(()),
            false => Err(Failure::new("not every generated kernel works here; please report this")),
        };
    }
    let is_wanted = |probe: &&Probe| args.names.is_empty() || args.names.contains(&probe.hazard);
    let probes: Vec<&'static Probe> = Probe::all().iter().filter(is_wanted).collect();
    if probes.iter().any(|probe| probe.program.contains("mx.compile")) {
        installed.check_compiler()?;
    }
    let bar = progress::bar(probes.len() as u64);
    let outcomes = in_parallel(&probes, |&probe| {
        let outcome = installed.probe(probe, args.risk_gpu);
        bar.inc(1);
        outcome
    });
    bar.finish_and_clear();
    let outcomes = outcomes.into_iter().collect::<Result<Vec<_>>>()?;

    output::print(match args.format {
        Format::Text => {
            outcomes.iter().map(as_text).chain([summary(&installed, &outcomes)]).collect()
        }
        Format::Json => format!("{:#}\n", as_json(&installed, &outcomes)),
    })?;
    match [Verdict::Unlisted, Verdict::Overstated].map(|verdict| named(&outcomes, verdict)).concat()
    {
        wrong if wrong.is_empty() => Ok(()),
        wrong => Err(Failure::new(format!("the catalogue is wrong about {}", wrong.join(", ")))),
    }
}

fn named(outcomes: &[Outcome], verdict: Verdict) -> Vec<&'static str> {
    let matching = outcomes.iter().filter(|outcome| outcome.verdict() == verdict);
    matching.map(|outcome| outcome.probe.hazard.name()).collect()
}

fn as_text(outcome: &Outcome) -> String {
    let Probe { hazard, expected, elusive, .. } = outcome.probe;
    let state = |is_there| if is_there { "present" } else { "absent" };
    let (name, predicted) = (hazard.name(), state(outcome.is_predicted));
    let observed = match &outcome.observed {
        Ok(observed) => observed,
        Err(reason) => {
            return format!("{name}: not run, since {reason} (catalogue: {predicted})\n");
        }
    };
    let found = state(outcome.is_found() == Some(true));
    let remark = match (outcome.verdict(), elusive) {
        (Verdict::Inconclusive, Some(reason)) => format!("; the probe can miss it, since {reason}"),
        (Verdict::Unlisted | Verdict::Overstated, _) => ", which is WRONG".into(),
        _ => String::new(),
    };
    format!(
        "{name}: {found} (catalogue: {predicted}{remark})\n    expected {expected}\n    observed {observed}\n"
    )
}

fn summary(installed: &Installed, outcomes: &[Outcome]) -> String {
    let count = |found| outcomes.iter().filter(|outcome| outcome.is_found() == found).count();
    let [present, absent, skipped] = [Some(true), Some(false), None].map(count);
    let target = installed.target();
    let mut text = format!("\n{target}: {present} present, {absent} absent, {skipped} not run.\n");
    let [unlisted, overstated] =
        [Verdict::Unlisted, Verdict::Overstated].map(|verdict| named(outcomes, verdict));
    if unlisted.is_empty() && overstated.is_empty() {
        text += "Nothing contradicts the catalogue.\n";
    }
    if !overstated.is_empty() {
        let names = overstated.join(", ");
        text += &format!("Absent, although the catalogue lists it: {names}. That is harmless.\n");
    }
    if !unlisted.is_empty() {
        text += &format!(
            "Present, although the catalogue does not list it: {}. To work around that:\n    \
             restride opt FILE --mlx {} --device {} --avoid {}\n",
            unlisted.join(", "),
            installed.version,
            installed.device,
            unlisted.join(",")
        );
    }
    text
}

fn as_json(installed: &Installed, outcomes: &[Outcome]) -> serde_json::Value {
    let probes = outcomes.iter().map(|outcome| {
        json!({
            "hazard": outcome.probe.hazard.name(),
            "program": outcome.probe.program,
            "expected": outcome.probe.expected,
            "observed": outcome.observed.as_ref().ok(),
            "skipped": outcome.observed.as_ref().err(),
            "found": outcome.is_found(),
            "predicted": outcome.is_predicted,
            "verdict": outcome.verdict().name(),
        })
    });
    json!({
        "mlx": installed.version.to_string(),
        "device": installed.device.name(),
        "probes": probes.collect::<Vec<_>>(),
        "avoid": named(outcomes, Verdict::Unlisted),
    })
}
