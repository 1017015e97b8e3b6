//! Spells each core op in MLX calls that have NumPy's meaning on the target.

mod bounds;
mod division;
mod elementwise;
mod gather;
mod literal;
mod reduce;
mod scan;
mod shapes;
mod sort;
mod update;

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::generated::{Kernels, order};
use super::{Argument, Bypass, Call, Calls, Instead, Step, StepId, Workaround};
use crate::error::{Error, Result};
use crate::ir::{
    Cond, DType, Dim, Graph, Op, Origin, Range, Scalar, Tensor, Type, Value, Window, element_count,
};
use crate::mlx::{Hazard, Target};

type Key = (Call, SmallVec<[StepId; 4]>, Type);

struct Lowering<'a> {
    graph: &'a Graph,
    target: &'a Target,
    kernels: &'a Kernels,
    /// Whether to translate word for word.
    is_literal: bool,
    /// The value that is being lowered.
    value: Value,
    /// For each value, a step that broadcasts to it: its axes have the value's length or length 1,
    /// and leading ones may be missing. MLX broadcasts by itself, so few need more.
    compact: Vec<StepId>,
    steps: Vec<Step>,
    known: FxHashMap<Key, StepId>,
    /// What each slice was cut from.
    slices: FxHashMap<StepId, (StepId, Window)>,
    workarounds: Vec<Workaround>,
}

/// The calls that compute the roots, before anything is done about layouts and fused kernels.
pub(super) fn calls(
    graph: &Graph,
    roots: &[Value],
    target: &Target,
    kernels: &Kernels,
) -> Result<Calls> {
    spell(graph, roots, target, kernels, false)
}

/// The calls that `mx.compile` would see in a word-for-word translation. They are not for running.
pub(crate) fn literal_calls(graph: &Graph, roots: &[Value]) -> Result<Calls> {
    spell(graph, roots, &Target::default(), &Kernels::default(), true)
}

fn spell(
    graph: &Graph,
    roots: &[Value],
    target: &Target,
    kernels: &Kernels,
    is_literal: bool,
) -> Result<Calls> {
    let mut calls = Calls {
        target: target.clone(),
        steps: Vec::new(),
        roots: Vec::new(),
        workarounds: Vec::new(),
        order: order(graph, roots, kernels),
        step_of: vec![None; graph.len()],
    };
    let Some(&first) = calls.order.first() else { return Ok(calls) };
    let mut lowering = Lowering {
        graph,
        target,
        kernels,
        is_literal,
        value: first,
        compact: vec![0; graph.len()],
        steps: Vec::with_capacity(calls.order.len()),
        known: FxHashMap::default(),
        slices: FxHashMap::default(),
        workarounds: Vec::new(),
    };
    lowering.known.reserve(calls.order.len());
    for &value in &calls.order {
        lowering.value = value;
        let step = lowering.lower().map_err(|error| error.at(graph.origin(value).span))?;
        lowering.compact[value.index()] = step;
        lowering.name(step, value);
        calls.step_of[value.index()] = Some(step);
    }
    for &root in roots {
        lowering.value = root;
        calls.roots.push(lowering.output(root));
    }
    Ok(Calls { steps: lowering.steps, workarounds: lowering.workarounds, ..calls })
}

/// The condition that an array of this shape has no elements.
pub(super) fn is_empty(shape: &[Dim]) -> Cond {
    let open = shape.iter().filter(|length| !length.at_least(1).proved());
    let mut distinct: Vec<&Dim> = open.collect();
    distinct.sort_by_key(|&dim| dim.sort_key());
    distinct.dedup();
    Cond::any(distinct.into_iter().map(|length| length.equals(0)))
}

impl Lowering<'_> {
    fn lower(&mut self) -> Result<StepId> {
        let graph = self.graph;
        let (node, ty) = (&graph[self.value], graph.ty(self.value));
        let operands = &node.operands[..];
        let target = self.target;
        let lacking = || Error::new(format!("{target} has no `{}`", node.op.name()));
        if let Some((kernel, result)) = self.kernels.maker(self.value) {
            let arguments = &self.kernels.all[kernel].arguments;
            let operands: Vec<StepId> = arguments.iter().map(|x| self.argument(x)).collect();
            return Ok(self.push(Call::Generated { kernel, result }, &operands, ty.clone()));
        } else if self.is_literal {
            if let Some(step) = self.lower_literally() {
                return Ok(step);
            }
        } else if !self.target.can_run(&node.op) {
            return Err(lacking());
        } else if is_empty(&ty.shape) == Cond::TRUE && !matches!(node.op, Op::Input { .. }) {
            return Ok(self.scalar(0, ty.dtype));
        }
        Ok(match &node.op {
            Op::Input { position, .. } => self.push(Call::Input(*position), &[], ty.clone()),
            Op::Full { value, .. } => self.scalar(*value, ty.dtype),
            Op::Constant(tensor) => self.constant(tensor),
            Op::Size { value, dtype } => self.size(value, *dtype),
            Op::Arange { start, step, count, dtype } => self.arange(start, step, count, *dtype),
            Op::Unary(op) => self.lower_unary(*op, self.compact(operands[0])),
            Op::Binary(op) => {
                self.lower_binary(*op, self.compact(operands[0]), self.compact(operands[1]))
            }
            Op::Where => {
                let [test, yes, no] = [0, 1, 2].map(|k| self.compact(operands[k]));
                self.select(test, yes, no)
            }
            Op::Cast(dtype) => self.lower_cast(self.compact(operands[0]), *dtype),
            Op::Broadcast(shape) => self.lower_broadcast(operands[0], shape),
            Op::Reshape(_) | Op::Transpose(_) | Op::Flip(_) | Op::Slice(_) | Op::Roll { .. }
                if self.is_uniform(operands[0]) =>
            {
                self.compact(operands[0])
            }
            Op::Reshape(shape) => self.lower_reshape(operands[0], shape),
            Op::Transpose(order) => {
                let x = self.whole(operands[0]);
                self.transpose(x, order)
            }
            Op::Flip(axes) => {
                let x = self.compact(operands[0]);
                let missing = ty.rank() - self.ty(x).rank();
                self.flip(x, axes.iter().filter_map(|axis| axis.checked_sub(missing)).collect())
            }
            Op::Slice(window) => {
                let x = self.whole(operands[0]);
                self.slice(x, window)
            }
            Op::Strided { shape, strides, offset } => {
                self.strided(operands[0], shape, strides, offset)
            }
            Op::SliceGrad { .. } => return Err(lacking()),
            Op::Update { window, mode } => self.update(operands[0], operands[1], window, *mode),
            Op::Gather { axis } => {
                let (source, indices) = (self.whole(operands[0]), self.wholes(&operands[1..]));
                self.gather(source, &indices, *axis)
            }
            Op::Scatter { axis, mode, repeats } => self.scatter(operands, *axis, *mode, *repeats),
            Op::TakeAlong { axis } => {
                let operands = self.wholes(operands);
                self.push(Call::TakeAlong { axis: *axis }, &operands, ty.clone())
            }
            Op::Pad { widths, value } => {
                let operands = [self.whole(operands[0]), self.scalar(*value, ty.dtype)];
                self.push(Call::Pad(widths.clone()), &operands, ty.clone())
            }
            Op::Concatenate { axis } => self.concatenate(operands, *axis, ty),
            Op::Roll { axis, shift } => self.roll(operands[0], *axis, shift),
            Op::Reduce { kind, axes } => self.reduce(operands[0], *kind, *axes, ty),
            Op::Scan(scan) => self.scan(operands[0], *scan),
            Op::Sort(sort) => self.sort(operands[0], sort),
            Op::Matmul => {
                let (left, right) = (self.stored(operands[0]), self.stored(operands[1]));
                self.lower_matmul(left, right)
            }
            Op::Opaque { call, result } => {
                let operands: Vec<StepId> = operands.iter().map(|&x| self.stored(x)).collect();
                let call = Call::Opaque { call: call.clone(), result: *result };
                self.push(call, &operands, ty.clone())
            }
        })
    }

    fn argument(&mut self, Argument { value, stretch }: &Argument) -> StepId {
        let x = self.stored(*value);
        let Some(stretch) = stretch else { return x };
        let flat = self.reshape(x, &[element_count(&self.graph.ty(*value).shape)]);
        self.slice(
            flat,
            &[Range::new(stretch.start, 1, stretch.end - stretch.start)].into_iter().collect(),
        )
    }

    fn output(&mut self, value: Value) -> StepId {
        let x = self.stored(value);
        let is_constant = matches!(self.steps[x].call, Call::Scalar(_) | Call::Size(_));
        if !is_constant || self.is_literal || !self.target.has(Hazard::ScalarOutput) {
            return x;
        }
        let copy = self.push(Call::Contiguous { allow_col_major: false }, &[x], self.ty(x).clone());
        self.avoids(Hazard::ScalarOutput, copy)
    }

    fn ty(&self, step: StepId) -> &Type {
        &self.steps[step].ty
    }

    fn compact(&self, value: Value) -> StepId {
        self.compact[value.index()]
    }

    /// Adds a step, or finds the equal one, as `mx.compile` would.
    fn push(&mut self, call: Call, operands: &[StepId], ty: Type) -> StepId {
        let (id, operands) = (self.steps.len(), SmallVec::from_slice(operands));
        let found = *self.known.entry((call.clone(), operands.clone(), ty.clone())).or_insert(id);
        if found == id {
            let origin = Origin { name: None, span: self.graph.origin(self.value).span };
            self.steps.push(Step::new(call, operands, ty, self.value, origin));
        }
        found
    }

    fn name(&mut self, step: StepId, value: Value) {
        let own = &mut self.steps[step].origin;
        own.name = own.name.take().or_else(|| self.graph.origin(value).name.clone());
    }

    /// Whether the target has the hazard, also where float64 sends a GPU's work to the CPU.
    fn meets(&self, hazard: Hazard, dtype: DType) -> bool {
        self.target.running(dtype).has(hazard)
    }

    /// Records that `step` is there to avoid the hazard.
    fn avoids(&mut self, hazard: Hazard, step: StepId) -> StepId {
        self.workarounds.push(Workaround { hazard, step, value: self.value });
        step
    }

    /// Leaves out the call of `step` for the sizes at which it meets the hazard.
    fn unless(&mut self, step: StepId, when: Cond, result: Instead, hazard: Hazard) -> StepId {
        if when.refuted() {
            return step;
        }
        if when.proved() {
            let instead = match result {
                Instead::FirstOperand => self.steps[step].operands[0],
                Instead::Zeros => {
                    let (zero, ty) = (self.scalar(0, self.ty(step).dtype), self.ty(step).clone());
                    self.push(Call::Full, &[zero], ty)
                }
            };
            return self.avoids(hazard, instead);
        }
        self.steps[step].bypass = Some(Bypass { when, result });
        self.avoids(hazard, step)
    }

    fn scalar(&mut self, value: impl Into<Scalar>, dtype: DType) -> StepId {
        self.push(Call::Scalar(value.into().cast(dtype)), &[], Type::new(dtype, [0; 0]))
    }

    /// The value of a step that is a scalar constant.
    fn literal(&self, step: StepId) -> Option<Scalar> {
        if let Call::Scalar(value) = self.steps[step].call { Some(value) } else { None }
    }

    fn constant(&mut self, tensor: &Arc<Tensor>) -> StepId {
        let words = tensor.words();
        if words.iter().all(|&word| word == words[0]) {
            return self.scalar(tensor.element(0), tensor.dtype());
        }
        if tensor.dtype() == DType::Uint64 && words.iter().any(|&word| word > i64::MAX as u64) {
            let signed = Tensor::from_words(DType::Int64, tensor.shape().to_vec(), words.to_vec());
            let signed = self.constant(&Arc::new(signed));
            let unsigned = self.cast(signed, DType::Uint64);
            return self.avoids(Hazard::WidePythonInt, unsigned);
        }
        self.push(Call::Constant(tensor.clone()), &[], tensor.ty())
    }

    fn size(&mut self, value: &Dim, dtype: DType) -> StepId {
        match value.known() {
            Some(value) => self.scalar(value, dtype),
            None => self.push(Call::Size(value.clone()), &[], Type::new(dtype, [0; 0])),
        }
    }
}
