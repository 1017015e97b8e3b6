//! Hazards: the ways in which MLX does not give NumPy's answer.

mod table;

use std::fmt;

pub(crate) use table::Hazard;

use super::{Device, Version};
use crate::error::{Error, Result, suggestion};

/// What the catalogue says about a hazard.
#[derive(Debug)]
pub(crate) struct Description {
    pub name: &'static str,
    /// Other names for the same fault, one for each further way to show it.
    pub aliases: &'static [&'static str],
    /// What goes wrong.
    pub summary: &'static str,
    /// The first release with the fault; `None` if the oldest supported one has it.
    pub since: Option<Version>,
    /// The first release without it; `None` while it is open.
    pub fixed: Option<Version>,
    /// Empty for every device.
    pub devices: &'static [Device],
    /// Public reports. `mlx#3716` is issue or pull request 3716 of ml-explore/mlx.
    pub references: &'static [&'static str],
    /// What to write by hand instead.
    pub safe_form: &'static str,
    /// How restride keeps clear of it.
    #[cfg_attr(not(test), expect(dead_code, reason = "a test writes it into the manual"))]
    pub avoided: &'static str,
}

/// Defines [`Hazard`] and the description of each variant.
macro_rules! catalogue {
    (@release) => { None };
    (@release $numbers:tt) => { Some(Version::new $numbers) };
    ($($variant:ident $name:literal {
        $(aliases: [$($alias:literal),+],)?
        summary: $summary:literal,
        $(since: $since:tt,)?
        $(fixed: $fixed:tt,)?
        $(devices: [$($device:ident),+],)?
        $(references: [$($reference:literal),+],)?
        safe: $safe:literal,
        avoided: $avoided:literal,
    })+) => {
        /// A way in which MLX does not give NumPy's answer.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub(crate) enum Hazard {
            $(#[doc = $summary] $variant,)+
        }

        impl Hazard {
            /// In the order of the catalogue.
            pub const ALL: &[Hazard] = &[$(Hazard::$variant),+];

            pub fn description(self) -> &'static Description {
                static DESCRIPTIONS: &[Description] = &[$(Description {
                    name: $name,
                    aliases: &[$($($alias),+)?],
                    summary: $summary,
                    since: catalogue!(@release $($since)?),
                    fixed: catalogue!(@release $($fixed)?),
                    devices: &[$($(Device::$device),+)?],
                    references: &[$($($reference),+)?],
                    safe_form: $safe,
                    avoided: $avoided,
                }),+];
                &DESCRIPTIONS[self as usize]
            }
        }
    };
}
use catalogue;

impl Hazard {
    /// The hazard with this name or alias.
    pub fn find(name: &str) -> Result<Hazard> {
        let is_called =
            |hazard: &Hazard| hazard.name() == name || hazard.description().aliases.contains(&name);
        Hazard::ALL.iter().copied().find(is_called).ok_or_else(|| {
            let mut hint = suggestion(name, Hazard::ALL.iter().map(|hazard| hazard.name()));
            if hint.is_empty() {
                hint += "; docs/hazards.md lists the names";
            }
            Error::new(format!("unknown hazard {name:?}{hint}"))
        })
    }

    /// The name that users see and write.
    pub fn name(self) -> &'static str {
        self.description().name
    }

    pub fn is_in_release(self, version: Version) -> bool {
        let Description { since, fixed, .. } = self.description();
        since.is_none_or(|since| version.release() >= since)
            && fixed.is_none_or(|fixed| version < fixed)
    }

    pub fn is_on_device(self, device: Device) -> bool {
        let devices = self.description().devices;
        devices.is_empty() || devices.iter().any(|own| own.overlaps(device))
    }

    /// The affected releases, in words.
    pub fn show_releases(self) -> String {
        match (self.description().since, self.description().fixed) {
            (None, None) => "every release".into(),
            (None, Some(fixed)) => format!("before {fixed}"),
            (Some(since), None) => format!("from {since}"),
            (Some(since), Some(fixed)) => format!("from {since}, before {fixed}"),
        }
    }

    /// The affected devices, in words.
    pub fn show_devices(self) -> String {
        let devices = self.description().devices;
        let names: Vec<&str> = devices.iter().map(|device| device.name()).collect();
        if names.is_empty() { "every device".into() } else { names.join(", ") }
    }
}

impl fmt::Display for Hazard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
