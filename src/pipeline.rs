//! The way through: a program in, code for a target out.

use crate::build::with_bounds_checks;
use crate::emit;
use crate::error::{Result, bail};
use crate::ir::{Binary, Graph, Mode, Op, Program, Range, Scalar, Unary, Value, Window};
use crate::plan::{self, Plan};
use crate::target::Target;

/// What to optimize for.
#[derive(Clone, Debug, Default)]
pub struct Options {
    target: Target,
    exact: bool,
    check_bounds: bool,
}

impl Options {
    /// The MLX releases and devices on which the result must be right.
    pub fn target(self, target: Target) -> Options {
        Options { target, ..self }
    }

    /// Whether to use only rewrites that keep every bit.
    pub fn exact(self, exact: bool) -> Options {
        Options { exact, ..self }
    }

    /// Whether an index that is out of range at run time is an error.
    pub fn check_bounds(self, check_bounds: bool) -> Options {
        Options { check_bounds, ..self }
    }
}

/// A program that is ready to be written out.
#[derive(Clone, Debug)]
pub struct Optimized {
    program: Program,
    plan: Plan,
}

/// Prepares the program for a target. It does not rewrite anything yet.
pub fn optimize(program: &Program, options: &Options) -> Result<Optimized> {
    let program = if options.check_bounds { with_bounds_checks(program)? } else { program.clone() };
    let program = runnable(&program, &options.target)?;
    let plan = plan::lower(&program, &options.target)?;
    Ok(Optimized { program, plan })
}

/// The program without the ops that the target lacks. The rules will take this over.
fn runnable(program: &Program, target: &Target) -> Result<Program> {
    let (old, mut graph, mut new) = (&program.graph, Graph::default(), Vec::<Value>::new());
    for value in old.values() {
        let x: Vec<Value> = old[value].operands.iter().map(|x| new[x.index()]).collect();
        let ty = old.ty(value);
        let zeros = Op::Full { value: Scalar::from(0).cast(ty.dtype), ty: ty.clone() };
        let copy = match &old[value].op {
            op if target.can_run(op) => graph.push(op.clone(), &x)?,
            Op::Flip(axes) => axes.iter().try_fold(x[0], |x, axis| {
                let range = Range::whole(&ty.shape[axis]).reversed();
                graph.push(Op::Slice(Window::along(&ty.shape, axis, range)), &[x])
            })?,
            Op::SliceGrad { window, .. } => {
                let zeros = graph.push(zeros, &[])?;
                graph
                    .push(Op::Update { window: window.clone(), mode: Mode::Inc }, &[zeros, x[0]])?
            }
            _ => {
                let zeros = graph.push(zeros, &[])?;
                let test = graph.push(Op::Binary(Binary::GreaterEqual), &[x[0], zeros])?;
                let floor = graph.push(Op::Unary(Unary::Floor), &x)?;
                let ceil = graph.push(Op::Unary(Unary::Ceil), &x)?;
                graph.push(Op::Where, &[test, floor, ceil])?
            }
        };
        graph.note_origin(copy, old.origin(value));
        new.push(copy);
    }
    let roots: Vec<Value> = program.roots().iter().map(|root| new[root.index()]).collect();
    Ok(program.with_graph(&graph, &roots))
}

impl Optimized {
    /// The extracted program.
    pub fn program(&self) -> &Program {
        &self.program
    }

    #[cfg(feature = "mlx")]
    pub(crate) fn plan(&self) -> &Plan {
        &self.plan
    }

    /// A Python module that imports only `mlx.core`.
    pub fn python(&self) -> Result<String> {
        Ok(emit::python(&self.plan))
    }

    /// Rust source for mlx-rs.
    pub fn rust(&self) -> Result<String> {
        emit::rust(&self.plan)
    }
}
