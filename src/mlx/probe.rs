//! The program that shows each hazard, read from `probes.txt`.

use std::sync::LazyLock;

use super::Hazard;

/// A small Python program whose answer is wrong where MLX has the hazard.
#[derive(Debug)]
pub(crate) struct Probe {
    pub hazard: Hazard,
    pub program: String,
    /// Python's `repr` of the right answer, or `raises` and the name of an exception.
    pub expected: &'static str,
    /// What the program may do to a GPU, if that is worse than a wrong answer.
    pub risk: Option<&'static str>,
    /// Why the hazard may be there although the answer is right.
    pub elusive: Option<&'static str>,
    /// Why there is no program.
    pub unreachable: Option<&'static str>,
    /// Whether the program says nothing about a GPU.
    pub needs_cpu: bool,
}

static PROBES: LazyLock<Vec<Probe>> = LazyLock::new(|| {
    let records = include_str!("probes.txt").split("\nprobe ").skip(1);
    records.map(|record| Probe::parse(record).expect("probes.txt is well formed")).collect()
});

impl Probe {
    /// One for each hazard, in the order of the catalogue.
    pub fn all() -> &'static [Probe] {
        &PROBES
    }

    fn parse(record: &'static str) -> Option<Probe> {
        let mut lines = record.lines().map(str::trim);
        let mut probe = Probe {
            hazard: Hazard::find(lines.next()?).ok()?,
            program: String::new(),
            expected: "",
            risk: None,
            elusive: None,
            unreachable: None,
            needs_cpu: false,
        };
        for line in lines.filter(|line| !line.is_empty() && !line.starts_with('#')) {
            match line.split_once(' ')? {
                (">", code) => probe.program.extend([code, "\n"]),
                ("expect:", value) => probe.expected = value,
                ("risk:", value) => probe.risk = Some(value),
                ("elusive:", value) => probe.elusive = Some(value),
                ("unreachable:", value) => probe.unreachable = Some(value),
                ("needs:", "cpu") => probe.needs_cpu = true,
                _ => return None,
            }
        }
        Some(probe)
    }

    /// Whether the observation is the right answer. The message of an exception does not count.
    pub fn accepts(&self, observed: &str) -> bool {
        observed
            .strip_prefix(self.expected)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with(": "))
    }
}
