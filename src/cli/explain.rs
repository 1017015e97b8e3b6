//! `restride explain`: what the optimizer does to a program.

use std::path::PathBuf;

use super::failure::Outcome;
use super::output::Format;
use super::{output, source::Source, target::TargetArgs};
use crate::explain::explain;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The program, a .sexp file; `-` reads standard input
    file: PathBuf,

    #[command(flatten)]
    target: TargetArgs,

    /// How to write the report to standard output
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,

    /// Write the report to this file instead, as one page with both graphs
    #[arg(long, value_name = "OUT", conflicts_with = "format")]
    html: Option<PathBuf>,
}

pub(super) fn run(args: &Args) -> Outcome {
    let source = Source::read(&args.file)?;
    let inputs = [&args.file].into_iter().chain(&args.target.rules);
    output::refuse_to_replace(inputs, args.html.as_deref(), "the page", "--html")?;
    let explanation = explain(&source.program()?, &args.target.options()?)
        .map_err(|error| source.blame(error))?
        .source(&source.name, &source.text);
    match (&args.html, args.format) {
        (Some(path), _) => output::write(Some(path), explanation.html()),
        (None, Format::Text) => output::print(explanation.to_string()),
        (None, Format::Json) => output::print(explanation.json()),
    }
}
