//! `restride opt`: a program in, optimized code out.

use std::path::PathBuf;

use super::failure::Outcome;
use super::{output, source::Source, target::TargetArgs};
use crate::pipeline::{Options, optimize};

#[derive(clap::Args)]
pub(super) struct Args {
    /// The program, a .sexp file; `-` reads standard input
    file: PathBuf,

    #[command(flatten)]
    target: TargetArgs,

    /// What to write
    #[arg(long, value_enum, default_value_t = Emit::Python)]
    emit: Emit,

    /// Write to this file instead of standard output
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,

    /// Also write each stage to a new folder in this one. RESTRIDE_DUMP is read too
    #[arg(long, value_name = "DIR")]
    dump: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Emit {
    /// A module that imports only mlx.core
    Python,
    /// Source for mlx-rs
    Rust,
    /// The optimized program, which reads back in
    Sexp,
    /// Its graph, for Graphviz
    Dot,
    /// Its ops, for tools
    Json,
}

pub(super) fn run(args: &Args) -> Outcome {
    let source = Source::read(&args.file)?;
    // A program may be optimized in place.
    let program = (args.emit != Emit::Sexp).then_some(&args.file);
    let inputs = program.into_iter().chain(&args.target.rules);
    output::refuse_to_replace(inputs, args.output.as_deref(), "the code", "-o")?;
    let options = args.dump.iter().fold(args.target.options()?, Options::dump);
    let code = optimize(&source.program()?, &options).and_then(|optimized| match args.emit {
        Emit::Python => optimized.python(),
        Emit::Rust => optimized.rust(),
        Emit::Sexp => Ok(optimized.program().to_string()),
        Emit::Dot => Ok(optimized.dot()),
        Emit::Json => Ok(optimized.json()),
    });
    output::write(args.output.as_deref(), code.map_err(|error| source.blame(error))?)
}
