//! The flags that say what to optimize for. Subcommands share them.

use std::path::PathBuf;

use super::failure::Outcome;
use crate::error::Result;
use crate::pipeline::{DEFAULT_BUDGET, Options};
use crate::rules::Rules;
use crate::target::{Device, Target, Version};

#[derive(clap::Args)]
pub(super) struct TargetArgs {
    /// The MLX release to run on, such as 0.32.5 [default: every supported release]
    #[arg(long, value_name = "VERSION")]
    pub mlx: Option<Version>,

    /// The device to run on: cpu, gpu, or for one kind of GPU, metal or cuda [default: all]
    #[arg(long)]
    pub device: Option<Device>,

    /// Work around this hazard even if the target is not known to have it; may be repeated
    #[arg(long, value_name = "HAZARD", value_parser = hazard)]
    pub avoid: Vec<String>,

    /// Use only rewrites that keep every bit
    #[arg(long)]
    pub exact: bool,

    /// Make an index that is out of range at run time an error
    #[arg(long)]
    pub check_bounds: bool,

    /// How many terms the search may add for each op; 0 only lowers the program
    #[arg(long, value_name = "TERMS", default_value_t = DEFAULT_BUDGET)]
    pub budget: usize,

    /// Also use the rules in this file; may be repeated. Check them with `rules test` first
    #[arg(long, value_name = "FILE")]
    pub rules: Vec<PathBuf>,
}

fn hazard(name: &str) -> Result<String> {
    Target::default().avoid(name).map(|_| name.into())
}

impl TargetArgs {
    pub fn target(&self) -> Target {
        let target = self.mlx.into_iter().fold(Target::default(), Target::mlx);
        let target = self.device.into_iter().fold(target, Target::device);
        let names = self.avoid.iter().map(String::as_str);
        names.fold(target, |target, name| {
            target.avoid(name).expect("the parser has checked the name")
        })
    }

    pub fn options(&self) -> Outcome<Options> {
        Ok(Options::default()
            .rules(super::rules::load(Rules::default(), &self.rules)?)
            .target(self.target())
            .exact(self.exact)
            .check_bounds(self.check_bounds)
            .budget(self.budget))
    }
}
