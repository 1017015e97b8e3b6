//! Generated kernels for a GPU, as calls of MLX's C interface.

use std::fmt::Write;

use super::{Writer, list, support::Item};
use crate::back::plan::{Plan, Step};
use crate::error::{Result, ensure};
use crate::kernel::{Dialect, Kernel, Launch};

/// Fails on kernels that MLX's interface cannot run.
pub(super) fn check(plan: &Plan) -> Result<()> {
    let Some(recipe) = &plan.recipe else { return Ok(()) };
    let dialect = plan.kernels.first().map(|kernel| kernel.dialect);
    ensure!(
        dialect.is_some(),
        "Rust output has kernels only for sizes that are numbers; emit Python, or ask for none"
    );
    ensure!(
        dialect != Some(Dialect::C),
        "Rust output cannot call kernels on the CPU; use `restride run`, or emit Python"
    );
    ensure!(
        !(recipe.exact && dialect == Some(Dialect::Cuda)),
        "Rust output has no exact kernels for CUDA, where MLX fuses products with sums"
    );
    Ok(())
}

impl Writer<'_> {
    /// One result of a kernel. The first of them writes the call.
    pub(super) fn kernel_result(&mut self, step: &Step, kernel: usize, result: usize) -> String {
        let key = (kernel, step.operands.to_vec());
        if !self.launches.contains_key(&key) {
            let name = self.names.numbered("k");
            let operands = list(step.operands.iter().map(|&id| self.argument(id)));
            self.lines.push(format!("let {name} = launch(&KERNELS[{kernel}], &[{operands}])?;"));
            self.launches.insert(key.clone(), name);
        }
        format!("{}[{result}].clone()", self.launches[&key])
    }

    /// The definitions of `launch` and `KERNELS`.
    pub(super) fn kernel_table(&mut self) -> String {
        let kernels = &self.plan.kernels;
        let Some(first) = kernels.first() else { return String::new() };
        self.items.extend([Item::Stream, Item::Dtype, Item::Exception]);
        // The last argument is Metal's `atomic_outputs`, and CUDA's bytes of shared memory.
        let last = if first.dialect == Dialect::Metal { "kernel.needs_zeros" } else { "0" };
        let mut text = LAUNCH.replace("DEVICE", first.device().name()).replace("LAST", last);
        let _ =
            write!(text, "\n#[rustfmt::skip]\nstatic KERNELS: [Kernel; {}] = [\n", kernels.len());
        for kernel in kernels {
            let Kernel { name, body, launch: Launch { blocks, threads }, needs_zeros, .. } = kernel;
            let result = |ty: &crate::ir::Type| {
                format!("(&[{}], {})", list(ty.shape.iter()), self.dtype(ty.dtype))
            };
            let (results, header) = (list(kernel.results.iter().map(result)), kernel.header());
            let _ = writeln!(
                text,
                "    Kernel {{\n        name: c\"{name}\",\n        header: cr#\"{header}\"#,\n        \
                 body: cr#\"{body}\"#,\n        results: &[{results}],\n        \
                 blocks: {blocks},\n        threads: {threads},\n        \
                 needs_zeros: {needs_zeros},\n    }},"
            );
        }
        text + "];\n"
    }
}

const LAUNCH: &str = r#"
/// A generated kernel. Its operands are `x0`, `x1`, ... and its results `y0`, `y1`, ...
struct Kernel {
    name: &'static std::ffi::CStr,
    header: &'static std::ffi::CStr,
    body: &'static std::ffi::CStr,
    results: &'static [(&'static [i32], Dtype)],
    blocks: i32,
    threads: i32,
    needs_zeros: bool,
}

/// The kernel's results, which are lazy. MLX builds it when they are first evaluated.
#[rustfmt::skip]
fn launch(kernel: &Kernel, operands: &[&Array]) -> Result<Vec<Array>> {
    use mlx_sys::*;
    // SAFETY: each handle is new, and is freed once or given to an array. MLX copies the strings.
    unsafe {
        let [inputs, outputs] = [('x', operands.len()), ('y', kernel.results.len())].map(|(letter, count)| {
            let names = mlx_vector_string_new();
            for k in 0..count {
                mlx_vector_string_append_value(names, format!("{letter}{k}\0").as_ptr().cast());
            }
            names
        });
        let (name, body, header) = (kernel.name.as_ptr(), kernel.body.as_ptr(), kernel.header.as_ptr());
        let function = mlx_fast_DEVICE_kernel_new(name, inputs, outputs, body, header, true, LAST);
        let config = mlx_fast_DEVICE_kernel_config_new();
        mlx_fast_DEVICE_kernel_config_set_grid(config, kernel.blocks * kernel.threads, 1, 1);
        mlx_fast_DEVICE_kernel_config_set_thread_group(config, kernel.threads, 1, 1);
        if kernel.needs_zeros {
            mlx_fast_DEVICE_kernel_config_set_init_value(config, 0.0);
        }
        for &(shape, dtype) in kernel.results {
            mlx_fast_DEVICE_kernel_config_add_output_arg(config, shape.as_ptr(), shape.len(), dtype.into());
        }
        let (arrays, mut made) = (mlx_vector_array_new(), mlx_vector_array_new());
        for operand in operands {
            mlx_vector_array_append_value(arrays, operand.as_ptr());
        }
        let stream = Stream::thread_local_or_default();
        let status = mlx_fast_DEVICE_kernel_apply(&mut made, function, arrays, config, stream.as_ptr());
        let results = (0..mlx_vector_array_size(made)).map(|k| {
            let mut handle = mlx_array_new();
            mlx_vector_array_get(&mut handle, made, k);
            Array::from_ptr(handle)
        });
        let results = results.collect();
        mlx_vector_array_free(made);
        mlx_vector_array_free(arrays);
        mlx_fast_DEVICE_kernel_config_free(config);
        mlx_fast_DEVICE_kernel_free(function);
        mlx_vector_string_free(outputs);
        mlx_vector_string_free(inputs);
        match status {
            0 => Ok(results),
            _ => Err(Exception::custom("MLX cannot call a kernel for DEVICE on this stream")),
        }
    }
}
"#;
