//! What is true of MLX: its releases and devices, and what each of them gets wrong.

pub(crate) mod cost;
mod flips;
mod hazard;
pub(crate) mod layout;
pub(crate) mod limits;
mod literals;
mod probe;
#[cfg(test)]
mod tests;
mod version;

use std::fmt;

pub(crate) use flips::Misread;
pub(crate) use hazard::{Description, Hazard};
pub(crate) use layout::Layout;
pub(crate) use probe::Probe;
pub use version::{Device, Version};

use crate::error::Result;
use crate::ir::{self, DType, Op};

/// The first release with `mx.flip`.
const FLIP_SINCE: Version = Version::new(0, 32, 0);

/// The hazards whose workarounds a caller may decline, since they can cost time.
const ACCEPTABLE: [Hazard; 3] = [Hazard::LongSum, Hazard::SignedOverflow, Hazard::Tf32Product];

/// The name that declines a hazard's workaround.
fn refusal(hazard: Hazard) -> String {
    format!("no_{hazard}")
}

/// The MLX releases and devices on which a result must be right. The default is all of them.
///
/// ```
/// use restride::{Device, Target};
///
/// let target = Target::default().mlx("0.32.5".parse()?).device(Device::Cuda);
/// assert_eq!(target.to_string(), "MLX 0.32.5 on cuda");
/// # Ok::<(), restride::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Target {
    version: Option<Version>,
    device: Option<Device>,
    /// Hazards to work around whatever the catalogue says, sorted by name.
    forced: Vec<Hazard>,
    /// Hazards at which MLX's own answer will do, unless they are forced. Sorted by name.
    accepted: Vec<Hazard>,
    /// Whether it is known that MLX will not differentiate or vmap the code.
    pub(crate) is_final: bool,
}

impl Target {
    /// Narrows the target to one release.
    pub fn mlx(self, version: Version) -> Target {
        Target { version: Some(version), ..self }
    }

    /// Narrows the target to one device.
    pub fn device(self, device: Device) -> Target {
        Target { device: Some(device), ..self }
    }

    /// Works around a hazard even if the catalogue says that this target does not have it.
    ///
    /// `no_long_sum`, `no_signed_overflow` and `no_tf32_product` do the opposite: they accept
    /// MLX's own answer, unless the hazard is named too. Fails if no hazard has that name.
    pub fn avoid(mut self, hazard: &str) -> Result<Target> {
        let accepted = ACCEPTABLE.into_iter().find(|&each| hazard == refusal(each));
        let (list, found) = match accepted {
            Some(accepted) => (&mut self.accepted, accepted),
            None => (&mut self.forced, Hazard::find(hazard)?),
        };
        if let Err(position) = list.binary_search_by_key(&found.name(), |own| own.name()) {
            list.insert(position, found);
        }
        Ok(self)
    }

    /// Says whether the code may use calls that have no `vmap`, or a slow vjp.
    #[doc(hidden)]
    pub fn never_transformed(self, is_final: bool) -> Target {
        Target { is_final, ..self }
    }

    /// The one release, unless the target is all of them.
    pub(crate) fn only_version(&self) -> Option<Version> {
        self.version
    }

    /// The one device, unless the target is all of them.
    pub(crate) fn only_device(&self) -> Option<Device> {
        self.device
    }

    /// The names given to [`Target::avoid`].
    pub(crate) fn avoided(&self) -> Vec<String> {
        let forced = self.forced.iter().map(Hazard::to_string);
        forced.chain(self.accepted.iter().copied().map(refusal)).collect()
    }

    pub(crate) fn includes_cpu(&self) -> bool {
        self.device.is_none_or(|device| device == Device::Cpu)
    }

    pub(crate) fn includes_gpu(&self) -> bool {
        self.device != Some(Device::Cpu)
    }

    pub(crate) fn includes_cuda(&self) -> bool {
        self.device.is_none_or(|device| device.overlaps(Device::Cuda))
    }

    /// The target on which ops of this dtype run: a GPU leaves float64 to the CPU.
    pub(crate) fn running(&self, dtype: DType) -> Target {
        let target = self.clone();
        if dtype == DType::Float64 { target.device(Device::Cpu) } else { target }
    }

    /// Whether some release and device of the target has the hazard.
    pub(crate) fn has(&self, hazard: Hazard) -> bool {
        self.forced.contains(&hazard)
            || (!self.accepted.contains(&hazard)
                && self.version.is_none_or(|version| hazard.is_in_release(version))
                && self.device.is_none_or(|device| hazard.is_on_device(device)))
    }

    /// The names of the hazards that some release and device of the target has.
    #[doc(hidden)]
    pub fn hazards(&self) -> Vec<&'static str> {
        Hazard::ALL.iter().copied().filter(|&hazard| self.has(hazard)).map(Hazard::name).collect()
    }

    /// Whether the op can be spelled as MLX's calls. Rules lower those that cannot.
    pub(crate) fn can_run(&self, op: &Op) -> bool {
        use Op::*;
        match op {
            SliceGrad { .. } => false,
            Unary(op) => *op != ir::Unary::Trunc || !self.has(Hazard::TruncBuiltin),
            Flip(_) => self.version.is_some_and(|version| version >= FLIP_SINCE),
            Input { .. } | Full { .. } | Constant(_) | Size { .. } | Arange { .. } => true,
            Broadcast(_) | Reshape(_) | Transpose(_) | Slice(_) | Strided { .. } => true,
            Update { .. } | Gather { .. } | Scatter { .. } | TakeAlong { .. } => true,
            Binary(_) | Where | Cast(_) | Pad { .. } | Concatenate { .. } | Roll { .. } => true,
            Reduce { .. } | Scan(_) | Sort(_) | Matmul | Opaque { .. } => true,
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.version {
            Some(version) => write!(f, "MLX {version}")?,
            None => write!(f, "MLX {} and later", Version::OLDEST)?,
        }
        write!(f, " on {}", self.device.map_or("any device", Device::name))?;
        if !self.forced.is_empty() {
            let names: Vec<&str> = self.forced.iter().map(|hazard| hazard.name()).collect();
            write!(f, ", avoiding {}", names.join(", "))?;
        }
        Ok(())
    }
}
