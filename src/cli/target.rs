//! The flags that say what to optimize for. Subcommands share them.

use std::path::PathBuf;

use super::failure::Outcome;
use crate::error::Result;
use crate::mlx::{Device, Target, Version};
use crate::pipeline::{DEFAULT_BUDGET, Options};
use crate::search::rules::Rules;

/// The flags that say where a program must be right.
#[derive(clap::Args)]
pub(super) struct MachineArgs {
    /// The MLX release to run on, such as 0.32.5 [default: every supported release]
    #[arg(long, value_name = "VERSION")]
    pub mlx: Option<Version>,

    /// The device to run on: cpu, gpu, or for one kind of GPU, metal or cuda [default: all]
    #[arg(long)]
    pub device: Option<Device>,

    /// Count on this hazard, whatever the catalogue says; may be repeated, or a list with commas
    #[arg(long, value_name = "NAME", value_delimiter = ',', value_parser = known_name)]
    avoid: Vec<String>,
}

fn known_name(name: &str) -> Result<String> {
    Target::default().avoid(name).map(|_| name.to_owned())
}

impl MachineArgs {
    pub fn target(&self) -> Result<Target> {
        let target = self.mlx.into_iter().fold(Target::default(), Target::mlx);
        let target = self.device.into_iter().fold(target, Target::device);
        self.avoid.iter().try_fold(target, |target, name| target.avoid(name))
    }
}

#[derive(clap::Args)]
pub(super) struct TargetArgs {
    #[command(flatten)]
    pub machine: MachineArgs,

    /// Use only rewrites that keep every bit
    #[arg(long)]
    pub exact: bool,

    /// Also use rewrites that are right only if no value is NaN or infinite
    #[arg(long)]
    pub assume_finite: bool,

    /// Make an index that is out of range at run time an error
    #[arg(long)]
    pub check_bounds: bool,

    /// Generate kernels; needs `--device cpu`, `cuda` or `metal`
    #[arg(long, requires = "device")]
    pub kernels: bool,

    /// How many terms the search may add for each op; 0 only lowers the program
    #[arg(long, value_name = "TERMS", default_value_t = DEFAULT_BUDGET)]
    pub budget: usize,

    /// Also use the rules in this file; may be repeated. Check them with `rules test` first
    #[arg(long, value_name = "FILE")]
    pub rules: Vec<PathBuf>,
}

impl TargetArgs {
    pub fn options(&self) -> Outcome<Options> {
        Ok(Options::default()
            .rules(super::rules::load(Rules::default(), &self.rules)?)
            .target(self.machine.target()?)
            .exact(self.exact)
            .assume_finite(self.assume_finite)
            .check_bounds(self.check_bounds)
            .kernels(self.kernels)
            .budget(self.budget))
    }
}
