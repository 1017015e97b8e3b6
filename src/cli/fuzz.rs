//! `restride fuzz`: random programs through the whole optimizer.

use std::{panic, path::PathBuf};

use log::LevelFilter;

use super::failure::{Failure, Outcome};
use super::{output, progress};
use crate::check::verify::{Fuzzed, Fuzzer};
use crate::parallel::in_parallel;
use crate::search::rules::Rules;

/// The programs between two looks at whether enough have failed.
const BATCH: u64 = 250;

#[derive(clap::Args)]
pub(super) struct Args {
    /// How many programs to try
    #[arg(long, value_name = "N", default_value_t = 1000)]
    #[arg(value_parser = clap::value_parser!(u64).range(1..))]
    count: u64,

    /// The seed of the first program; the others have the seeds after it
    #[arg(long, default_value_t = 0)]
    seed: u64,

    /// Also use the rules in this file; may be repeated
    #[arg(long, value_name = "FILE")]
    rules: Vec<PathBuf>,

    /// Stop after this many counterexamples
    #[arg(long, value_name = "N", default_value_t = 1)]
    #[arg(value_parser = clap::value_parser!(u64).range(1..))]
    max_failures: u64,
}

pub(super) fn run(args: &Args) -> Outcome {
    let rules = super::rules::load(Rules::default(), &args.rules)?;
    // A panic is reported with its shrunk program, and a spent budget is no news here.
    let (hook, level) = (panic::take_hook(), log::max_level());
    panic::set_hook(Box::new(|panic| log::info!("{panic}")));
    log::set_max_level(if level == LevelFilter::Warn { LevelFilter::Error } else { level });
    let outcome = fuzz(args, &Fuzzer::new(&rules));
    panic::set_hook(hook);
    log::set_max_level(level);
    outcome
}

fn fuzz(args: &Args, fuzzer: &Fuzzer) -> Outcome {
    let bar = progress::bar(args.count);
    let (mut agreed, mut never_ran, mut failed) = (0, 0, 0);
    let batches = (0..args.count).step_by(BATCH as usize).flat_map(|first| {
        let numbers = first..first.saturating_add(BATCH).min(args.count);
        let seeds: Vec<u64> = numbers.map(|number| args.seed.wrapping_add(number)).collect();
        in_parallel(&seeds, |&seed| {
            bar.inc(1);
            fuzzer.fuzz(seed)
        })
    });
    for fuzzed in batches {
        match fuzzed {
            Fuzzed::Agreed => agreed += 1,
            Fuzzed::NeverRan => never_ran += 1,
            Fuzzed::Failed(finding) => {
                failed += 1;
                bar.set_message(format!("({failed} failed)"));
                let finding = fuzzer.shrink(*finding);
                bar.suspend(|| output::print(format!("{finding}\n")))?;
            }
        }
        if failed == args.max_failures {
            break;
        }
    }
    bar.finish_and_clear();
    let tried = agreed + never_ran + failed;
    output::print(format!(
        "; {tried} tried: {agreed} agreed, {failed} failed, {never_ran} had no valid call\n"
    ))?;
    if failed == 0 { Ok(()) } else { Err(Failure::new("the optimizer got a program wrong")) }
}
