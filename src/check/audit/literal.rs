//! The hazards that the fused kernels of a word-for-word translation would meet.
//!
//! The audit of a plan fears what any caller or any other program could bring. Here only the
//! program itself counts: its own reversed views, and two of its own kernels with one name.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::kernels::{garbled_by, has_too_many_arrays, kernels, may_overflow, text};
use super::trace::{Array, Kind, Trace};
use crate::back::plan::{Call, Plan};
use crate::error::Result;
use crate::ir::{Binary, DType, Program, Scalar, Sizes, Value};
use crate::mlx::Hazard;
use crate::schedule::literal_calls;

/// A hazard that a kernel meets, on a target that has it.
pub(crate) struct KernelFinding {
    pub hazard: Hazard,
    /// The op at fault.
    pub value: Value,
    /// The reversed view that it reads, or the root of the kernel that it is mistaken for.
    pub other: Option<Value>,
}

/// Fuses the program's ops as `mx.compile` would at these sizes.
pub(crate) fn literal_kernels(
    program: &Program,
    sizes: &Sizes,
    is_reversed: &dyn Fn(Value) -> bool,
) -> Result<Vec<KernelFinding>> {
    let plan = Plan::unprotected(program, literal_calls(&program.graph, &program.roots())?);
    let Some(trace) = Trace::record(&plan, sizes, None) else { return Ok(Vec::new()) };
    let arrays = &trace.arrays[..];
    let value = |id: usize| plan.steps[arrays[id].step].value;
    let (mut findings, mut named) = (Vec::new(), FxHashMap::default());
    for members in kernels(&plan, &trace).iter().rev() {
        let Some(&root) = members.iter().rfind(|&&id| arrays[id].kind != Kind::Broadcast) else {
            continue;
        };
        let mut meets = |hazard, at: usize, other: Option<Value>| {
            findings.push(KernelFinding { hazard, value: value(at), other });
        };
        if arrays[root].shape.contains(&0) {
            meets(Hazard::EmptyKernel, root, None);
            continue;
        }
        if has_too_many_arrays(&trace, members) {
            meets(Hazard::KernelBuffers, root, None);
        }
        for &op in members {
            if let Some(undone) = undone_by(&plan, arrays, op).filter(|x| members.contains(x)) {
                meets(Hazard::SignedOverflow, undone, None);
            }
            for &input in arrays[op].inputs.iter().filter(|input| !members.contains(input)) {
                match arrays[input].kind {
                    // The CPU and Metal kernels know infinity.
                    Kind::Literal(Scalar::Float(real)) if !real.is_infinite() => {
                        let hazard = garbled_by(Scalar::Float(real), arrays[input].dtype);
                        hazard.into_iter().for_each(|hazard| meets(hazard, op, None));
                    }
                    Kind::Unfusable if is_reversed(value(input)) => {
                        meets(Hazard::FusedFlip, op, Some(value(input)));
                    }
                    _ => {}
                }
            }
        }
        let kernel = Kernel::of(&plan, arrays, members, root);
        let name = (kernel.ops.clone(), kernel.constants.concat());
        let (first, first_root) = named.entry(name).or_insert_with(|| (kernel.clone(), root));
        if first.constants != kernel.constants {
            meets(Hazard::ConstDigitsRunTogether, root, Some(value(*first_root)));
        } else if first.dtypes != kernel.dtypes {
            meets(Hazard::SameKernelOtherDtype, root, Some(value(*first_root)));
        }
    }
    Ok(findings)
}

/// The signed result that the op compares with one of that result's own operands, or divides by it.
/// A compiler cancels the two ops.
fn undone_by(plan: &Plan, arrays: &[Array], op: usize) -> Option<usize> {
    use Binary::*;
    let source =
        |id: usize| if arrays[id].kind == Kind::Broadcast { arrays[id].inputs[0] } else { id };
    let call = |id: usize| &plan.steps[arrays[id].step].call;
    let is_made_of = |result: usize, operand: usize| {
        may_overflow(plan, &arrays[result])
            && arrays[result].inputs.iter().any(|&input| source(input) == source(operand))
    };
    let &[a, b] = &arrays[op].inputs[..] else { return None };
    match call(op) {
        Call::Binary(Less | LessEqual | Greater | GreaterEqual) => {
            [(a, b), (b, a)].into_iter().find(|&(x, y)| is_made_of(x, y)).map(|(x, _)| x)
        }
        Call::Binary(FloorDivide | Remainder) if *call(a) == Call::Binary(Multiply) => {
            is_made_of(a, b).then_some(a)
        }
        _ => None,
    }
}

/// What tells kernels apart. MLX names one by its ops and by its constants run together.
#[derive(Clone, Default)]
struct Kernel {
    ops: Vec<Token>,
    constants: Vec<String>,
    /// Those of the arrays that it reads.
    dtypes: Vec<DType>,
}

/// One part of a kernel, in prefix order.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Token {
    Op(Call, DType),
    Broadcast(DType),
    Constant,
    Input {
        is_scalar: bool,
    },
    /// The part that was met as number so-and-so.
    Again(usize),
}

impl Kernel {
    fn of(plan: &Plan, arrays: &[Array], members: &BTreeSet<usize>, root: usize) -> Kernel {
        let (mut kernel, mut seen, mut open) = (Kernel::default(), Vec::new(), vec![root]);
        while let Some(id) = open.pop() {
            if let Some(position) = seen.iter().position(|&earlier| earlier == id) {
                kernel.ops.push(Token::Again(position));
                continue;
            }
            seen.push(id);
            let array = &arrays[id];
            kernel.ops.push(match array.kind {
                Kind::Literal(value) => {
                    kernel.constants.push(text(value, array.dtype));
                    Token::Constant
                }
                _ if !members.contains(&id) => {
                    kernel.dtypes.push(array.dtype);
                    Token::Input { is_scalar: array.shape.is_empty() }
                }
                Kind::Broadcast => Token::Broadcast(array.dtype),
                _ => Token::Op(plan.steps[array.step].call.clone(), array.dtype),
            });
            if members.contains(&id) {
                open.extend(array.inputs.iter().rev());
            }
        }
        kernel
    }
}
