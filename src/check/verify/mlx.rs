//! Computes one side of an instance on real MLX.

use crate::back::run::{execute, target};
use crate::error::Result;
use crate::ir::{Graph, Input, Program, Tensor, Value};
use crate::pipeline::{Options, optimize};

/// The value of `root` with only the lowerings applied. It runs uncompiled, since each fused
/// kernel would cost a run of the C++ compiler.
pub(crate) fn on_mlx(graph: &Graph, root: Value, inputs: &[Option<Tensor>]) -> Result<Tensor> {
    let unused = Tensor::new(crate::ir::DType::Bool, &[], [false])?;
    let arguments: Vec<Tensor> =
        inputs.iter().map(|x| x.as_ref().unwrap_or(&unused).clone()).collect();
    let declare =
        |(k, x): (usize, &Tensor)| Input { name: format!("x{k}").into(), ty: Some(x.ty()) };
    let inputs = arguments.iter().enumerate().map(declare).collect();
    let program = Program { inputs, outputs: vec![root], ..Program::empty() };
    let options = Options::default().target(target()?).budget(0);
    let lowered = optimize(&program.with_graph(graph, &[root]), &options)?;
    Ok(execute(lowered.plan(), &arguments, false)?.remove(0))
}
