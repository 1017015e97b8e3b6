//! The reference interpreter: what a program means. It is slow, plain, and knows nothing of MLX.
//!
//! Where NumPy gives no one answer, this is the meaning:
//! - Integers wrap, and `//` and `%` by zero give 0.
//! - A shift by a negative count, or by the width or more, shifts every bit out.
//! - An integer to a negative power is 0.
//! - Of two equal operands, such as `0.0` and `-0.0`, `maximum` and `minimum` give the second.
//! - A sum or a matrix product is accumulated in double precision, and rounded once.
//!
//! Complex powers, roots and trigonometry follow the textbook formulas. On an infinite or NaN part
//! they may give NaN where C's special cases, and so NumPy, keep a zero or an infinity.

mod apply;
mod arithmetic;
mod compare;
mod indexing;
mod layout;
mod reduce;

use std::borrow::Cow;

use smallvec::SmallVec;

use crate::error::{Error, Result, bail, ensure};
use crate::ir::{Dim, Graph, Input, Op, Program, Sizes, Tensor, Type, Value};
pub(crate) use apply::apply;
pub(crate) use compare::{Closeness, compare};

impl Program {
    /// Runs the program as it is written, without MLX, and returns one array for each output.
    ///
    /// An `int` input is passed as an integer array of rank 0. Fails if the arguments do not fit
    /// the inputs, if an index is out of range, or if the program has an opaque op.
    pub fn interpret(&self, arguments: &[Tensor]) -> Result<Vec<Tensor>> {
        let sizes = bind(self, arguments)?;
        let inputs: Vec<Option<&Tensor>> = arguments.iter().map(Some).collect();
        for assertion in &self.assertions {
            let verdict = evaluate(&self.graph, &[assertion.holds], &inputs, &sizes)?;
            ensure!(verdict[0].elements().all(|holds| !holds.is_zero()), "{}", assertion.message);
        }
        evaluate(&self.graph, &self.outputs, &inputs, &sizes)
    }
}

/// Checks one call's arguments against the program, and finds its dimensions and `int` inputs.
pub(crate) fn bind(program: &Program, arguments: &[Tensor]) -> Result<Sizes> {
    let (wanted, given) = (program.inputs.len(), arguments.len());
    ensure!(wanted == given, "the program has {wanted} inputs, but was given {given}");
    let pairs = || program.inputs.iter().zip(arguments);
    let mut sizes = Sizes::new();
    for (Input { name, ty }, argument) in pairs() {
        let Some(ty) = ty else {
            sizes.insert(name.clone(), integer(name, argument)?);
            continue;
        };
        for (dim, &length) in ty.shape.iter().zip(argument.shape()) {
            if let Some(name) = dim.name().filter(|name| *dim == Dim::named(name)) {
                sizes.entry(name.clone()).or_insert(length as i64);
            }
        }
    }
    for (Input { name, ty }, argument) in pairs() {
        if let Some(ty) = ty.as_ref().filter(|ty| !has_type(argument, ty, &sizes)) {
            let (found, sizes) = (argument.ty(), with_sizes(&sizes));
            bail!("input `{name}` must be {ty}{sizes}, but is {found}");
        }
    }
    for requirement in &program.requirements {
        ensure!(
            requirement.cond.holds_for(&sizes),
            "{}{}",
            requirement.message,
            with_sizes(&sizes)
        );
    }
    Ok(sizes)
}

fn integer(name: &str, argument: &Tensor) -> Result<i64> {
    let is_integer = argument.shape().is_empty() && argument.dtype().is_integer();
    ensure!(is_integer, "input `{name}` must be an integer of rank 0, but is {}", argument.ty());
    let value = argument.element(0).integer().and_then(|value| i64::try_from(value).ok());
    value.ok_or_else(|| Error::new(format!("input `{name}` does not fit in int64")))
}

fn has_type(tensor: &Tensor, ty: &Type, sizes: &Sizes) -> bool {
    tensor.dtype() == ty.dtype
        && layout::lengths(&ty.shape, sizes).is_ok_and(|shape| shape == tensor.shape())
}

fn with_sizes(sizes: &Sizes) -> String {
    let values: Vec<String> = sizes.iter().map(|(name, size)| format!("{name} = {size}")).collect();
    if values.is_empty() { String::new() } else { format!(" (with {})", values.join(", ")) }
}

/// The values of `roots`. `inputs` are by position; those that the roots do not need may be absent.
pub(crate) fn evaluate(
    graph: &Graph,
    roots: &[Value],
    inputs: &[Option<&Tensor>],
    sizes: &Sizes,
) -> Result<Vec<Tensor>> {
    let needed = graph.needed_by(roots.iter().copied());
    let steps = || graph.values().filter(|value| needed[value.index()]);
    let mut uses_left = vec![0usize; graph.len()];
    for used in steps().flat_map(|value| &graph[value].operands).chain(roots) {
        uses_left[used.index()] += 1;
    }

    let mut live: Vec<Option<Cow<Tensor>>> = vec![None; graph.len()];
    for value in steps() {
        let node = &graph[value];
        let result = match &node.op {
            Op::Input { position, ty } => input(inputs, *position, ty, sizes).map(Cow::Borrowed),
            op => {
                let operands: SmallVec<[&Tensor; 4]> =
                    node.operands.iter().map(|&operand| computed(&live, operand)).collect();
                apply(op, &operands, sizes).map(Cow::Owned)
            }
        };
        live[value.index()] = Some(result.map_err(|error| error.at(graph.origin(value).span))?);
        for operand in &node.operands {
            uses_left[operand.index()] -= 1;
            if uses_left[operand.index()] == 0 {
                live[operand.index()] = None;
            }
        }
    }
    Ok(roots.iter().map(|&root| computed(&live, root).clone()).collect())
}

fn computed<'a>(live: &'a [Option<Cow<Tensor>>], value: Value) -> &'a Tensor {
    live[value.index()].as_deref().expect("a value lives from its node to its last use")
}

fn input<'a>(
    inputs: &[Option<&'a Tensor>],
    position: usize,
    ty: &Type,
    sizes: &Sizes,
) -> Result<&'a Tensor> {
    let Some(tensor) = inputs.get(position).copied().flatten() else {
        bail!("input {position} has no value");
    };
    ensure!(has_type(tensor, ty, sizes), "input {position} must be {ty}, but is {}", tensor.ty());
    Ok(tensor)
}
