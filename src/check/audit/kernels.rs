//! Fuses a trace as `mx.compile` does, and checks each kernel.

use std::collections::BTreeSet;

use super::Auditor;
use super::trace::{Array, Kind, Trace};
use crate::back::plan::{Call, Plan};
use crate::ir::{Binary, DType, Scalar, Unary};
use crate::mlx::Hazard;
use crate::mlx::limits::{MAX_KERNEL_ARRAYS, wrapping_dtype};

const MAX_DEPTH: usize = 11;
const MAX_ARRAYS: usize = 24;

struct Fuser<'a> {
    plan: &'a Plan,
    arrays: &'a [Array],
    users: &'a [Vec<usize>],
    is_output: &'a [bool],
    root: usize,
    members: BTreeSet<usize>,
    /// Broadcasts that others use too, and of which the kernel has a copy.
    copies: BTreeSet<usize>,
    /// What MLX counts against `MAX_ARRAYS`.
    buffers: BTreeSet<usize>,
}

impl Fuser<'_> {
    fn visit(&mut self, id: usize, depth: usize) {
        if self.members.contains(&id) || self.copies.contains(&id) {
            return;
        }
        let (array, root) = (&self.arrays[id], &self.arrays[self.root]);
        let on_cpu = |array: &Array| self.plan.steps[array.step].on_cpu;
        let fits = depth < MAX_DEPTH
            && matches!(array.kind, Kind::Broadcast | Kind::Arithmetic | Kind::Conversion)
            && on_cpu(array) == on_cpu(root)
            && (!self.is_output[id] || array.shape == root.shape);
        let is_private =
            || depth == 0 || self.users[id].iter().all(|user| self.members.contains(user));
        if fits && is_private() {
            if self.is_output[id] {
                self.buffers.insert(id)
            } else {
                self.buffers.remove(&id)
            };
            if self.buffers.len() < MAX_ARRAYS {
                self.members.insert(id);
                array.inputs.iter().for_each(|&input| self.visit(input, depth + 1));
            }
        } else if fits && array.kind == Kind::Broadcast && self.buffers.len() < MAX_ARRAYS {
            self.copies.insert(id);
            self.buffers.insert(array.inputs[0]);
        } else {
            self.buffers.insert(id);
        }
    }
}

/// A constant as a kernel's source spells it, less any digits that only round.
pub(super) fn text(value: Scalar, dtype: DType) -> String {
    match value {
        Scalar::Int(value) => value.to_string(),
        Scalar::Float(value) if dtype == DType::Float64 => value.to_string(),
        Scalar::Float(value) => (value as f32).to_string(),
        Scalar::Bool(_) | Scalar::Complex(..) => String::new(),
    }
}

/// Whether the text is also that of two constants.
fn splits(text: &str) -> bool {
    let is_constant = |part: &str| part.parse::<f64>().is_ok_and(|value| value.to_string() == part);
    (1..text.len()).any(|at| is_constant(&text[..at]) && is_constant(&text[at..]))
}

/// The arrays that each fused kernel computes, last kernel first.
pub(super) fn kernels(plan: &Plan, trace: &Trace) -> Vec<BTreeSet<usize>> {
    let arrays = &trace.arrays[..];
    let mut is_output = vec![false; arrays.len()];
    trace.outputs.iter().for_each(|&output| is_output[output] = true);
    let mut users = vec![Vec::new(); arrays.len()];
    for (id, array) in arrays.iter().enumerate().rev() {
        if is_output[id] || !users[id].is_empty() {
            array.inputs.iter().for_each(|&input| users[input].push(id));
        }
    }
    let (mut kernels, mut is_fused) = (Vec::new(), vec![false; arrays.len()]);
    for root in (0..arrays.len()).rev() {
        let is_needed = is_output[root] || !users[root].is_empty();
        if !is_needed
            || is_fused[root]
            || !matches!(arrays[root].kind, Kind::Arithmetic | Kind::Conversion)
        {
            continue;
        }
        let [members, copies, buffers] = Default::default();
        let (users, is_output) = (&users[..], &is_output[..]);
        let mut fuser = Fuser { plan, arrays, users, is_output, root, members, copies, buffers };
        fuser.visit(root, 0);
        let Fuser { mut members, copies, .. } = fuser;
        members.iter().for_each(|&member| is_fused[member] = true);
        members.extend(copies);
        if members.len() > 1 {
            kernels.push(members);
        }
    }
    kernels
}

/// The hazard by which a kernel would get another constant than this one.
pub(super) fn garbled_by(value: Scalar, dtype: DType) -> Option<Hazard> {
    let Scalar::Float(real) = value else { return None };
    let printed =
        if dtype == DType::Float64 { format!("{real:.15e}") } else { format!("{real:.6e}") };
    if !real.is_finite() {
        Some(Hazard::ConstNan)
    } else if real.to_bits() == (-0.0f64).to_bits() {
        Some(Hazard::ConstNegativeZero)
    } else {
        let read = printed.parse().map(|read| Scalar::Float(read).cast(dtype));
        (read != Ok(value)).then_some(Hazard::ConstDigits)
    }
}

/// Whether Metal has too few buffers for what the kernel reads and writes.
pub(super) fn has_too_many_arrays(trace: &Trace, members: &BTreeSet<usize>) -> bool {
    let arrays = &trace.arrays;
    let inputs = || members.iter().flat_map(|&op| arrays[op].inputs.iter().copied());
    if inputs().count() + members.len() <= MAX_KERNEL_ARRAYS {
        return false;
    }
    let read = inputs().filter(|input| !members.contains(input)).filter_map(|input| {
        match arrays[input].kind {
            Kind::Literal(_) => None,
            // MLX merges equal broadcasts.
            Kind::Broadcast => Some((arrays[input].inputs[0], Some(&arrays[input].shape))),
            Kind::Arithmetic | Kind::Conversion | Kind::Unfusable => Some((input, None)),
        }
    });
    let outputs = trace.outputs.iter().filter(|output| members.contains(output));
    let written = outputs.chain(members.last()).map(|&output| (output, None));
    read.chain(written).collect::<BTreeSet<_>>().len() > MAX_KERNEL_ARRAYS
}

/// Whether the array is the result of signed arithmetic that may overflow.
pub(super) fn may_overflow(plan: &Plan, array: &Array) -> bool {
    use {Binary::*, Unary::*};
    let call = &plan.steps[array.step].call;
    array.kind == Kind::Arithmetic
        && wrapping_dtype(array.dtype).is_some()
        && matches!(
            call,
            Call::Binary(Add | Subtract | Multiply | Power) | Call::Unary(Negative | Square | Abs)
        )
}

/// The members that may overflow, and from whose results the kernel's compiler may draw conclusions.
fn examined_overflows(plan: &Plan, arrays: &[Array], members: &BTreeSet<usize>) -> Vec<usize> {
    use {Binary::*, Unary::*};
    let mut examined = BTreeSet::new();
    for &id in members.iter().rev() {
        let op = &arrays[id];
        for &input in op.inputs.iter().filter(|&&input| arrays[input].dtype.is_integer()) {
            let passes_on = op.kind == Kind::Broadcast
                || match plan.steps[op.step].call {
                    Call::Binary(Add | Subtract | Multiply) | Call::Unary(Negative | Square) => {
                        true
                    }
                    Call::Binary(Maximum | Minimum) => op.inputs[0] == op.inputs[1],
                    Call::Where | Call::SliceUpdate { .. } => true,
                    Call::AsType => {
                        op.dtype.is_integer() && op.dtype.bytes() <= arrays[input].dtype.bytes()
                    }
                    _ => false,
                };
            if !passes_on || examined.contains(&id) {
                examined.insert(input);
            }
        }
    }
    // A marked constant is the negative of a literal, which is never the least integer.
    let is_marker = |id: usize| {
        plan.steps[arrays[id].step].call == Call::Unary(Negative)
            && matches!(arrays[arrays[id].inputs[0]].kind, Kind::Literal(_))
    };
    let overflows = |&id: &usize| may_overflow(plan, &arrays[id]) && !is_marker(id);
    examined.intersection(members).copied().filter(overflows).collect()
}

impl Auditor<'_> {
    pub(super) fn check_kernels(&mut self, trace: &Trace) {
        for members in kernels(self.plan, trace) {
            self.check_kernel(&trace.arrays, &members);
            for op in examined_overflows(self.plan, &trace.arrays, &members) {
                self.meets(trace.arrays[op].step, Hazard::SignedOverflow);
            }
            if let Some(&root) = members.last().filter(|_| has_too_many_arrays(trace, &members)) {
                self.meets(trace.arrays[root].step, Hazard::KernelBuffers);
            }
        }
    }

    fn check_kernel(&mut self, arrays: &[Array], members: &BTreeSet<usize>) {
        let edges =
            members.iter().flat_map(|&op| arrays[op].inputs.iter().map(move |&input| (op, input)));
        let reads: Vec<(usize, usize)> =
            edges.filter(|(_, input)| !members.contains(input)).collect();
        let is_literal = |&input: &usize| matches!(arrays[input].kind, Kind::Literal(_));
        let literals: BTreeSet<usize> =
            reads.iter().map(|read| read.1).filter(is_literal).collect();
        for &(op, input) in &reads {
            let (op, array) = (&arrays[op], &arrays[input]);
            if array.may_be_reversed {
                self.meets(op.step, Hazard::FusedFlip);
            }
            let names_dtype = |input: &usize| {
                let typed = |&(op, read): &(usize, usize)| {
                    read == *input && arrays[op].kind != Kind::Conversion
                };
                members.contains(input) || reads.iter().any(typed)
            };
            if op.kind == Kind::Conversion && !op.inputs.iter().any(names_dtype) {
                self.meets(op.step, Hazard::SameKernelOtherDtype);
            }
            if let Kind::Literal(value) = array.kind {
                let text = text(value, array.dtype);
                let is_marked = text.starts_with('-')
                    && op.shape.is_empty()
                    && op.inputs.iter().all(|&x| x == input);
                if literals.len() > 1
                    && splits(&text)
                    && !is_marked
                    && self.may_confuse(arrays, &literals)
                {
                    self.meets(op.step, Hazard::ConstDigitsRunTogether);
                }
                if let Some(hazard) = garbled_by(value, array.dtype) {
                    self.meets(op.step, hazard);
                }
            }
        }
    }

    fn may_confuse(&self, arrays: &[Array], literals: &BTreeSet<usize>) -> bool {
        let constant = |&input: &usize| match arrays[input].kind {
            Kind::Literal(value) => Some((value, arrays[input].dtype)),
            _ => None,
        };
        self.target.may_confuse(&literals.iter().filter_map(constant).collect::<Vec<_>>())
    }
}
