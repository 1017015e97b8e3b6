//! One step of a plan as a Rust expression.

use super::numbers::{element, element_type};
use super::{Writer, list, support::Item};
use crate::back::plan::{Bounds, Call, Combine, Instead, Step, StepId};
use crate::error::{Error, Result};
use crate::ir::{Binary, DType, Dim, Mode, Unary, roll_cut};

/// The longest tuple that mlx-rs takes as an index.
const MAX_TUPLE: usize = 16;

impl Writer<'_> {
    /// An expression of type `Array`.
    pub(super) fn step(&mut self, step: &Step) -> Result<String> {
        let mut text = self.call(step)?;
        if let Some(bypass) = &step.bypass {
            let instead = match bypass.result {
                Instead::FirstOperand => self.owned(step.operands[0]),
                Instead::Zeros => self.zeros(step),
            };
            text = format!("if {} {{ {instead} }} else {{ {text} }}", self.condition(&bypass.when));
        }
        if step.on_cpu && !is_data(step) {
            self.items.extend([Item::Stream, Item::WithStream]);
            text = format!("with_stream(&Stream::cpu(), || Result::Ok({text}))?");
        }
        Ok(text)
    }

    fn call(&mut self, step: &Step) -> Result<String> {
        let (dtype, operands) = (step.ty.dtype, &step.operands[..]);
        let all = list(operands.iter().map(|&operand| self.argument(operand)));
        let first = operands.first().map_or(String::new(), |&first| self.values[first].clone());
        Ok(match &step.call {
            Call::Input(position) => format!("{}.clone()", self.inputs[*position]),
            Call::Scalar(value) => self.array(dtype, &[], element(*value, dtype)),
            Call::Size(size) => {
                let value = self.size_element(size, dtype);
                self.array(dtype, &[], value)
            }
            Call::Constant(tensor) => {
                let values = list(tensor.elements().map(|value| element(value, dtype)));
                self.array(dtype, tensor.shape(), values)
            }
            Call::Full => self.full(step, &all),
            Call::Arange { start, stop, step } => {
                let [start, stop, step] = [start, stop, step].map(|size| self.size(size));
                let name = format!("arange::<i128, {}>", element_type(dtype));
                self.op(&name, &format!("Some({start}), {stop}, Some({step})"))
            }

            Call::Unary(Unary::Trunc) => format!("{first}.trunc()?"),
            Call::Unary(Unary::Round) => self.op("round", &format!("{all}, 0")),
            Call::Unary(Unary::Invert) => self.c_op("bitwise_invert", operands),
            Call::Unary(Unary::Conjugate) => self.c_op("conjugate", operands),
            Call::Unary(op) => self.op(&op.name().replace("arc", "a"), &all),
            Call::Binary(
                op @ (Binary::BitwiseAnd
                | Binary::BitwiseOr
                | Binary::BitwiseXor
                | Binary::LeftShift
                | Binary::RightShift),
            ) => self.c_op(op.name(), operands),
            Call::Binary(op) => self.op(binary_name(*op), &all),
            Call::Where => self.op("select", &all),
            Call::AsType => format!("{first}.as_dtype({})?", self.dtype(dtype)),

            Call::Broadcast => {
                let shape = self.shape(&step.ty.shape);
                self.op("broadcast_to", &format!("{all}, {shape}"))
            }
            Call::Reshape => format!("{first}.reshape({})?", self.shape(&step.ty.shape)),
            Call::Squeeze(axes) => format!("{first}.squeeze_axes(&[{}])?", list(axes.iter())),
            Call::ExpandDims(axes) => {
                format!("{first}.expand_dims_axes(&[{}])?", list(axes.iter()))
            }
            Call::Transpose(order) => format!("{first}.transpose_axes(&{order:?})?"),
            Call::Slice(slices) => {
                let index = self.slices(slices);
                self.get(step, index)
            }
            Call::Strided { strides, offset } => {
                let mut wide = |dim: &Dim| self.size_element(dim, DType::Int64);
                let (strides, offset) = (list(strides.iter().map(&mut wide)), wide(offset));
                let shape = self.shape(&step.ty.shape);
                let offset = format!("usize::try_from({offset}).ok()");
                format!("{first}.as_strided({shape}, &[{strides}], {offset})?")
            }
            // mlx-rs lacks `depends`.
            Call::Depends | Call::EndBatch => format!("{first}.clone()"),
            Call::Contiguous { allow_col_major: false } => format!("{first}.contiguous()?"),
            Call::Contiguous { allow_col_major: true } => {
                self.items.insert(Item::Ops);
                let options = "ops::ContiguousOptions { allow_col_major: true }";
                format!("{first}.contiguous_with_options({options})?")
            }

            Call::SliceUpdate { slices, mode } => {
                let index = self.slices(slices);
                self.update(step, index, if *mode == Mode::Set { "Replace" } else { "Add" })
            }
            Call::Take { axis } => {
                format!("{first}.take_axis({}, {axis})?", self.argument(operands[1]))
            }
            Call::Gather => self.get(step, self.arguments(&operands[1..])),
            Call::TakeAlong { axis } => {
                format!("{first}.take_along_axis({}, {axis})?", self.argument(operands[1]))
            }
            Call::Scatter(combine) => {
                let mode = match combine {
                    Combine::Set => "Replace",
                    Combine::Add => "Add",
                    Combine::Max => "Max",
                };
                self.update(step, self.arguments(&operands[2..]), mode)
            }

            Call::Pad(widths) => {
                let pair =
                    |(low, high): &(Dim, Dim)| format!("({}, {})", self.int(low), self.int(high));
                let widths = list(widths.iter().map(pair));
                let (array, value) = (self.argument(operands[0]), self.owned(operands[1]));
                self.op("pad", &format!("{array}, &[{widths}], {value}, None"))
            }
            Call::Concatenate { axis } => self.op("concatenate", &format!("&[{all}], {axis}")),
            Call::Roll { axis, shift } => self.roll(step, *axis, shift),

            Call::Reduce { kind, axes } => {
                format!("{first}.{}_axes(&[{}], true)?", kind.name(), list(axes.iter()))
            }
            Call::Scan(scan) => {
                let (axis, reverse, inclusive) = (scan.axis, scan.reverse, !scan.exclusive);
                format!("{first}.{}({axis}, {reverse}, {inclusive})?", scan.name())
            }
            Call::Sort { axis, pivot, positions } => {
                let name = if pivot.is_some() { "partition_axis" } else { "sort_axis" };
                let pivot = pivot.iter().map(|pivot| format!("{}, ", self.int(pivot)));
                let arguments = format!("{all}, {}{axis}", pivot.collect::<String>());
                self.op(&format!("{}{name}", if *positions { "arg" } else { "" }), &arguments)
            }
            Call::Matmul => self.op("matmul", &all),

            &Call::Generated { kernel, result } => self.kernel_result(step, kernel, result),
            Call::Opaque { call, .. } => {
                let name = call.name();
                let message =
                    format!("Rust output cannot call the opaque op `{name}`; emit Python");
                return Err(Error::new(message).at(step.origin.span));
            }
        })
    }

    fn op(&mut self, name: &str, arguments: &str) -> String {
        self.items.insert(Item::Ops);
        format!("ops::{name}({arguments})?")
    }

    /// An op that mlx-rs does not wrap.
    fn c_op(&mut self, name: &str, operands: &[StepId]) -> String {
        self.items.extend([Item::Stream, Item::CallC]);
        let arrays = list(operands.iter().map(|&id| format!("{}.as_ptr()", self.values[id])));
        format!(
            "call_c(|c_out, c_stream| unsafe {{ mlx_sys::mlx_{name}(c_out, {arrays}, c_stream) }})?"
        )
    }

    fn arguments(&self, operands: &[StepId]) -> Vec<String> {
        operands.iter().map(|&operand| self.argument(operand)).collect()
    }

    fn zeros(&mut self, step: &Step) -> String {
        let arguments = format!("{}, {}", self.shape(&step.ty.shape), self.dtype(step.ty.dtype));
        self.op("zeros_dtype", &arguments)
    }

    fn full(&mut self, step: &Step, value: &str) -> String {
        if matches!(step.ty.dtype, DType::Float16 | DType::Bfloat16 | DType::Complex64) {
            let like = self.zeros(step);
            return self.op("full_like", &format!("{like}, {value}, None"));
        }
        let arguments = format!("{}, {value}", self.shape(&step.ty.shape));
        self.op(&format!("full::<{}>", element_type(step.ty.dtype)), &arguments)
    }

    /// mlx-rs has no `roll`. This is what MLX's own does.
    fn roll(&mut self, step: &Step, axis: usize, shift: &Dim) -> String {
        let cut = self.int(&roll_cut(shift, &step.ty.shape[axis]));
        let parts = [format!("{cut}.."), format!("..{cut}")].map(|range| {
            let leading = std::iter::repeat_n("..".to_string(), axis);
            self.get(step, leading.chain([range]).collect())
        });
        self.op("concatenate", &format!("&[{}], {axis}", list(parts)))
    }

    fn slices(&mut self, slices: &[Bounds]) -> Vec<String> {
        let needed = slices.iter().rposition(|slice| !slice.is_whole()).map_or(1, |last| last + 1);
        let slice = |Bounds { start, stop, step }: &Bounds| {
            let [start, stop] =
                [start, stop].map(|bound| bound.as_ref().map_or(String::new(), |at| self.int(at)));
            if step.is(1) {
                return format!("{start}..{stop}");
            }
            self.items.insert(Item::IntoStrideBy);
            format!("({start}..{stop}).stride_by({})", self.int(step))
        };
        slices.iter().take(needed).map(slice).collect()
    }

    fn index(&mut self, mut parts: Vec<String>) -> String {
        match parts.len() {
            1 => parts.remove(0),
            2..=MAX_TUPLE => format!("({})", list(parts)),
            count => {
                self.items.insert(Item::ArrayIndex);
                let ops = list(parts.iter().map(|part| format!("({part}).index_op()")));
                format!("&[{}][..]", if count == 0 { "(..).index_op(); 0" } else { &ops })
            }
        }
    }

    fn get(&mut self, step: &Step, index: Vec<String>) -> String {
        self.items.insert(Item::TryIndexOp);
        let (index, array) = (self.index(index), &self.values[step.operands[0]]);
        match step.on_cpu {
            // Unlike the other ops, `try_index` takes no notice of `with_stream`.
            true => format!("{array}.try_index_device({index}, Stream::cpu())?"),
            false => format!("{array}.try_index({index})?"),
        }
    }

    fn update(&mut self, step: &Step, index: Vec<String>, mode: &str) -> String {
        self.items.extend([Item::TryIndexUpdateOp, Item::UpdateMode, Item::ToException]);
        let (index, value) = (self.index(index), self.argument(step.operands[1]));
        let base = &self.values[step.operands[0]];
        format!(
            "{base}.try_index_update({index}, {value}, UpdateMode::{mode}).map_err(to_exception)?"
        )
    }
}

/// Whether the step makes an array without running an op.
fn is_data(step: &Step) -> bool {
    matches!(step.call, Call::Input(_) | Call::Scalar(_) | Call::Size(_) | Call::Constant(_))
}

fn binary_name(op: Binary) -> &'static str {
    match op {
        Binary::Add => "add",
        Binary::Subtract => "subtract",
        Binary::Multiply => "multiply",
        Binary::Divide => "divide",
        Binary::FloorDivide => "floor_divide",
        Binary::Remainder => "remainder",
        Binary::Power => "power",
        Binary::Less => "lt",
        Binary::LessEqual => "le",
        Binary::Greater => "gt",
        Binary::GreaterEqual => "ge",
        Binary::Equal => "eq",
        Binary::NotEqual => "ne",
        Binary::Arctan2 => "atan2",
        Binary::Maximum | Binary::Minimum | Binary::LogicalAnd | Binary::LogicalOr => op.name(),
        Binary::BitwiseAnd | Binary::BitwiseOr | Binary::BitwiseXor => op.name(),
        Binary::LeftShift | Binary::RightShift | Binary::Logaddexp => op.name(),
    }
}
