//! Generated kernels as lazy ops on mlx-rs's arrays, on the CPU.

use mlx_rs::{Array, error::Exception};

use super::convert::dtype;
use crate::error::Result;
use crate::ir::Type;
use crate::kernel::{Kernel, LazyKernel};

/// A kernel that is ready to be applied.
#[derive(Clone)]
pub(crate) struct Built {
    lazy: LazyKernel,
    operands: Vec<Type>,
}

/// Builds the kernels for the linked MLX, which must be a shared library with its headers beside it.
pub(crate) fn build(kernels: &[Kernel]) -> Result<Vec<Built>> {
    let built = LazyKernel::build(kernels, None)?.into_iter().zip(kernels);
    Ok(built.map(|(lazy, kernel)| Built { lazy, operands: kernel.operands.clone() }).collect())
}

impl Built {
    /// The kernel's lazy results. The operands may have any strides.
    pub(crate) fn apply(&self, operands: &[&Array]) -> Result<Vec<Array>, Exception> {
        let fit = operands.len() == self.operands.len()
            && operands.iter().zip(&self.operands).all(|(array, ty)| has_type(array, ty));
        if !fit {
            return Err(Exception::custom(
                "a kernel was given operands of other types than its own",
            ));
        }
        let results: Vec<_> =
            (0..self.lazy.result_count()).map(|_| Array::from_bool(false)).collect();
        let inputs: Vec<_> = operands.iter().map(|array| array.as_ptr().ctx).collect();
        let outputs: Vec<_> = results.iter().map(|array| array.as_ptr().ctx).collect();
        // SAFETY: in mlx-c, `ctx` points at an `mlx::core::array`, and the types were checked.
        unsafe { self.lazy.apply(&inputs, &outputs) }
            .map_err(|error| Exception::custom(error.message()))?;
        Ok(results)
    }
}

fn has_type(array: &Array, ty: &Type) -> bool {
    let shape = array.shape().iter().map(|&length| length as usize).collect();
    array.dtype() == dtype(ty.dtype) && ty.known_shape() == Some(shape)
}
