//! `restride opt`: a program in, optimized code out.

use std::path::PathBuf;

use super::failure::{Failure, Outcome};
use super::{output, source::Source, target::TargetArgs};
use crate::pipeline::optimize;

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
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Emit {
    /// A module that imports only mlx.core
    Python,
    /// Source for mlx-rs
    Rust,
    /// The optimized program, which reads back in
    Sexp,
}

pub(super) fn run(args: &Args) -> Outcome {
    let source = Source::read(&args.file)?;
    if args.emit != Emit::Sexp && args.overwrites_program() {
        let name = &source.name;
        return Err(Failure::new(format!("the code would replace {name}; give `-o` another file")));
    }
    let code =
        optimize(&source.program()?, &args.target.options()?).and_then(|optimized| {
            match args.emit {
                Emit::Python => optimized.python(),
                Emit::Rust => optimized.rust(),
                Emit::Sexp => Ok(optimized.program().to_string()),
            }
        });
    output::write(args.output.as_deref(), code.map_err(|error| source.blame(error))?)
}

impl Args {
    fn overwrites_program(&self) -> bool {
        let real = |path: &PathBuf| path.canonicalize().ok().filter(|path| path.is_file());
        self.output.as_ref().and_then(real).is_some_and(|output| Some(output) == real(&self.file))
    }
}
