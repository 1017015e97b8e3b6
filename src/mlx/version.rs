//! MLX releases and devices.

use std::{fmt, str::FromStr};

use crate::error::{Error, Result, bail, ensure};

/// An MLX release, 0.31.1 or later, as `mlx.core.__version__` spells it.
///
/// A release newer than any known counts as the newest. A development build, such as
/// `0.32.0.dev20260501+abc123`, is not trusted to have the fixes of the release that it leads to.
///
/// ```
/// assert_eq!("0.32".parse::<restride::Version>()?.to_string(), "0.32.0");
/// assert!("0.30.6".parse::<restride::Version>().is_err());
/// # Ok::<(), restride::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Version {
    numbers: [u32; 3],
    released: bool,
}

impl Version {
    /// The releases that the catalogue of hazards tells apart or was checked against, in order.
    pub(crate) const KNOWN: &[Version] = &[
        Version::new(0, 31, 1),
        Version::new(0, 31, 2),
        Version::new(0, 32, 0),
        Version::new(0, 32, 5),
    ];

    /// The oldest supported release.
    pub(crate) const OLDEST: Version = Version::KNOWN[0];

    pub(crate) const NEWEST: Version = Version::KNOWN[Version::KNOWN.len() - 1];

    pub(crate) const fn new(major: u32, minor: u32, patch: u32) -> Version {
        Version { numbers: [major, minor, patch], released: true }
    }

    /// The release that this is, or leads to.
    pub(crate) fn release(self) -> Version {
        Version { released: true, ..self }
    }
}

impl FromStr for Version {
    type Err = Error;

    fn from_str(text: &str) -> Result<Version> {
        let bare = text.trim().trim_start_matches('v');
        let (public, _local) = bare.split_once('+').unwrap_or((bare, ""));
        let end = public.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(public.len());
        let (digits, suffix) = public.split_at(end);
        let digits = if suffix.is_empty() { digits } else { digits.trim_end_matches('.') };
        let numbers: Option<Vec<u32>> = digits.split('.').map(|part| part.parse().ok()).collect();
        let tag = suffix.trim_start_matches('-').split(|c: char| !c.is_ascii_alphabetic()).next();
        let (numbers, released) = match (numbers.as_deref(), tag) {
            (Some(&[major, minor]), _) if suffix.is_empty() => ([major, minor, 0], true),
            (Some(&[a, b, c]), tag) if suffix.is_empty() || tag == Some("post") => {
                ([a, b, c], true)
            }
            (Some(&[a, b, c]), Some("dev" | "a" | "b" | "rc")) => ([a, b, c], false),
            _ => bail!("{text:?} is not an MLX version, such as {}", Version::NEWEST),
        };
        let version = Version { numbers, released };
        ensure!(
            version.release() >= Version::OLDEST,
            "MLX {version} is not supported; the oldest supported release is {}",
            Version::OLDEST
        );
        Ok(version)
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [major, minor, patch] = self.numbers;
        write!(f, "{major}.{minor}.{patch}{}", if self.released { "" } else { ".dev" })
    }
}

/// Where MLX runs a program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Device {
    /// The CPU.
    Cpu,
    /// Any GPU: Metal or CUDA.
    Gpu,
    /// An Apple GPU.
    Metal,
    /// An NVIDIA GPU.
    Cuda,
}

impl Device {
    /// The name that `--device` takes.
    pub fn name(self) -> &'static str {
        match self {
            Device::Cpu => "cpu",
            Device::Gpu => "gpu",
            Device::Metal => "metal",
            Device::Cuda => "cuda",
        }
    }

    /// Whether some machine is both.
    pub(crate) fn overlaps(self, other: Device) -> bool {
        use Device::*;
        self == other || matches!((self, other), (Gpu, Metal | Cuda) | (Metal | Cuda, Gpu))
    }
}

impl FromStr for Device {
    type Err = Error;

    fn from_str(name: &str) -> Result<Device> {
        let all = [Device::Cpu, Device::Gpu, Device::Metal, Device::Cuda];
        all.into_iter().find(|device| device.name() == name).ok_or_else(|| {
            Error::new(format!("unknown device {name:?}; the devices are cpu, gpu, metal and cuda"))
        })
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
