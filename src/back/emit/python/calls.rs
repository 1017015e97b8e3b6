//! The Python expression for each call.

use super::{Binding, Code, Writer, literals};
use crate::back::plan::{Call, Combine, Step, StepId};
use crate::ir::{Axes, Binary, DType, Mode, Scalar, Unary};

fn axes(axes: Axes) -> String {
    let axes: Vec<String> = axes.iter().map(|axis| axis.to_string()).collect();
    if axes.len() == 1 { axes.concat() } else { literals::tuple(&axes) }
}

fn operator(op: Binary) -> Option<Binding> {
    use Binary::*;
    match op {
        Add | Subtract => Some(Binding::Sum),
        Multiply | Divide | FloorDivide | Remainder => Some(Binding::Product),
        Less | LessEqual | Greater | GreaterEqual | Equal | NotEqual => Some(Binding::Comparison),
        Power | Maximum | Minimum | LogicalAnd | LogicalOr | Arctan2 | Logaddexp => None,
        BitwiseAnd | BitwiseOr | BitwiseXor | LeftShift | RightShift => None,
    }
}

/// Whether MLX has one function that makes the calls of `step` and of all its operands.
pub(super) fn absorbs(step: &Step, operand: &Step) -> bool {
    match (&step.call, &operand.call) {
        (Call::Squeeze(_), Call::Slice(_)) => true,
        (Call::Squeeze(dropped), Call::Reduce { axes, .. }) => dropped == axes,
        (Call::Concatenate { axis }, Call::ExpandDims(added)) => *added == Axes::one(*axis),
        _ => false,
    }
}

impl Writer<'_> {
    pub(super) fn list(&self, steps: &[StepId]) -> String {
        steps.iter().map(|&id| self.code(id).text).collect::<Vec<_>>().join(", ")
    }

    /// As a Python number if that takes the dtype of the array beside it and loses nothing.
    fn beside_array(&self, id: StepId) -> Code {
        let Step { call, ty, .. } = &self.plan.steps[id];
        match *call {
            Call::Scalar(value @ Scalar::Float(_)) if ty.dtype != DType::Float64 => {
                Code::number(literals::number(value, ty.dtype))
            }
            Call::Scalar(Scalar::Int(value)) if i32::try_from(value).is_ok() => {
                Code::number(value.to_string())
            }
            _ => self.code(id),
        }
    }

    /// Two operands of one dtype, of which at least one stays an array.
    fn pair(&self, a: StepId, b: StepId) -> [Code; 2] {
        match self.plan.steps[b].call {
            Call::Scalar(_) => [self.code(a), self.beside_array(b)],
            _ => [self.beside_array(a), self.code(b)],
        }
    }

    /// The subscript and the value of an update.
    pub(super) fn update(&mut self, step: &Step) -> (String, Code) {
        let subscript = match &step.call {
            Call::SliceUpdate { slices, .. } => self.subscript(slices, |_| false),
            _ => self.list(&step.operands[2..]),
        };
        (subscript, self.beside_array(step.operands[1]))
    }

    /// The call of a step, or `None` for those that need a statement.
    pub(super) fn call(&mut self, step: &Step) -> Option<Code> {
        let (operands, dtype) = (&step.operands[..], literals::dtype(step.ty.dtype));
        if operands.first().is_some_and(|&first| self.absorbed[first]) {
            return self.combined_call(step).map(Code::atom);
        }
        let all = self.list(operands);
        let first = operands.first().map(|&first| self.code(first).within(Binding::Atom));
        let first = first.unwrap_or_default();
        Some(Code::atom(match &step.call {
            Call::Input(position) => self.parameters[*position].clone(),
            Call::Scalar(value) => {
                format!("mx.array({}, {dtype})", literals::number(*value, step.ty.dtype))
            }
            Call::Size(size) => format!("mx.array({}, {dtype})", self.dim(size)),
            Call::Constant(tensor) => {
                format!("mx.array({}, {dtype})", literals::nested_lists(tensor))
            }
            Call::Full => match self.plan.steps[operands[0]].call {
                Call::Scalar(value) if value.to_word() == 0 => self.zeros(step),
                _ => format!("mx.full({}, {all}, {dtype})", self.shape(&step.ty.shape)),
            },
            Call::Arange { start, stop, step } if start.is(0) && step.is(1) => {
                format!("mx.arange({}, dtype={dtype})", self.dim(stop))
            }
            Call::Arange { start, stop, step } => {
                format!(
                    "mx.arange({}, dtype={dtype})",
                    [start, stop, step].map(|d| self.dim(d)).join(", ")
                )
            }
            Call::Unary(Unary::Negative) => return Some(self.code(operands[0]).negated()),
            Call::Unary(Unary::Invert) => format!("mx.bitwise_invert({all})"),
            Call::Unary(op) => format!("mx.{}({all})", op.name()),
            // Unlike the others, it takes no Python number.
            Call::Binary(Binary::Arctan2) => format!("mx.arctan2({all})"),
            Call::Binary(op) => {
                let [a, b] = self.pair(operands[0], operands[1]);
                match operator(*op) {
                    Some(binding) => return Some(Code::infix([a, b], op.name(), binding)),
                    None if *op == Binary::Power => format!("mx.power({a}, {b})"),
                    None => format!("mx.{}({a}, {b})", op.name()),
                }
            }
            Call::Where => {
                let [yes, no] = self.pair(operands[1], operands[2]);
                format!("mx.where({}, {yes}, {no})", self.code(operands[0]))
            }
            Call::AsType => format!("{first}.astype({dtype})"),
            Call::Broadcast => format!("mx.broadcast_to({all}, {})", self.shape(&step.ty.shape)),
            Call::Reshape => format!("mx.reshape({all}, {})", self.shape(&step.ty.shape)),
            Call::Squeeze(dropped) => format!("mx.squeeze({all}, {})", axes(*dropped)),
            Call::ExpandDims(added) => format!("mx.expand_dims({all}, {})", axes(*added)),
            Call::Transpose(order) => {
                let order: Vec<String> = order.iter().map(ToString::to_string).collect();
                format!("mx.transpose({all}, {})", literals::tuple(&order))
            }
            Call::Slice(slices) => format!("{first}[{}]", self.subscript(slices, |_| false)),
            Call::Strided { strides, offset } => {
                let (shape, strides) = (self.shape(&step.ty.shape), self.shape(strides));
                format!("mx.as_strided({all}, {shape}, {strides}, {})", self.dim(offset))
            }
            Call::Depends => {
                let [x, earlier] = [0, 1].map(|k| self.code(step.operands[k]));
                format!("mx.depends([{x}], [{earlier}])[0]")
            }
            Call::EndBatch => format!("_kernels.end_batch({all})"),
            Call::Contiguous { allow_col_major: false } => format!("mx.contiguous({all})"),
            Call::Contiguous { .. } => format!("mx.contiguous({all}, allow_col_major=True)"),
            Call::SliceUpdate { mode: Mode::Inc, .. }
            | Call::Scatter(Combine::Add | Combine::Max) => {
                let method =
                    if step.call == Call::Scatter(Combine::Max) { "maximum" } else { "add" };
                let (subscript, value) = self.update(step);
                format!("{first}.at[{subscript}].{method}({value})")
            }
            Call::Take { axis } => format!("mx.take({all}, axis={axis})"),
            Call::Gather => format!("{first}[{}]", self.list(&operands[1..])),
            Call::TakeAlong { axis } => format!("mx.take_along_axis({all}, axis={axis})"),
            Call::Pad(widths) => {
                let widths = widths
                    .iter()
                    .map(|(before, after)| self.shape(&[before.clone(), after.clone()]));
                let widths = literals::tuple(&widths.collect::<Vec<_>>());
                format!(
                    "mx.pad({}, {widths}, constant_values={})",
                    self.code(operands[0]),
                    self.code(operands[1])
                )
            }
            Call::Concatenate { axis } => format!("mx.concatenate([{all}], axis={axis})"),
            Call::Roll { axis, shift } => {
                format!("mx.roll({all}, {}, axis={axis})", self.dim(shift))
            }
            Call::Reduce { kind, axes: reduced } => {
                format!("mx.{}({all}, axis={}, keepdims=True)", kind.name(), axes(*reduced))
            }
            Call::Scan(scan) => {
                let reverse = if scan.reverse { ", reverse=True" } else { "" };
                let exclusive = if scan.exclusive { ", inclusive=False" } else { "" };
                format!("mx.{}({all}, axis={}{reverse}{exclusive})", scan.name(), scan.axis)
            }
            Call::Sort { axis, pivot, positions } => {
                let arg = if *positions { "arg" } else { "" };
                match pivot {
                    Some(pivot) => {
                        format!("mx.{arg}partition({all}, {}, axis={axis})", self.dim(pivot))
                    }
                    None => format!("mx.{arg}sort({all}, axis={axis})"),
                }
            }
            Call::Matmul => {
                let operands = [self.code(operands[0]), self.code(operands[1])];
                return Some(Code::infix(operands, "@", Binding::Product));
            }
            Call::SliceUpdate { mode: Mode::Set, .. }
            | Call::Scatter(Combine::Set)
            | Call::Generated { .. }
            | Call::Opaque { .. } => {
                return None;
            }
        }))
    }

    /// The call of a step that [`absorbs`] its operands.
    fn combined_call(&mut self, step: &Step) -> Option<String> {
        let steps = &self.plan.steps;
        let sources: Vec<StepId> = step.operands.iter().map(|&id| steps[id].operands[0]).collect();
        Some(match (&step.call, &steps[step.operands[0]].call) {
            (Call::Squeeze(dropped), Call::Slice(slices)) => {
                let subscript = self.subscript(slices, |axis| dropped.contains(axis));
                format!("{}[{subscript}]", self.code(sources[0]).within(Binding::Atom))
            }
            (_, Call::Reduce { kind, axes: reduced }) => {
                format!("mx.{}({}, axis={})", kind.name(), self.list(&sources), axes(*reduced))
            }
            (Call::Concatenate { axis }, _) => {
                format!("mx.stack([{}], axis={axis})", self.list(&sources))
            }
            _ => return None,
        })
    }

    pub(super) fn zeros(&mut self, step: &Step) -> String {
        format!("mx.zeros({}, {})", self.shape(&step.ty.shape), literals::dtype(step.ty.dtype))
    }
}
