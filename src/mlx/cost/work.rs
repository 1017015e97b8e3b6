//! The kinds of work, and what each takes on a device.

use std::{iter, ops, sync::LazyLock};

use crate::mlx::Target;

macro_rules! kinds {
    ($($(#[$doc:meta])* $kind:ident = $name:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Kind {
            $($(#[$doc])* $kind,)*
        }

        const NAMES: &[&str] = &[$($name),*];
    };
}

kinds! {
    /// Nodes of MLX's graph, views included.
    Calls = "calls",
    Kernels = "kernels",
    BytesRead = "bytes_read",
    BytesWritten = "bytes_written",
    /// Elements read or written with a gap between neighbours, or backwards.
    Strided = "strided",
    /// Restarts of the innermost loop over a view that is not dense.
    Rows = "rows",
    /// Elements of cheap elementwise ops.
    Arithmetic = "arithmetic",
    /// Elements of `exp`, `sin`, `pow` and their like.
    Functions = "functions",
    Reduced = "reduced",
    Scanned = "scanned",
    /// Entries of an index array.
    Indices = "indices",
    Scattered = "scattered",
    Flops = "flops",
    /// Read and written by generated kernels.
    GeneratedBytes = "generated_bytes",
    /// Simple instructions of generated kernels, counted for each element.
    Instructions = "instructions",
}

/// An amount of each kind of work.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Work([f64; NAMES.len()]);

impl Work {
    pub(super) fn of(kind: Kind, amount: f64) -> Work {
        Work::default().and(kind, amount)
    }

    /// One node of MLX's graph.
    pub fn call() -> Work {
        Work::of(Kind::Calls, 1.0)
    }

    /// One node that starts a kernel.
    pub fn launch() -> Work {
        Work::call().and(Kind::Kernels, 1.0)
    }

    /// What a generated kernel does once it has started.
    pub fn generated(bytes: f64, instructions: f64) -> Work {
        Work::of(Kind::GeneratedBytes, bytes).and(Kind::Instructions, instructions)
    }

    pub(super) fn and(mut self, kind: Kind, amount: f64) -> Work {
        self.0[kind as usize] += amount;
        self
    }

    /// Each kind's name and amount.
    pub fn amounts(&self) -> impl Iterator<Item = (&'static str, f64)> {
        NAMES.iter().copied().zip(self.0)
    }

    /// The part that is bytes read and written.
    pub fn traffic(&self) -> Work {
        let own = |kind: Kind| Work::of(kind, self.0[kind as usize]);
        own(Kind::BytesRead) + own(Kind::BytesWritten) + own(Kind::GeneratedBytes)
    }

    /// The part that is functions such as `exp`.
    pub fn functions(&self) -> Work {
        Work::of(Kind::Functions, self.0[Kind::Functions as usize])
    }

    pub fn kernels(&self) -> f64 {
        self.0[Kind::Kernels as usize]
    }

    pub fn bytes(&self) -> f64 {
        self.traffic().0.iter().sum()
    }
}

impl ops::Add for Work {
    type Output = Work;

    fn add(mut self, other: Work) -> Work {
        self += other;
        self
    }
}

impl ops::AddAssign for Work {
    fn add_assign(&mut self, other: Work) {
        self.0.iter_mut().zip(other.0).for_each(|(total, amount)| *total += amount);
    }
}

impl iter::Sum for Work {
    fn sum<I: Iterator<Item = Work>>(parts: I) -> Work {
        parts.fold(Work::default(), ops::Add::add)
    }
}

/// Seconds for one unit of each kind of work.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Rates([f64; NAMES.len()]);

/// A GPU streams about this many times faster. For a target with both, it evens out their say.
const GPU_SPEEDUP: f64 = 100.0;

impl Rates {
    /// The rates of each device of the target, with its name.
    pub fn of_devices(target: &Target) -> impl Iterator<Item = (&'static str, Rates)> {
        static FITTED: LazyLock<[(&str, Rates); 2]> = LazyLock::new(|| {
            let fitted: serde_json::Value =
                serde_json::from_str(include_str!("rates.json")).expect("rates.json is JSON");
            let rate = |device: &str, kind: usize| {
                fitted[device]["seconds"][NAMES[kind]].as_f64().expect("rates.json has every rate")
            };
            ["cpu", "gpu"]
                .map(|device| (device, Rates(std::array::from_fn(|kind| rate(device, kind)))))
        });
        let included = [target.includes_cpu(), target.includes_gpu()];
        FITTED.into_iter().zip(included).filter_map(|(rates, included)| included.then_some(rates))
    }

    /// One set of rates to choose by for all devices of the target.
    pub fn blended(target: &Target) -> Rates {
        let blend =
            |Rates(cpu), Rates(gpu)| Rates(std::array::from_fn(|k| cpu[k] / GPU_SPEEDUP + gpu[k]));
        let rates = Rates::of_devices(target).map(|(_, rates)| rates);
        rates.reduce(blend).expect("a target has a device")
    }

    /// These rates, for work that is counted as MLX's ops do it but done by generated kernels.
    pub fn in_generated_kernels(mut self) -> Rates {
        /// The instructions of a function such as `exp`.
        const FUNCTION: f64 = 25.0;
        let [byte, instruction] =
            [Kind::GeneratedBytes, Kind::Instructions].map(|k| self.0[k as usize]);
        for (kind, rate) in [
            (Kind::BytesRead, byte),
            (Kind::BytesWritten, byte),
            (Kind::Strided, instruction),
            (Kind::Rows, 0.0),
            (Kind::Arithmetic, instruction),
            (Kind::Functions, FUNCTION * instruction),
        ] {
            self.0[kind as usize] = rate;
        }
        self
    }

    pub fn seconds(&self, work: &Work) -> f64 {
        self.0.iter().zip(work.0).map(|(rate, amount)| rate * amount).sum()
    }
}
