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

// On macOS, mlx-rs links MLX statically.
#[cfg(all(test, target_os = "linux"))]
mod tests {
    use mlx_rs::transforms::compile::compile;

    use super::*;
    use crate::ir::DType;
    use crate::mlx::Device;

    #[test]
    fn a_kernel_is_a_lazy_op_of_the_linked_mlx() {
        let source = "void f(void* const* buffers, long long i) {
            const int* x = buffers[0];
            ((int*)buffers[1])[i] = 10 * x[i];
            ((float*)buffers[2])[5 - i] = x[i];
        }";
        let operand = Type::new(DType::Int32, [3, 2]);
        let results = vec![operand.clone(), Type::new(DType::Float32, [6])];
        let (name, source) = ("f".to_owned(), source.to_owned());
        let kernel = Kernel::from_parts(Device::Cpu, name, source, vec![operand], results, (6, 1));
        let built = build(&[kernel.unwrap()]).unwrap().remove(0);

        let x = Array::from_slice(&[0, 1, 2, 3, 4, 5], &[2, 3]);
        assert!(built.apply(&[&x]).is_err() && built.apply(&[]).is_err());
        let body = move |x: &[Array]| built.apply(&[&x[0].transpose()?]);
        let arguments = [x];
        for results in [body(&arguments), compile(body, false)(&arguments)] {
            let results = results.unwrap();
            assert_eq!(results[0].as_slice::<i32>(), [0, 30, 10, 40, 20, 50]);
            assert_eq!(results[1].as_slice::<f32>(), [5., 2., 4., 1., 3., 0.]);
        }
    }
}
