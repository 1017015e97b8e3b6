//! Holds the catalogue of hazards to an installed MLX.

mod python;

pub(crate) use python::Python;

use crate::error::{Result, bail, ensure};
use crate::mlx::{Device, Probe, Target, Version};

/// Answers with the release and the kind of GPU, as in `'0.32.5 metal'`.
const IDENTIFY: &str = "\
gpu = 'metal' if mx.metal.is_available() else 'cuda' if mx.cuda.is_available() else 'cpu'
f'{mx.__version__} {gpu}'";

/// A fused kernel that meets no hazard, and its answer.
const CONTROL: (&str, &str) = ("mx.compile(lambda x: x * x + x)(ramp(3))", "[0.0, 2.0, 6.0]");

const FIND_REPORT: &str = "import restride._trial.report\nTrue";
const REPORT: &str =
    "import sys, restride._trial.report as report; sys.exit(report.main(*sys.argv[1:]))";

/// One release of MLX on one device.
pub(crate) struct Installed {
    python: Python,
    pub version: Version,
    /// Never [`Device::Gpu`].
    pub device: Device,
}

/// What a probe showed, beside what the catalogue says.
pub(crate) struct Outcome {
    pub probe: &'static Probe,
    pub is_predicted: bool,
    /// The observation, or why the probe was not run.
    pub observed: Result<String, String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Verdict {
    Agrees,
    /// The hazard is there, and the catalogue says that it is not.
    Unlisted,
    /// The hazard is not there, and the catalogue says that it is.
    Overstated,
    /// The hazard did not show, but its probe can miss it.
    Inconclusive,
    Skipped,
}

impl Installed {
    /// The interpreter's MLX on this device, or else on its GPU if it has one.
    pub fn find(python: Python, wanted: Option<Device>) -> Result<Installed> {
        let (ran, path) = (python.run("default", IDENTIFY)?, python.path.display());
        let answer = ran.observed.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\''));
        let Some((version, best)) = answer.and_then(|answer| answer.split_once(' ')) else {
            let cause = if ran.last_words.is_empty() { &ran.observed } else { &ran.last_words };
            bail!(
                "{path} cannot use MLX: {cause}\ninstall MLX there, or name another interpreter with `--python`"
            );
        };
        let (version, best): (Version, Device) = (version.parse()?, best.parse()?);
        let device = match wanted {
            Some(Device::Cpu) => Device::Cpu,
            Some(wanted) if !wanted.overlaps(best) => {
                bail!("the MLX {version} of {path} has no {wanted} device")
            }
            _ => best,
        };
        Ok(Installed { python, version, device })
    }

    pub fn target(&self) -> Target {
        Target::default().mlx(self.version).device(self.device)
    }

    /// Fails if no fused kernel works, since every probe with one would then seem to find its hazard.
    pub fn check_compiler(&self) -> Result<()> {
        let observed = self.observe(CONTROL.0)?;
        ensure!(observed == CONTROL.1, "`mx.compile` does not work on this machine: it {observed}");
        Ok(())
    }

    /// `may_abort_gpu` allows the probes that have a [`Probe::risk`].
    pub fn probe(&self, probe: &'static Probe, may_abort_gpu: bool) -> Result<Outcome> {
        let on_gpu = self.device != Device::Cpu;
        let observed = match (probe.unreachable, probe.risk) {
            (Some(reason), _) => Err(reason.into()),
            _ if on_gpu && probe.needs_cpu => Err("it needs `--device cpu`".into()),
            (_, Some(risk)) if on_gpu && !may_abort_gpu => {
                Err(format!("it {risk} where the hazard is; `--risk-gpu` runs it"))
            }
            _ => Ok(self.observe(&probe.program)?),
        };
        Ok(Outcome { probe, is_predicted: self.target().has(probe.hazard), observed })
    }

    /// Has the Python package print its report on generated kernels. Gives whether all are right.
    pub fn report_on_kernels(&self, format: &str) -> Result<bool> {
        let (found, path) = (self.observe(FIND_REPORT)?, self.python.path.display());
        ensure!(
            found == "True",
            "{path} lacks this release of restride's Python package: it {found}\n\
             install the package there, or name another interpreter with `--python`"
        );
        self.python.show(REPORT, &[self.device.name(), format])
    }

    fn observe(&self, program: &str) -> Result<String> {
        let device = if self.device == Device::Cpu { "cpu" } else { "gpu" };
        Ok(self.python.run(device, program)?.observed)
    }
}

impl Outcome {
    /// Whether the hazard showed, if the probe was run.
    pub fn is_found(&self) -> Option<bool> {
        self.observed.as_ref().ok().map(|observed| !self.probe.accepts(observed))
    }

    pub fn verdict(&self) -> Verdict {
        match (self.is_found(), self.is_predicted) {
            (None, _) => Verdict::Skipped,
            (Some(true), false) => Verdict::Unlisted,
            (Some(false), true) if self.probe.elusive.is_some() => Verdict::Inconclusive,
            (Some(false), true) => Verdict::Overstated,
            _ => Verdict::Agrees,
        }
    }
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Verdict::Agrees => "agrees",
            Verdict::Unlisted => "unlisted",
            Verdict::Overstated => "overstated",
            Verdict::Inconclusive => "inconclusive",
            Verdict::Skipped => "skipped",
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_risky_probe_starts_on_a_gpu_only_when_asked_for() {
        let python = Python { path: "no-such-python".into(), timeout: Duration::from_secs(1) };
        let installed = Installed { python, version: Version::OLDEST, device: Device::Cuda };
        for probe in Probe::all().iter().filter(|probe| probe.risk.is_some()) {
            assert!(installed.probe(probe, false).unwrap().verdict() == Verdict::Skipped);
            let started = installed.probe(probe, true);
            assert!(started.is_err_and(|error| error.message().starts_with("cannot run")));
        }
    }
}
