//! The type rule of each core op, in two parts: what can be checked now (ranks and dtypes), and
//! the conditions on lengths, which may depend on the call.

use super::limits::{MAX_ELEMENTS, MAX_LENGTH, MAX_RANK};
use super::{
    Axes, Binary, Cond, DType, Dim, Op, Reduction, Type, Unary, Window, element_count, same_shape,
    strided_span,
};
use crate::error::{Error, Result, ensure};

impl Unary {
    /// Whether the core op takes this dtype as it is.
    pub(crate) fn accepts(self, dtype: DType) -> bool {
        use Unary::*;
        match self {
            LogicalNot => dtype == DType::Bool,
            Abs => true,
            Negative | Sign | Square => dtype != DType::Bool,
            Floor | Ceil | Trunc | Round => dtype != DType::Complex64,
            Exp | Log | Sqrt | Sin | Cos | Tan | Sinh | Cosh | Tanh => dtype.is_inexact(),
            Expm1 | Log1p | Rsqrt | Sigmoid | Erf | Erfinv | Log2 | Log10 => dtype.is_float(),
            Arcsin | Arccos | Arctan | Arcsinh | Arccosh | Arctanh => dtype.is_float(),
            Invert => dtype.is_integer(),
            Real | Imag | Conjugate => dtype == DType::Complex64,
        }
    }

    /// The dtype of the result, for an operand of a dtype that the op accepts.
    pub(crate) fn result_dtype(self, dtype: DType) -> DType {
        match (self, dtype) {
            (Unary::Abs | Unary::Real | Unary::Imag, DType::Complex64) => DType::Float32,
            _ => dtype,
        }
    }
}

impl Binary {
    /// Whether the core op takes two operands of this dtype as they are.
    pub(crate) fn accepts(self, dtype: DType) -> bool {
        use Binary::*;
        match self {
            LogicalAnd | LogicalOr => dtype == DType::Bool,
            Subtract | Power => dtype != DType::Bool,
            Divide => dtype.is_inexact(),
            FloorDivide | Remainder => dtype.is_integer() || dtype.is_float(),
            Arctan2 | Logaddexp => dtype.is_float(),
            BitwiseAnd | BitwiseOr | BitwiseXor | LeftShift | RightShift => dtype.is_integer(),
            Add | Multiply | Maximum | Minimum => true,
            Less | LessEqual | Greater | GreaterEqual | Equal | NotEqual => true,
        }
    }
}

impl DType {
    /// Whether a core op takes this dtype as an index.
    pub(crate) fn is_index(self) -> bool {
        matches!(self, DType::Int32 | DType::Uint32 | DType::Int64)
    }
}

impl Op {
    /// The type of the result. Fails if the ranks or dtypes are wrong, or if lengths that are
    /// known break [`Op::conditions`]; symbolic lengths are taken on trust.
    pub fn result_type(&self, operands: &[&Type]) -> Result<Type> {
        let misfit = || {
            let types: Vec<String> = operands.iter().map(ToString::to_string).collect();
            Error::new(format!(
                "`{}` does not fit operands of {}",
                self.name(),
                types.join(" and ")
            ))
        };
        let ty = self.infer(operands).ok_or_else(misfit)?;
        ty.shape.iter().try_for_each(|n| n.check_length("the formula for an axis length"))?;
        let overflows = ty.shape.iter().chain(self.attribute_dims()).any(Dim::overflows);
        ensure!(!overflows, "an integer of `{}` overflows 64 bits", self.name());
        if let Op::Strided { shape, strides, offset } = self {
            let (first, last) = strided_span(shape, strides, offset);
            ensure!(!first.overflows() && !last.overflows(), "a stride overflows 64 bits");
        }
        if self.conditions(operands) == Cond::FALSE {
            return Err(misfit());
        }
        check_limits(&ty)?;
        Ok(ty)
    }

    fn infer(&self, operands: &[&Type]) -> Option<Type> {
        let alike = |a: &Type, b: &Type| a.dtype == b.dtype && a.rank() == b.rank();
        let within = |axes: Axes, x: &Type| axes.iter().all(|axis| axis < x.rank());
        Some(match (self, operands) {
            (Op::Input { ty, .. } | Op::Full { ty, .. }, []) => ty.clone(),
            (Op::Constant(tensor), []) => tensor.ty(),
            (Op::Size { dtype, .. }, []) => Type::new(*dtype, [0; 0]),
            (Op::Arange { count, dtype: dtype @ (DType::Int32 | DType::Int64), .. }, []) => {
                Type::new(*dtype, [count])
            }
            (Op::Unary(op), [x]) if op.accepts(x.dtype) => x.with_dtype(op.result_dtype(x.dtype)),
            (Op::Binary(op), [a, b]) if alike(a, b) && op.accepts(a.dtype) => {
                a.with_dtype(if op.is_comparison() { DType::Bool } else { a.dtype })
            }
            (Op::Where, [test, yes, no]) if test.dtype == DType::Bool && alike(yes, no) => {
                (*yes).clone()
            }
            (Op::Cast(dtype), [x]) => x.with_dtype(*dtype),
            (Op::Broadcast(shape), [x]) if shape.len() == x.rank() => x.with_shape(shape.clone()),
            (Op::Reshape(shape), [x]) => x.with_shape(shape.clone()),
            (Op::Transpose(order), [x])
                if order.len() == x.rank() && (0..x.rank()).all(|axis| order.contains(&axis)) =>
            {
                Type::new(x.dtype, order.iter().map(|&axis| &x.shape[axis]))
            }
            (Op::Flip(axes), [x]) if within(*axes, x) => (*x).clone(),
            (Op::Slice(window), [x]) if window.len() == x.rank() => x.with_shape(window.shape()),
            (Op::Strided { shape, strides, .. }, [x]) if strides.len() == shape.len() => {
                x.with_shape(shape.clone())
            }
            (Op::SliceGrad { window, shape }, [x]) if window.len() == shape.len() => {
                x.with_shape(shape.clone())
            }
            (Op::Update { window, .. }, [base, value])
                if alike(base, value) && window.len() == base.rank() =>
            {
                (*base).clone()
            }
            (Op::Gather { axis }, [source, indices @ ..]) => gathered(source, *axis, indices)?,
            (Op::Scatter { axis, .. }, [base, value, indices @ ..])
                if alike(&gathered(base, *axis, indices)?, value) =>
            {
                (*base).clone()
            }
            (Op::TakeAlong { axis }, [source, index])
                if index.dtype.is_index()
                    && index.rank() == source.rank()
                    && *axis < index.rank() =>
            {
                index.with_dtype(source.dtype)
            }
            (Op::Pad { widths, .. }, [x]) if widths.len() == x.rank() => {
                let padded = x.shape.iter().zip(widths.iter());
                Type::new(x.dtype, padded.map(|(length, (before, after))| length + before + after))
            }
            (Op::Concatenate { axis }, [first, rest @ ..])
                if *axis < first.rank() && rest.iter().all(|other| alike(first, other)) =>
            {
                let total = Dim::sum(operands.iter().map(|x| &x.shape[*axis]));
                first.with_length(*axis, total)
            }
            (Op::Roll { axis, .. }, [x]) if *axis < x.rank() => (*x).clone(),
            (Op::Reduce { kind, axes }, [x])
                if within(*axes, x) && (kind.is_extreme() || is_sum_dtype(x.dtype)) =>
            {
                let length =
                    |axis| if axes.contains(axis) { Dim::ONE } else { x.shape[axis].clone() };
                Type::new(x.dtype, (0..x.rank()).map(length))
            }
            (Op::Scan(scan), [x]) if scan.axis < x.rank() && can_scan(scan.kind, x.dtype) => {
                (*x).clone()
            }
            (Op::Matmul, [a, b])
                if a.dtype == b.dtype
                    && a.dtype.is_inexact()
                    && a.rank() >= 2
                    && (b.rank() == 2 || b.rank() == a.rank()) =>
            {
                a.with_length(a.rank() - 1, b.shape[b.rank() - 1].clone())
            }
            (Op::Sort(sort), [x])
                if sort.axis < x.rank() && (x.dtype.is_integer() || x.dtype.is_float()) =>
            {
                let dtype = if sort.positions { DType::Uint32 } else { x.dtype };
                x.with_length(sort.axis, sort.count.clone()).with_dtype(dtype)
            }
            (Op::Opaque { call, result }, _) => call.results.get(*result)?.clone(),
            _ => return None,
        })
    }

    /// The integers of an op that the types of its node and its operands do not show.
    pub fn attribute_dims(&self) -> Vec<&Dim> {
        fn of_window(window: &Window) -> Vec<&Dim> {
            window.iter().flat_map(|range| [&range.start, &range.step]).collect()
        }
        match self {
            Op::Size { value, .. } => vec![value],
            Op::Arange { start, step, .. } => vec![start, step],
            Op::Slice(window) | Op::SliceGrad { window, .. } | Op::Update { window, .. } => {
                of_window(window)
            }
            Op::Pad { widths, .. } => widths.iter().map(|(before, _)| before).collect(),
            Op::Strided { strides, offset, .. } => strides.iter().chain([offset]).collect(),
            Op::Roll { shift, .. } => vec![shift],
            Op::Sort(sort) => vec![&sort.start],
            Op::Opaque { call, .. } => call.dims(),
            Op::Input { .. } | Op::Full { .. } | Op::Constant(_) => Vec::new(),
            Op::Unary(_) | Op::Binary(_) | Op::Where | Op::Cast(_) => Vec::new(),
            Op::Broadcast(_) | Op::Reshape(_) | Op::Transpose(_) | Op::Flip(_) => Vec::new(),
            Op::Gather { .. } | Op::Scatter { .. } | Op::TakeAlong { .. } => Vec::new(),
            Op::Concatenate { .. } | Op::Reduce { .. } | Op::Scan(_) | Op::Matmul => Vec::new(),
        }
    }

    /// What the lengths must satisfy, given operands of the right ranks.
    pub fn conditions(&self, operands: &[&Type]) -> Cond {
        let not_negative = |dims: &[Dim]| Cond::all(dims.iter().map(|dim| dim.at_least(0)));
        let all_like_first = |types: &[&Type]| {
            Cond::all(types.iter().skip(1).map(|other| same_shape(&types[0].shape, &other.shape)))
        };
        let agree_off = |axis: usize, a: &Type, b: &Type| {
            Cond::all((0..a.rank()).filter(|&k| k != axis).map(|k| a.shape[k].equals(&b.shape[k])))
        };
        match self {
            Op::Input { .. } | Op::Constant(_) | Op::Size { .. } => Cond::TRUE,
            Op::Unary(_) | Op::Cast(_) | Op::Transpose(_) | Op::Flip(_) => Cond::TRUE,
            // MLX cannot be trusted with an axis of length 1, which only an inclusive scan can skip.
            Op::Scan(scan) if scan.exclusive => operands[0].shape[scan.axis].at_least(2),
            Op::Roll { .. } | Op::Scan(_) => Cond::TRUE,
            Op::Full { ty, .. } => not_negative(&ty.shape),
            Op::Arange { count, .. } => count.at_least(0),
            Op::Binary(_) | Op::Where => all_like_first(operands),
            Op::Broadcast(shape) => {
                let pairs = operands[0].shape.iter().zip(shape.iter());
                not_negative(shape)
                    & Cond::all(pairs.map(|(from, to)| from.equals(to) | from.equals(1)))
            }
            Op::Reshape(shape) => {
                not_negative(shape) & element_count(shape).equals(element_count(&operands[0].shape))
            }
            Op::Slice(window) => window.fits(&operands[0].shape),
            Op::Strided { shape, strides, offset } => {
                let (lowest, highest) = strided_span(shape, strides, offset);
                let is_empty = Cond::any(shape.iter().map(|length| length.equals(0)));
                let is_inside =
                    lowest.at_least(0) & highest.below(element_count(&operands[0].shape));
                not_negative(shape) & (is_empty | is_inside)
            }
            Op::SliceGrad { window, shape } => {
                not_negative(shape)
                    & window.fits(shape)
                    & same_shape(&window.shape(), &operands[0].shape)
            }
            Op::Update { window, .. } => {
                window.fits(&operands[0].shape) & same_shape(&window.shape(), &operands[1].shape)
            }
            Op::Gather { .. } => all_like_first(&operands[1..]),
            Op::Scatter { axis, .. } => {
                let (value, indices) = (operands[1], &operands[2..]);
                gathered(operands[0], *axis, indices).map_or(Cond::FALSE, |ty| {
                    all_like_first(indices) & same_shape(&ty.shape, &value.shape)
                })
            }
            Op::TakeAlong { axis } => agree_off(*axis, operands[0], operands[1]),
            Op::Pad { widths, .. } => Cond::all(
                widths.iter().map(|(before, after)| before.at_least(0) & after.at_least(0)),
            ),
            Op::Concatenate { axis } => {
                Cond::all(operands[1..].iter().map(|other| agree_off(*axis, operands[0], other)))
            }
            Op::Reduce { kind: Reduction::Sum, .. } => Cond::TRUE,
            Op::Reduce { kind: Reduction::Prod | Reduction::Max | Reduction::Min, axes } => {
                Cond::all(axes.iter().map(|axis| operands[0].shape[axis].at_least(1)))
            }
            Op::Matmul => {
                let (a, b) = (operands[0], operands[1]);
                let batch = b.rank() - 2;
                same_shape(&a.shape[..batch], &b.shape[..batch])
                    & a.shape[a.rank() - 1].equals(&b.shape[batch])
            }
            Op::Sort(sort) => {
                let length = &operands[0].shape[sort.axis];
                sort.start.at_least(0) & sort.count.at_least(0) & sort.end().at_most(length)
            }
            Op::Opaque { call, .. } => call.fits(operands).unwrap_or(Cond::FALSE),
        }
    }
}

/// MLX widens the others when it sums them.
fn is_sum_dtype(dtype: DType) -> bool {
    dtype.is_inexact() || dtype.bytes() >= 4
}

fn can_scan(kind: Reduction, dtype: DType) -> bool {
    dtype != if kind.is_extreme() { DType::Complex64 } else { DType::Bool }
}

fn gathered(source: &Type, axis: usize, indices: &[&Type]) -> Option<Type> {
    let first = indices.first().filter(|first| first.dtype.is_index())?;
    let after = source.shape.get(axis.checked_add(indices.len())?..)?;
    indices.iter().all(|index| index.dtype == first.dtype && index.rank() == first.rank()).then(
        || {
            Type::new(
                source.dtype,
                source.shape[..axis].iter().chain(first.shape.iter()).chain(after),
            )
        },
    )
}

fn check_limits(ty: &Type) -> Result<()> {
    ensure!(ty.rank() <= MAX_RANK, "rank {} is above the limit of {MAX_RANK}", ty.rank());
    let mut elements = 1i64;
    for length in ty.shape.iter() {
        let known = length.known().unwrap_or(1);
        ensure!(known >= 0, "an axis cannot have length {known}");
        ensure!(known <= MAX_LENGTH, "axis length {known} is above the limit of {MAX_LENGTH}");
        elements = elements.saturating_mul(known.max(1));
    }
    ensure!(elements <= MAX_ELEMENTS, "{ty} is above the limit of {MAX_ELEMENTS} elements");
    Ok(())
}
