//! The meaning of each core op.

use super::layout::{self, Region, full, integer, length, lengths, pick, tabulate};
use super::{arithmetic, indexing, reduce};
use crate::error::{Result, bail, ensure};
use crate::ir::{DType, Mode, Op, Scalar, Sizes, Tensor};

/// The result of one op. The operands' dtypes and ranks must be those that the op's type rule
/// accepts; their lengths are checked here.
pub(crate) fn apply(op: &Op, operands: &[&Tensor], sizes: &Sizes) -> Result<Tensor> {
    if op.is_elementwise() {
        let alike = operands.windows(2).all(|pair| pair[0].shape() == pair[1].shape());
        ensure!(alike, "the operands of `{}` differ in shape", op.name());
    }
    let x = || operands[0];
    match op {
        Op::Input { position, .. } => bail!("input {position} has no value"),
        Op::Full { value, ty } => full(ty.dtype, &lengths(&ty.shape, sizes)?, *value),
        Op::Constant(tensor) => Ok(Tensor::clone(tensor)),
        Op::Size { value, dtype } => full(*dtype, &[], integer(value, sizes)?.into()),
        Op::Arange { start, step, count, dtype } => {
            let (start, step) = (integer(start, sizes)?, integer(step, sizes)?);
            let element = |k| Scalar::Int(i128::from(start) + k as i128 * i128::from(step));
            tabulate(*dtype, &[length(count, sizes)?], element)
        }

        Op::Unary(op) => {
            let dtype = op.result_dtype(x().dtype());
            tabulate(dtype, x().shape(), |at| arithmetic::unary(*op, x().element(at)))
        }
        Op::Binary(op) => {
            let (a, b) = (operands[0], operands[1]);
            let dtype = if op.is_comparison() { DType::Bool } else { a.dtype() };
            let element = |at| arithmetic::binary(*op, a.element(at), b.element(at), a.dtype());
            tabulate(dtype, a.shape(), element)
        }
        Op::Where => {
            let (test, yes, no) = (operands[0], operands[1], operands[2]);
            let element = |at| if test.element(at).is_zero() { no } else { yes }.element(at);
            tabulate(yes.dtype(), yes.shape(), element)
        }
        Op::Cast(dtype) => tabulate(*dtype, x().shape(), |at| x().element(at)),

        Op::Broadcast(shape) => layout::broadcast(x(), &lengths(shape, sizes)?),
        Op::Reshape(shape) => layout::reshape(x(), &lengths(shape, sizes)?),
        Op::Transpose(order) => layout::transpose(x(), order),
        Op::Flip(axes) => layout::flip(x(), *axes),
        Op::Slice(window) => {
            let region = Region::new(window, x().shape(), sizes)?;
            pick(x(), &region.shape, region.positions(x().shape()))
        }
        Op::Strided { shape, strides, offset } => {
            let strides = strides.iter().map(|stride| integer(stride, sizes));
            let strides = strides.collect::<Result<Vec<_>>>()?;
            layout::strided(x(), &lengths(shape, sizes)?, &strides, integer(offset, sizes)?)
        }

        Op::SliceGrad { window, shape } => {
            let zeros = full(x().dtype(), &lengths(shape, sizes)?, Scalar::Int(0))?;
            indexing::update(&zeros, x(), &Region::new(window, zeros.shape(), sizes)?, Mode::Inc)
        }
        Op::Update { window, mode } => {
            indexing::update(x(), operands[1], &Region::new(window, x().shape(), sizes)?, *mode)
        }
        Op::Gather { axis } => indexing::gather(x(), *axis, &operands[1..]),
        Op::Scatter { axis, mode, repeats } => {
            indexing::scatter(x(), operands[1], *axis, &operands[2..], *mode, *repeats)
        }
        Op::TakeAlong { axis } => indexing::take_along(x(), operands[1], *axis),

        Op::Pad { widths, value } => {
            let width = |(before, after): &_| Ok((length(before, sizes)?, length(after, sizes)?));
            layout::pad(x(), &widths.iter().map(width).collect::<Result<Vec<_>>>()?, *value)
        }
        Op::Concatenate { axis } => layout::concatenate(operands, *axis),
        Op::Roll { axis, shift } => layout::roll(x(), *axis, integer(shift, sizes)?),

        Op::Reduce { kind, axes } => reduce::reduce(x(), *kind, *axes),
        Op::Scan(scan) => Ok(reduce::scan(x(), *scan)),
        Op::Sort(sort) => {
            let start = length(&sort.start, sizes)?;
            reduce::sort(x(), sort, start..start + length(&sort.count, sizes)?)
        }
        Op::Matmul => reduce::matmul(x(), operands[1]),

        Op::Opaque { call, .. } => {
            bail!("the reference interpreter cannot run the opaque op `{}`", call.name())
        }
    }
}
