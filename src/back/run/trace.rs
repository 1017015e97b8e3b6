//! Makes the calls of a plan. They are lazy, so this only builds MLX's graph.

use std::collections::hash_map::Entry;

use mlx_rs::error::{Exception, Result};
use mlx_rs::ops::indexing::{
    ArrayIndex, ArrayIndexOp, IntoStrideBy, TryIndexOp, TryIndexUpdateOp, UpdateMode,
};
use mlx_rs::ops::{self, ContiguousOptions};
use mlx_rs::{Array, Stream, with_stream};
use rustc_hash::FxHashMap;

use super::convert::{dtype, narrow, to_array};
use super::kernels::Built;
use super::unwrapped::{c_binary, c_unary};
use crate::back::plan::{Bounds, Call, Combine, Instead, Plan, Step};
use crate::ir::{Binary, DType, Dim, Mode, Reduction, Scalar, Sizes, Tensor, Unary, roll_cut};

/// The outputs, then the assertions. `arguments` has one array for each input.
pub(super) fn trace(
    plan: &Plan,
    kernels: &[Built],
    arguments: &[Array],
    sizes: &Sizes,
) -> Result<Vec<Array>> {
    let tracer = Tracer { arguments, sizes };
    let mut values: Vec<Array> = Vec::with_capacity(plan.steps.len());
    let mut kernel_calls = FxHashMap::default();
    for step in &plan.steps {
        let operands: Vec<&Array> = step.operands.iter().map(|&id| &values[id]).collect();
        if let Call::Generated { kernel, result } = step.call {
            let results = match kernel_calls.entry((kernel, &step.operands)) {
                Entry::Occupied(made) => made.into_mut(),
                Entry::Vacant(new) => new.insert(kernels[kernel].apply(&operands)?),
            };
            values.push(results[result].clone());
            continue;
        }
        let run = || tracer.step(step, &operands);
        let value = if step.on_cpu { with_stream(&Stream::cpu(), run) } else { run() }?;
        values.push(value);
    }
    let roots = plan.roots();
    Ok(roots.map(|id| values[id].clone()).collect())
}

struct Tracer<'a> {
    arguments: &'a [Array],
    sizes: &'a Sizes,
}

impl Tracer<'_> {
    fn step(&self, step: &Step, operands: &[&Array]) -> Result<Array> {
        match step.bypass.as_ref().filter(|bypass| bypass.when.holds_for(self.sizes)) {
            None => self.call(step, operands),
            Some(bypass) => match bypass.result {
                Instead::FirstOperand => Ok(operands[0].clone()),
                Instead::Zeros => ops::zeros_dtype(&self.shape(step)?, dtype(step.ty.dtype)),
            },
        }
    }

    fn call(&self, step: &Step, operands: &[&Array]) -> Result<Array> {
        let x = |position: usize| operands[position];
        match &step.call {
            Call::Input(position) => Ok(self.arguments[*position].clone()),
            Call::Scalar(value) => scalar(*value, step.ty.dtype),
            Call::Size(value) => scalar(self.integer(value)?.into(), step.ty.dtype),
            Call::Constant(tensor) => to_array(tensor),
            Call::Full => ops::full_like(ops::broadcast_to(x(0), &self.shape(step)?)?, x(0), None),
            Call::Arange { start, stop, step: by } => {
                let (start, stop) = (self.integer(start)?, self.integer(stop)?);
                match step.ty.dtype {
                    DType::Int32 => ops::arange::<i64, i32>(start, stop, self.integer(by)?),
                    _ => ops::arange::<i64, i64>(start, stop, self.integer(by)?),
                }
            }

            Call::Unary(op) => unary(*op, x(0)),
            Call::Binary(op) => binary(*op, x(0), x(1)),
            Call::Where => ops::select(x(0), x(1), x(2)),
            Call::AsType => x(0).as_dtype(dtype(step.ty.dtype)),

            Call::Broadcast => ops::broadcast_to(x(0), &self.shape(step)?),
            Call::Reshape => x(0).reshape(&self.shape(step)?),
            Call::Squeeze(axes) => x(0).squeeze_axes(&axis_list(axes.iter())),
            Call::ExpandDims(axes) => x(0).expand_dims_axes(&axis_list(axes.iter())),
            Call::Transpose(order) => x(0).transpose_axes(&axis_list(order.iter().copied())),
            Call::Slice(slices) => get(x(0), &self.slices(slices)?),
            Call::Strided { strides, offset } => {
                let strides = strides.iter().map(|stride| self.integer(stride));
                let strides = strides.collect::<Result<Vec<_>>>()?;
                let offset = usize::try_from(self.integer(offset)?).ok();
                x(0).as_strided(&self.shape(step)?[..], &strides[..], offset)
            }
            // mlx-rs lacks `depends`.
            Call::Depends | Call::EndBatch => Ok(x(0).clone()),
            &Call::Contiguous { allow_col_major } => {
                x(0).contiguous_with_options(ContiguousOptions { allow_col_major })
            }

            Call::SliceUpdate { slices, mode } => {
                let mode = match mode {
                    Mode::Set => UpdateMode::Replace,
                    Mode::Inc => UpdateMode::Add,
                };
                update(x(0), &self.slices(slices)?, x(1), mode)
            }
            Call::Take { axis } => x(0).take_axis(x(1), *axis as i32),
            Call::Gather => get(x(0), &indices(&operands[1..])),
            Call::TakeAlong { axis } => x(0).take_along_axis(x(1), *axis as i32),
            Call::Scatter(combine) => {
                let mode = match combine {
                    Combine::Set => UpdateMode::Replace,
                    Combine::Add => UpdateMode::Add,
                    Combine::Max => UpdateMode::Max,
                };
                update(x(0), &indices(&operands[2..]), x(1), mode)
            }

            Call::Pad(widths) => {
                let width =
                    |(before, after): &(Dim, Dim)| Ok((self.int(before)?, self.int(after)?));
                let widths = widths.iter().map(width).collect::<Result<Vec<_>>>()?;
                ops::pad(x(0), &widths[..], x(1).clone(), None)
            }
            Call::Concatenate { axis } => ops::concatenate(operands, *axis as i32),
            Call::Roll { axis, shift } => {
                roll(x(0), *axis, self.integer(&roll_cut(shift, &step.ty.shape[*axis]))? as i32)
            }

            Call::Reduce { kind, axes } => {
                let axes = axis_list(axes.iter());
                match kind {
                    Reduction::Sum => x(0).sum_axes(&axes, true),
                    Reduction::Prod => x(0).prod_axes(&axes, true),
                    Reduction::Max => x(0).max_axes(&axes, true),
                    Reduction::Min => x(0).min_axes(&axes, true),
                }
            }
            Call::Sort { axis, pivot, positions } => {
                let pivot = pivot.as_ref().map(|pivot| self.int(pivot)).transpose()?;
                match (pivot, positions) {
                    (None, false) => ops::sort_axis(x(0), *axis as i32),
                    (None, true) => ops::argsort_axis(x(0), *axis as i32),
                    (Some(pivot), false) => ops::partition_axis(x(0), pivot, *axis as i32),
                    (Some(pivot), true) => ops::argpartition_axis(x(0), pivot, *axis as i32),
                }
            }
            Call::Scan(scan) => {
                let (axis, reverse, inclusive) = (scan.axis as i32, scan.reverse, !scan.exclusive);
                match scan.kind {
                    Reduction::Sum => x(0).cumsum(axis, reverse, inclusive),
                    Reduction::Prod => x(0).cumprod(axis, reverse, inclusive),
                    Reduction::Max => x(0).cummax(axis, reverse, inclusive),
                    Reduction::Min => x(0).cummin(axis, reverse, inclusive),
                }
            }
            Call::Matmul => x(0).matmul(x(1)),

            Call::Generated { .. } => unreachable!("`trace` calls the kernels"),
            Call::Opaque { call, .. } => {
                Err(Exception::custom(format!("mlx-rs cannot run the opaque op `{}`", call.name())))
            }
        }
    }

    fn integer(&self, value: &Dim) -> Result<i64> {
        value.eval(self.sizes).ok_or_else(|| Exception::custom(format!("no input gives {value}")))
    }

    fn int(&self, value: &Dim) -> Result<i32> {
        narrow(self.integer(value)?)
    }

    fn shape(&self, step: &Step) -> Result<Vec<i32>> {
        step.ty.shape.iter().map(|length| self.int(length)).collect()
    }

    fn slices(&self, slices: &[Bounds]) -> Result<Vec<ArrayIndexOp<'static>>> {
        let slice = |Bounds { start, stop, step }: &Bounds| {
            let bound = |bound: &Option<Dim>| bound.as_ref().map(|at| self.int(at)).transpose();
            let step = self.int(step)?;
            Ok(match (bound(start)?, bound(stop)?) {
                // MLX would divide by it.
                _ if step == 0 => return Err(Exception::custom("a slice step is zero")),
                (None, None) => (..).stride_by(step).index_op(),
                (Some(start), None) => (start..).stride_by(step).index_op(),
                (None, Some(stop)) => (..stop).stride_by(step).index_op(),
                (Some(start), Some(stop)) => (start..stop).stride_by(step).index_op(),
            })
        };
        slices.iter().map(slice).collect()
    }
}

fn scalar(value: Scalar, dtype: DType) -> Result<Array> {
    to_array(&Tensor::from_words(dtype, Vec::new(), vec![value.cast(dtype).to_word()]))
}

fn axis_list(axes: impl Iterator<Item = usize>) -> Vec<i32> {
    axes.map(|axis| axis as i32).collect()
}

fn indices<'a>(arrays: &[&'a Array]) -> Vec<ArrayIndexOp<'a>> {
    arrays.iter().map(|&array| array.index_op()).collect()
}

/// Unlike the other ops, plain `try_index` takes no notice of `with_stream`.
fn get(array: &Array, at: &[ArrayIndexOp]) -> Result<Array> {
    array.try_index_device(at, Stream::thread_local_or_default())
}

fn update(base: &Array, at: &[ArrayIndexOp], value: &Array, mode: UpdateMode) -> Result<Array> {
    base.try_index_update(at, value, mode).map_err(|error| Exception::custom(error.to_string()))
}

/// mlx-rs has no `roll`. This is what MLX's own does.
fn roll(array: &Array, axis: usize, cut: i32) -> Result<Array> {
    let part = |range: ArrayIndexOp| {
        let mut index = vec![(..).index_op(); axis];
        index.push(range);
        get(array, &index)
    };
    ops::concatenate(&[part((cut..).index_op())?, part((..cut).index_op())?], axis as i32)
}

fn unary(op: Unary, x: &Array) -> Result<Array> {
    match op {
        Unary::Negative => ops::negative(x),
        Unary::Abs => ops::abs(x),
        Unary::Sign => ops::sign(x),
        Unary::Square => ops::square(x),
        Unary::Floor => ops::floor(x),
        Unary::Ceil => ops::ceil(x),
        Unary::Trunc => x.trunc(),
        Unary::Exp => ops::exp(x),
        Unary::Expm1 => ops::expm1(x),
        Unary::Log => ops::log(x),
        Unary::Log1p => ops::log1p(x),
        Unary::Sqrt => ops::sqrt(x),
        Unary::Rsqrt => ops::rsqrt(x),
        Unary::Sin => ops::sin(x),
        Unary::Cos => ops::cos(x),
        Unary::Sinh => ops::sinh(x),
        Unary::Cosh => ops::cosh(x),
        Unary::Tanh => ops::tanh(x),
        Unary::Sigmoid => ops::sigmoid(x),
        Unary::Erf => ops::erf(x),
        Unary::LogicalNot => ops::logical_not(x),
        Unary::Tan => ops::tan(x),
        Unary::Arcsin => ops::asin(x),
        Unary::Arccos => ops::acos(x),
        Unary::Arctan => ops::atan(x),
        Unary::Arcsinh => ops::asinh(x),
        Unary::Arccosh => ops::acosh(x),
        Unary::Arctanh => ops::atanh(x),
        Unary::Log2 => ops::log2(x),
        Unary::Log10 => ops::log10(x),
        Unary::Erfinv => ops::erfinv(x),
        Unary::Real => ops::real(x),
        Unary::Imag => ops::imag(x),
        Unary::Round => ops::round(x, 0),
        Unary::Invert => c_unary(mlx_sys::mlx_bitwise_invert, x),
        Unary::Conjugate => c_unary(mlx_sys::mlx_conjugate, x),
    }
}

fn binary(op: Binary, left: &Array, right: &Array) -> Result<Array> {
    match op {
        Binary::Add => ops::add(left, right),
        Binary::Subtract => ops::subtract(left, right),
        Binary::Multiply => ops::multiply(left, right),
        Binary::Divide => ops::divide(left, right),
        Binary::FloorDivide => ops::floor_divide(left, right),
        Binary::Remainder => ops::remainder(left, right),
        Binary::Power => ops::power(left, right),
        Binary::Maximum => ops::maximum(left, right),
        Binary::Minimum => ops::minimum(left, right),
        Binary::Less => ops::lt(left, right),
        Binary::LessEqual => ops::le(left, right),
        Binary::Greater => ops::gt(left, right),
        Binary::GreaterEqual => ops::ge(left, right),
        Binary::Equal => ops::eq(left, right),
        Binary::NotEqual => ops::ne(left, right),
        Binary::LogicalAnd => ops::logical_and(left, right),
        Binary::LogicalOr => ops::logical_or(left, right),
        Binary::Arctan2 => ops::atan2(left, right),
        Binary::Logaddexp => ops::logaddexp(left, right),
        Binary::BitwiseAnd => c_binary(mlx_sys::mlx_bitwise_and, left, right),
        Binary::BitwiseOr => c_binary(mlx_sys::mlx_bitwise_or, left, right),
        Binary::BitwiseXor => c_binary(mlx_sys::mlx_bitwise_xor, left, right),
        Binary::LeftShift => c_binary(mlx_sys::mlx_left_shift, left, right),
        Binary::RightShift => c_binary(mlx_sys::mlx_right_shift, left, right),
    }
}
