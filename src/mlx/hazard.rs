//! The catalogue of hazards, read from `hazards.txt`.

use std::sync::LazyLock;

use super::{Device, Version};
use crate::error::{Error, Result, suggestion};

/// A way in which MLX does not give NumPy's answer.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Hazard {
    pub name: &'static str,
    /// Other names for the same fault, one for each further way to show it.
    pub aliases: Vec<&'static str>,
    /// What goes wrong.
    pub summary: &'static str,
    /// The first release with the fault; `None` if the oldest supported one has it.
    pub since: Option<Version>,
    /// The first release without it; `None` while it is open.
    pub fixed: Option<Version>,
    /// Empty for every device.
    pub devices: Vec<Device>,
    /// Public reports. `mlx#3716` is issue or pull request 3716 of ml-explore/mlx.
    pub references: Vec<&'static str>,
    /// What to write by hand instead.
    pub safe_form: &'static str,
    /// How restride keeps clear of it.
    pub avoided: &'static str,
}

static CATALOGUE: LazyLock<Vec<Hazard>> = LazyLock::new(|| {
    let records = include_str!("hazards.txt").split("\nhazard ").skip(1);
    records.map(|record| Hazard::parse(record).expect("hazards.txt is well formed")).collect()
});

impl Hazard {
    pub fn all() -> &'static [Hazard] {
        &CATALOGUE
    }

    /// The hazard with this name or alias.
    pub fn find(name: &str) -> Result<&'static Hazard> {
        let all = Hazard::all();
        let aliased = || all.iter().find(|hazard| hazard.aliases.contains(&name));
        all.iter().find(|hazard| hazard.name == name).or_else(aliased).ok_or_else(|| {
            let mut hint = suggestion(name, all.iter().map(|hazard| hazard.name));
            if hint.is_empty() {
                hint += "; docs/hazards.md lists the names";
            }
            Error::new(format!("unknown hazard {name:?}{hint}"))
        })
    }

    /// As [`Hazard::find`], for a name that is written in this crate's source.
    pub fn named(name: &'static str) -> &'static Hazard {
        Hazard::find(name).unwrap_or_else(|_| panic!("hazards.txt has no `{name}`"))
    }

    fn parse(record: &'static str) -> Option<Hazard> {
        let mut lines = record.lines().map(str::trim);
        let mut hazard = Hazard { name: lines.next()?, ..Hazard::default() };
        for line in lines.filter(|line| !line.is_empty() && !line.starts_with('#')) {
            let (key, value) = line.split_once(": ")?;
            let list = value.split(", ");
            match key {
                "aliases" => hazard.aliases = list.collect(),
                "summary" => hazard.summary = value,
                "since" => hazard.since = Some(value.parse().ok()?),
                "fixed" => hazard.fixed = Some(value.parse().ok()?),
                "devices" => {
                    hazard.devices = list.map(|d| d.parse().ok()).collect::<Option<_>>()?
                }
                "references" => hazard.references = list.collect(),
                "safe" => hazard.safe_form = value,
                "avoided" => hazard.avoided = value,
                _ => return None,
            }
        }
        Some(hazard)
    }

    pub fn is_in_release(&self, version: Version) -> bool {
        self.since.is_none_or(|since| version.release() >= since)
            && self.fixed.is_none_or(|fixed| version < fixed)
    }

    pub fn is_on_device(&self, device: Device) -> bool {
        self.devices.is_empty() || self.devices.iter().any(|own| own.overlaps(device))
    }

    /// The affected releases, in words.
    pub fn show_releases(&self) -> String {
        match (self.since, self.fixed) {
            (None, None) => "every release".into(),
            (None, Some(fixed)) => format!("before {fixed}"),
            (Some(since), None) => format!("from {since}"),
            (Some(since), Some(fixed)) => format!("from {since}, before {fixed}"),
        }
    }

    /// The affected devices, in words.
    pub fn show_devices(&self) -> String {
        let names: Vec<&str> = self.devices.iter().map(|device| device.name()).collect();
        if names.is_empty() { "every device".into() } else { names.join(", ") }
    }
}
