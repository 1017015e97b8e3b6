//! `restride run`: a program and its inputs in, its outputs out.

mod arguments;
#[cfg(feature = "mlx")]
mod on_mlx;
mod show;

use std::{fs, path::Path, path::PathBuf};

use super::failure::{Failure, Outcome};
use super::{output, source::Source};
use crate::front::npy;
use crate::ir::interpret::bind;
use crate::ir::{Program, Tensor};
use arguments::Argument;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The program, a .sexp file; `-` reads standard input
    file: PathBuf,

    /// One for each input: x=x.npy, or k=3 for an `int` input
    #[arg(value_name = "NAME=VALUE")]
    arguments: Vec<Argument>,

    /// Save the outputs as DIR/output0.npy, DIR/output1.npy, ... instead of printing them
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,

    /// Fail unless the outputs agree with the reference interpreter's
    #[arg(long)]
    verify: bool,

    /// Run the reference interpreter alone, without the optimizer or MLX
    #[arg(long, conflicts_with_all = ["verify", "kernels", "kernel_cache"])]
    reference: bool,

    /// Use only rewrites that keep every bit
    #[arg(long)]
    exact: bool,

    /// Also use rewrites that are right only if no value is NaN or infinite
    #[arg(long)]
    assume_finite: bool,

    /// Make an index that is out of range an error
    #[arg(long)]
    check_bounds: bool,

    /// Generate kernels, on the CPU
    #[arg(long)]
    kernels: bool,

    /// Keep MLX's compiled CPU kernels here for later runs, which must take turns
    #[arg(long, value_name = "DIR")]
    kernel_cache: Option<PathBuf>,
}

const NO_MLX: &str = "this restride was built without MLX. Build it with `--features mlx` (on \
    Linux, run scripts/setup in a checkout first), or pass `--reference` to run the interpreter";

pub(super) fn run(args: &Args) -> Outcome {
    if !args.reference && cfg!(not(feature = "mlx")) {
        return Err(Failure::new(NO_MLX));
    }
    let source = Source::read(&args.file)?;
    let program = source.program()?;
    let inputs = arguments::load(&program, &args.arguments)?;
    // Before the optimizer spends any time.
    bind(&program, &inputs)?;
    let outputs = match args.reference {
        #[cfg(feature = "mlx")]
        false => on_mlx::run(args, &source, &program, &inputs)?,
        _ => program.interpret(&inputs).map_err(|error| source.blame(error))?,
    };
    match &args.output {
        Some(folder) => save(folder, &outputs),
        None => outputs.iter().enumerate().try_for_each(|(position, tensor)| {
            let (label, ty) = (label(&program, position), tensor.ty());
            output::print(format!("{label}: {ty}\n{}\n", show::elements(tensor)))
        }),
    }
}

/// What to call an output: its position, and the program's name for it if there is one.
fn label(program: &Program, position: usize) -> String {
    match &program.graph.origin(program.outputs[position]).name {
        Some(name) => format!("output{position} ({})", name.escape_debug()),
        None => format!("output{position}"),
    }
}

fn save(folder: &Path, outputs: &[Tensor]) -> Outcome {
    create_folder(folder)?;
    outputs.iter().enumerate().try_for_each(|(position, tensor)| {
        output::write(Some(&folder.join(format!("output{position}.npy"))), npy::write(tensor))
    })
}

fn create_folder(folder: &Path) -> Outcome {
    fs::create_dir_all(folder).map_err(|cause| {
        Failure::new(format!("cannot make the folder {}: {cause}", folder.display()))
    })
}
