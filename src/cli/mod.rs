//! The `restride` command. Each subcommand has a file of its own.

mod check;
mod explain;
mod failure;
mod fuzz;
mod opt;
mod output;
mod probe;
mod progress;
mod rules;
mod run;
mod source;
mod target;

use std::ffi::OsString;

use clap::{ArgAction, Parser, Subcommand};
use log::LevelFilter;

/// Lowers programs of NumPy-style index ops to fast, correct MLX code.
#[derive(Parser)]
#[command(name = "restride", bin_name = "restride", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,

    /// Log each stage to standard error; repeat for more. RUST_LOG is read too
    #[arg(short, long, global = true, action = ArgAction::Count, display_order = 100)]
    verbose: u8,
}

#[derive(Subcommand)]
enum Command {
    /// Optimize a program, and write it as Python, Rust, .sexp, dot or JSON
    Opt(opt::Args),
    /// Show what the optimizer does to a program, by which rules, and what that saves
    Explain(explain::Args),
    /// Report the hazards that a word-for-word translation of a program to MLX would meet
    Check(check::Args),
    /// Optimize a program and run it on MLX, with inputs from .npy files
    Run(run::Args),
    /// List, test or prove rewrite rules
    Rules(rules::Args),
    /// Run random programs through the optimizer, against the reference interpreter
    Fuzz(fuzz::Args),
    /// Find out which hazards an installed MLX has
    Probe(probe::Args),
}

/// Runs the command on `args`, of which the first is the program's name.
///
/// Returns the exit status: 0 for success, 1 if the input is wrong or a check failed, and 2 for
/// wrong usage.
pub fn main(args: impl IntoIterator<Item = impl Into<OsString> + Clone>) -> u8 {
    let cli = match Cli::try_parse_from(args) {
        Ok(cli) => cli,
        Err(usage) => {
            // With the stream closed there is nobody left to tell.
            let _ = usage.print();
            return if usage.use_stderr() { 2 } else { 0 };
        }
    };
    start_logging(cli.verbose);
    let outcome = match cli.command {
        Command::Opt(args) => opt::run(&args),
        Command::Explain(args) => explain::run(&args),
        Command::Check(args) => check::run(&args),
        Command::Probe(args) => probe::run(&args),
        Command::Run(args) => run::run(&args),
        Command::Rules(args) => rules::run(&args),
        Command::Fuzz(args) => fuzz::run(&args),
    };
    match outcome {
        Ok(()) => 0,
        Err(failure) => {
            failure.report();
            1
        }
    }
}

fn start_logging(verbose: u8) {
    let settings = env_logger::Env::default().default_filter_or("restride=warn");
    let mut logger = env_logger::Builder::from_env(settings);
    if verbose > 0 {
        let levels = [LevelFilter::Info, LevelFilter::Debug, LevelFilter::Trace];
        logger.filter_module("restride", levels[usize::from(verbose).min(levels.len()) - 1]);
    }
    // A host that calls `main` twice already has its logger.
    let _ = logger.try_init();
}
