//! The part of `restride run` that needs MLX.

use std::{env, ffi::OsString, path::Path};

use tempfile::TempDir;

use super::{Args, create_folder, label};
use crate::back::run::{execute, kernels, target};
use crate::cli::failure::{Failure, Outcome};
use crate::cli::source::Source;
use crate::ir::interpret::{Closeness, bind, compare};
use crate::ir::{Program, Tensor};
use crate::pipeline::{Options, optimize};

pub(super) fn run(
    args: &Args,
    source: &Source,
    program: &Program,
    inputs: &[Tensor],
) -> Outcome<Vec<Tensor>> {
    let blame = |error| source.blame(error);
    // The interpreter goes first: it refuses an index on which MLX would read stray memory.
    let expected = args.verify.then(|| program.interpret(inputs)).transpose().map_err(blame)?;

    let _kernels = KernelFolder::enter(args.kernel_cache.as_deref())?;
    let target = target()?;
    log::info!("running on {target}");
    let options = Options::default()
        .target(target)
        .exact(args.exact)
        .assume_finite(args.assume_finite)
        .check_bounds(args.check_bounds);
    let mut optimized = None;
    if args.kernels {
        let program = program.specialized(&bind(program, inputs)?).map_err(blame)?;
        let generated = optimize(&program, &options.clone().kernels(true)).map_err(blame)?;
        match kernels::build(generated.kernels()) {
            Ok(_) => optimized = Some(generated),
            Err(cause) => {
                log::warn!("generated kernels cannot be used, so MLX's own ops run: {cause}")
            }
        }
    }
    let optimized = optimized.map_or_else(|| optimize(program, &options), Ok).map_err(blame)?;
    let outputs = execute(optimized.plan(), inputs, true).map_err(blame)?;

    for (position, (expected, found)) in expected.iter().flatten().zip(&outputs).enumerate() {
        compare(expected, found, Closeness::Tolerant).map_err(|difference| {
            let label = label(program, position);
            Failure::new(format!("{label} differs from the reference interpreter's: {difference}"))
        })?;
        log::info!("{} agrees with the reference interpreter's", label(program, position));
    }
    Ok(outputs)
}

/// Points `TMPDIR`, where MLX keeps its CPU kernels, at a folder of this run's own.
///
/// In the shared one, a process may load a kernel that another is still writing, or another
/// program's kernel that has the same name.
struct KernelFolder {
    previous: Option<OsString>,
    _temporary: Option<TempDir>,
}

impl KernelFolder {
    fn enter(lasting: Option<&Path>) -> Outcome<KernelFolder> {
        let failure = |cause| Failure::new(format!("cannot make a folder for kernels: {cause}"));
        let mut temporary = None;
        let folder = match lasting {
            Some(folder) => create_folder(folder).map(|()| folder)?,
            None => temporary.insert(TempDir::with_prefix("restride").map_err(failure)?).path(),
        };
        let previous = env::var_os("TMPDIR");
        set_tmpdir(Some(std::path::absolute(folder).map_err(failure)?.into()));
        Ok(KernelFolder { previous, _temporary: temporary })
    }
}

impl Drop for KernelFolder {
    fn drop(&mut self) {
        set_tmpdir(self.previous.take());
    }
}

fn set_tmpdir(value: Option<OsString>) {
    // SAFETY: the command works on one thread, and MLX's own are idle between evaluations.
    unsafe {
        match value {
            Some(value) => env::set_var("TMPDIR", value),
            None => env::remove_var("TMPDIR"),
        }
    }
}
