//! Runs a plan on the MLX that mlx-rs is linked with.

mod convert;
pub(crate) mod kernels;
mod trace;
mod unwrapped;

use std::ffi::CStr;

use mlx_rs::transforms::{compile::compile, eval};
use mlx_rs::{Array, DeviceType, error::Exception};

use crate::back::plan::Plan;
use crate::error::{Error, Result, ensure};
use crate::ir::interpret::bind;
use crate::ir::{Program, Tensor};
use crate::mlx::{Device, Target};
use convert::{to_array, to_tensor};
use trace::trace;

/// The release of the linked MLX, and the device on which it runs by default.
pub(crate) fn target() -> Result<Target> {
    // A fallible call comes first: it replaces mlx-c's error handler, which ends the process.
    let device = mlx_rs::Device::try_default().and_then(|device| device.get_type());
    let device = match device.map_err(failure)? {
        DeviceType::Cpu => Device::Cpu,
        DeviceType::Gpu if cfg!(target_vendor = "apple") => Device::Metal,
        DeviceType::Gpu => Device::Cuda,
    };
    Ok(Target::default().mlx(linked_version().parse()?).device(device))
}

fn linked_version() -> String {
    // SAFETY: the string is made and freed here, and its text is copied before it is freed.
    unsafe {
        let mut text = mlx_sys::mlx_string_new();
        mlx_sys::mlx_version(&mut text);
        let version = CStr::from_ptr(mlx_sys::mlx_string_data(text)).to_string_lossy().into_owned();
        mlx_sys::mlx_string_free(text);
        version
    }
}

/// The outputs of one call, made under `compile` or eagerly.
///
/// An `int` input is an integer array of rank 0. MLX reads and writes wherever an index points,
/// so one that is out of range is an error only if the plan has an assertion about it.
pub(crate) fn execute(plan: &Plan, arguments: &[Tensor], compiled: bool) -> Result<Vec<Tensor>> {
    let signature = Program {
        inputs: plan.inputs.clone(),
        requirements: plan.requirements.clone(),
        ..Program::empty()
    };
    let sizes = bind(&signature, arguments)?;
    // Installs the error handler, as in `target`.
    mlx_rs::Device::try_default().map_err(failure)?;
    let arrays = arguments.iter().map(to_array).collect::<Result<Vec<_>, _>>().map_err(failure)?;

    let kernels = if plan.kernels.is_empty() { Vec::new() } else { kernels::build(&plan.kernels)? };

    let eagerly = || trace(plan, &kernels, &arrays, &sizes);
    let results = if compiled {
        let (plan, kernels, sizes) = (plan.clone(), kernels.clone(), sizes.clone());
        let body = move |arrays: &[Array]| trace(&plan, &kernels, arrays, &sizes);
        // `compile` hides why a trace failed.
        compile(body, false)(&arrays).map_err(|error| eagerly().err().unwrap_or(error))
    } else {
        eagerly()
    };
    let mut outputs = results.map_err(failure)?;

    // One at a time, since a later index may be read through an earlier one.
    for (check, holds) in plan.assertions.iter().zip(outputs.split_off(plan.outputs.len())) {
        let holds = to_tensor(&holds).map_err(failure)?;
        ensure!(!holds.element(0).is_zero(), "{}", check.message);
    }
    eval(&outputs).map_err(failure)?;
    outputs.iter().map(|output| to_tensor(output).map_err(failure)).collect()
}

fn failure(exception: Exception) -> Error {
    Error::new(format!("MLX failed: {}", exception.what()))
}

#[cfg(test)]
mod tests;
