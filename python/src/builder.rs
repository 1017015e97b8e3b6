//! The program builder. Each method converts its arguments, then makes one call of the library's.

use pyo3::{prelude::*, types::PyMapping};
use restride::{Binary, Opaque, Scalar, Type, Unary, Update};

use crate::along::{Along, with_needs};
use crate::constant::tensor;
use crate::convert::{Axes, DType, Number, Several, Shape, axes, literal};
use crate::dim::Integer;
use crate::error::{Error, OrRaise};
use crate::program::Program;
use crate::subscript::{self, subscript};
use crate::value::{Operand, Value};

/// Builds a `Program`, one op at a time.
///
/// Each op means what NumPy's function of that name means, with MLX's promotion of dtypes. A Python
/// number or a `Dim` is a weak operand. The builder does not optimize.
#[pyclass(module = "restride")]
pub struct Builder(restride::Builder);

type This<'py> = Bound<'py, Builder>;
type Object<'py> = Bound<'py, PyAny>;
type Values<'py> = Vec<Bound<'py, Value>>;

/// Makes a call of the library's builder. No Python code runs while it is borrowed.
pub fn apply<T>(
    b: &This<'_>,
    call: impl FnOnce(&mut restride::Builder) -> restride::Result<T>,
) -> PyResult<T> {
    let result = call(&mut b.try_borrow_mut()?.0);
    result.or_raise()
}

/// As [`apply`], for a call that makes one value.
pub fn build(
    b: &This<'_>,
    call: impl FnOnce(&mut restride::Builder) -> restride::Result<restride::Value>,
) -> PyResult<Value> {
    apply(b, call).map(|value| Value::new(b, value))
}

/// As [`build`], for a call on one array.
fn build_on(
    b: &This<'_>,
    x: &Value,
    call: impl FnOnce(&mut restride::Builder, restride::Value) -> restride::Result<restride::Value>,
) -> PyResult<Value> {
    let x = x.of(b)?;
    build(b, |b| call(b, x))
}

fn unwrap_all(b: &This<'_>, values: &Values<'_>) -> PyResult<Vec<restride::Value>> {
    values.iter().map(|value| value.get().of(b)).collect()
}

fn wrap_all(b: &This<'_>, values: Vec<restride::Value>) -> Vec<Value> {
    values.into_iter().map(|value| Value::new(b, value)).collect()
}

fn types(results: Vec<(DType, Shape)>) -> Vec<Type> {
    results.into_iter().map(|(dtype, shape)| Type::new(dtype.0, shape.0)).collect()
}

fn call(b: &This<'_>, callee: Opaque, operands: &Values<'_>) -> PyResult<Vec<Value>> {
    let operands = unwrap_all(b, operands)?;
    Ok(wrap_all(b, apply(b, |b| b.opaque(callee, &operands))?))
}

fn update(
    b: &This<'_>,
    kind: Update,
    x: &Value,
    items: &Object<'_>,
    v: Operand,
    repeats: &str,
) -> PyResult<Value> {
    let (items, v, repeats) = (subscript(b, items)?, v.of(b)?, subscript::repeats(repeats)?);
    build_on(b, x, |b, x| b.update(kind, x, &items, v, repeats))
}

#[pymethods]
impl Builder {
    #[new]
    fn new() -> Builder {
        Builder(restride::Builder::new())
    }

    /// The next input: an array. A name in its shape is known only at call time.
    fn input(slf: &This<'_>, name: &str, dtype: DType, shape: Shape) -> PyResult<Value> {
        build(slf, |b| b.input(name, Type::new(dtype.0, shape.0)))
    }

    /// The next input: an integer, which may stand wherever a `Dim` does.
    fn int_input(slf: &This<'_>, name: &str) -> PyResult<Integer> {
        apply(slf, |b| b.int_input(name)).map(Integer)
    }

    /// Suggests a name, which may be any text, for the value in emitted code.
    #[pyo3(signature = (x, /, name))]
    fn name(slf: &This<'_>, x: &Value, name: &str) -> PyResult<()> {
        slf.try_borrow_mut()?.0.name(x.of(slf)?, name);
        Ok(())
    }

    /// The program with these outputs, less the values that they do not need.
    #[pyo3(signature = (outputs, /))]
    fn finish(slf: &This<'_>, outputs: Values<'_>) -> PyResult<Program> {
        let outputs = unwrap_all(slf, &outputs)?;
        apply(slf, |b| b.finish(&outputs)).map(Program)
    }

    /// A constant, copied from a number, nested lists, a buffer, or an array with `tolist`.
    #[pyo3(signature = (values, /, dtype=None))]
    fn array(slf: &This<'_>, values: &Object<'_>, dtype: Option<DType>) -> PyResult<Value> {
        let tensor = tensor(values, dtype.map(|dtype| dtype.0))?;
        build(slf, |b| b.array(tensor))
    }

    /// The operand as an array; a weak number gets MLX's default dtype and rank 0.
    #[pyo3(signature = (x, /))]
    fn asarray(slf: &This<'_>, x: Operand) -> PyResult<Value> {
        let x = x.of(slf)?;
        build(slf, |b| b.asarray(x))
    }

    /// An array filled with a number, or with an array that broadcasts to the shape.
    #[pyo3(signature = (shape, value, /, dtype))]
    fn full(slf: &This<'_>, shape: Shape, value: Operand, dtype: DType) -> PyResult<Value> {
        let value = value.of(slf)?;
        build(slf, |b| b.full(value, Type::new(dtype.0, shape.0)))
    }

    /// The numbers from `start` up to `stop`. Each bound is a number or a `Dim`.
    #[pyo3(signature = (start, stop, step=Operand::Weak(1.into()), dtype=None))]
    fn arange(
        slf: &This<'_>,
        start: Operand,
        stop: Operand,
        step: Operand,
        dtype: Option<DType>,
    ) -> PyResult<Value> {
        let (start, stop, step) = (start.of(slf)?, stop.of(slf)?, step.of(slf)?);
        build(slf, |b| b.arange(start, stop, step, dtype.map(|dtype| dtype.0)))
    }

    /// The elementwise op of this name in the program format, such as `exp`.
    #[pyo3(signature = (op, x, /))]
    fn unary(slf: &This<'_>, op: &str, x: Operand) -> PyResult<Value> {
        let unknown = || Error::new_err(format!("unknown unary op {op:?}"));
        let (op, x) = (Unary::from_name(op).ok_or_else(unknown)?, x.of(slf)?);
        build(slf, |b| b.unary(op, x))
    }

    /// The elementwise op of this name in the program format, such as `==` or `maximum`.
    #[pyo3(signature = (op, a, b, /))]
    fn binary(slf: &This<'_>, op: &str, a: Operand, b: Operand) -> PyResult<Value> {
        let unknown = || Error::new_err(format!("unknown binary op {op:?}"));
        let (op, left, right) =
            (Binary::from_name(op).ok_or_else(unknown)?, a.of(slf)?, b.of(slf)?);
        build(slf, |b| b.binary(op, left, right))
    }

    /// `yes` where the condition is not zero, and `no` elsewhere.
    #[pyo3(signature = (condition, yes, no, /))]
    fn r#where(slf: &This<'_>, condition: Operand, yes: Operand, no: Operand) -> PyResult<Value> {
        let (condition, yes, no) = (condition.of(slf)?, yes.of(slf)?, no.of(slf)?);
        build(slf, |b| b.select(condition, yes, no))
    }

    /// Converts each element. A weak number must fit the dtype.
    #[pyo3(signature = (x, /, dtype))]
    fn astype(slf: &This<'_>, x: Operand, dtype: DType) -> PyResult<Value> {
        let x = x.of(slf)?;
        build(slf, |b| b.astype(x, dtype.0))
    }

    /// `x[subscript]`. A mask in the subscript must be a constant.
    #[pyo3(signature = (x, subscript, /))]
    fn get(slf: &This<'_>, x: &Value, subscript: &Object<'_>) -> PyResult<Value> {
        let items = subscript::subscript(slf, subscript)?;
        build_on(slf, x, |b, x| b.get(x, &items))
    }

    /// A copy of `x` after `x[subscript] = v`.
    ///
    /// Where an element is named twice, the last value wins. `repeats="any_order"` lets any of
    /// them win, as MLX does, and `repeats="never"` promises that none is named twice.
    #[pyo3(signature = (x, subscript, v, /, *, repeats="in_order"))]
    fn set(
        slf: &This<'_>,
        x: &Value,
        subscript: &Object<'_>,
        v: Operand,
        repeats: &str,
    ) -> PyResult<Value> {
        update(slf, Update::Set, x, subscript, v, repeats)
    }

    /// A copy of `x` after `np.add.at(x, subscript, v)`.
    #[pyo3(signature = (x, subscript, v, /, *, repeats="in_order"))]
    fn inc(
        slf: &This<'_>,
        x: &Value,
        subscript: &Object<'_>,
        v: Operand,
        repeats: &str,
    ) -> PyResult<Value> {
        update(slf, Update::Inc, x, subscript, v, repeats)
    }

    /// A copy of `x` after `x[subscript] += v`.
    #[pyo3(signature = (x, subscript, v, /, *, repeats="in_order"))]
    fn inc_once(
        slf: &This<'_>,
        x: &Value,
        subscript: &Object<'_>,
        v: Operand,
        repeats: &str,
    ) -> PyResult<Value> {
        update(slf, Update::IncOnce, x, subscript, v, repeats)
    }

    /// Picks from `x` along one axis, by an array of integers of the same rank.
    #[pyo3(signature = (x, indices, /, axis))]
    fn take_along_axis(slf: &This<'_>, x: &Value, indices: &Value, axis: i64) -> PyResult<Value> {
        let indices = indices.of(slf)?;
        build_on(slf, x, |b, x| b.take_along_axis(x, indices, axis))
    }

    /// The same elements in another shape. One length may be -1.
    #[pyo3(signature = (x, /, shape))]
    fn reshape(slf: &This<'_>, x: &Value, shape: Shape) -> PyResult<Value> {
        build_on(slf, x, |b, x| b.reshape(x, &shape.0))
    }

    /// Repeats `x` along new leading axes and along its axes of length 1.
    #[pyo3(signature = (x, /, shape))]
    fn broadcast_to(slf: &This<'_>, x: &Value, shape: Shape) -> PyResult<Value> {
        build_on(slf, x, |b, x| b.broadcast_to(x, &shape.0))
    }

    /// Axis `k` of the result is axis `axes[k]` of `x`. With no axes, reverses their order.
    #[pyo3(signature = (x, /, axes=None))]
    fn transpose(slf: &This<'_>, x: &Value, axes: Axes) -> PyResult<Value> {
        build_on(slf, x, |b, x| b.transpose(x, self::axes(&axes)))
    }

    /// Adds axes of length 1, at these positions of the result.
    #[pyo3(signature = (x, /, axis))]
    fn expand_dims(slf: &This<'_>, x: &Value, axis: Several<i64>) -> PyResult<Value> {
        build_on(slf, x, |b, x| b.expand_dims(x, &axis.0))
    }

    /// Drops these axes of length 1, or all that have that length in every call.
    #[pyo3(signature = (x, /, axis=None))]
    fn squeeze(slf: &This<'_>, x: &Value, axis: Axes) -> PyResult<Value> {
        build_on(slf, x, |b, x| b.squeeze(x, axes(&axis)))
    }

    /// Reverses these axes, or all.
    #[pyo3(signature = (x, /, axis=None))]
    fn flip(slf: &This<'_>, x: &Value, axis: Axes) -> PyResult<Value> {
        build_on(slf, x, |b, x| b.flip(x, axes(&axis)))
    }

    /// Rotates each axis by its shift. With no axes, rotates the flattened array.
    #[pyo3(signature = (x, /, shift, axis=None))]
    fn roll(slf: &This<'_>, x: &Value, shift: Several<Integer>, axis: Axes) -> PyResult<Value> {
        let shifts: Vec<_> = shift.0.into_iter().map(|shift| shift.0).collect();
        build_on(slf, x, |b, x| b.roll(x, &shifts, axes(&axis)))
    }

    /// Element `i` is element `offset + sum(i[k] * strides[k])` of `x` in row-major order.
    #[pyo3(signature = (x, /, shape, strides, offset=Integer(0.into())))]
    fn as_strided(
        slf: &This<'_>,
        x: &Value,
        shape: Vec<Integer>,
        strides: Vec<Integer>,
        offset: Integer,
    ) -> PyResult<Value> {
        let [shape, strides] =
            [shape, strides].map(|dims| dims.into_iter().map(|dim| dim.0).collect::<Vec<_>>());
        build_on(slf, x, |b, x| b.as_strided(x, &shape, &strides, offset.0))
    }

    /// The same elements as `x`, with the gradient of `like`, which has the same type.
    #[pyo3(signature = (x, like, /))]
    fn with_gradient_of(slf: &This<'_>, x: &Value, like: &Value) -> PyResult<Value> {
        let like = like.of(slf)?;
        build_on(slf, x, |b, x| b.with_gradient_of(x, like))
    }

    /// Surrounds `x` with a number. The widths are `(before, after)` for each axis.
    #[pyo3(signature = (x, widths, /, value=Number(Scalar::Int(0))))]
    fn pad(slf: &This<'_>, x: &Value, widths: Vec<[Integer; 2]>, value: Number) -> PyResult<Value> {
        let widths: Vec<_> =
            widths.into_iter().map(|[before, after]| (before.0, after.0)).collect();
        build_on(slf, x, |b, x| b.pad(x, &widths, value.0))
    }

    /// Joins arrays along one of their axes.
    #[pyo3(signature = (parts, /, axis=0))]
    fn concatenate(slf: &This<'_>, parts: Values<'_>, axis: i64) -> PyResult<Value> {
        let parts = unwrap_all(slf, &parts)?;
        build(slf, |b| b.concatenate(&parts, axis))
    }

    /// Joins arrays of one shape along a new axis.
    #[pyo3(signature = (parts, /, axis=0))]
    fn stack(slf: &This<'_>, parts: Values<'_>, axis: i64) -> PyResult<Value> {
        let parts = unwrap_all(slf, &parts)?;
        build(slf, |b| b.stack(&parts, axis))
    }

    /// The sum over these axes, or all. `bool` and narrow integers widen to 32 bits.
    #[pyo3(signature = (x, /, axis=None, *, keepdims=false))]
    fn sum(slf: &This<'_>, x: &Value, axis: Axes, keepdims: bool) -> PyResult<Value> {
        build_on(slf, x, |b, x| b.sum(x, axes(&axis), keepdims))
    }

    /// The mean over these axes, or all.
    #[pyo3(signature = (x, /, axis=None, *, keepdims=false))]
    fn mean(slf: &This<'_>, x: &Value, axis: Axes, keepdims: bool) -> PyResult<Value> {
        build_on(slf, x, |b, x| b.mean(x, axes(&axis), keepdims))
    }

    /// The greatest element along these axes, or all.
    #[pyo3(signature = (x, /, axis=None, *, keepdims=false))]
    fn max(slf: &This<'_>, x: &Value, axis: Axes, keepdims: bool) -> PyResult<Value> {
        build_on(slf, x, |b, x| b.max(x, axes(&axis), keepdims))
    }

    /// The least element along these axes, or all.
    #[pyo3(signature = (x, /, axis=None, *, keepdims=false))]
    fn min(slf: &This<'_>, x: &Value, axis: Axes, keepdims: bool) -> PyResult<Value> {
        build_on(slf, x, |b, x| b.min(x, axes(&axis), keepdims))
    }

    /// The product over these axes, or all. It widens as a sum does.
    #[pyo3(signature = (x, /, axis=None, *, keepdims=false))]
    fn prod(slf: &This<'_>, x: &Value, axis: Axes, keepdims: bool) -> PyResult<Value> {
        build_on(slf, x, |b, x| b.prod(x, axes(&axis), keepdims))
    }

    /// Whether some element along these axes, or all, is not zero.
    #[pyo3(signature = (x, /, axis=None, *, keepdims=false))]
    fn any(slf: &This<'_>, x: &Value, axis: Axes, keepdims: bool) -> PyResult<Value> {
        build_on(slf, x, |b, x| b.any(x, axes(&axis), keepdims))
    }

    /// Whether no element along these axes, or all, is zero.
    #[pyo3(signature = (x, /, axis=None, *, keepdims=false))]
    fn all(slf: &This<'_>, x: &Value, axis: Axes, keepdims: bool) -> PyResult<Value> {
        build_on(slf, x, |b, x| b.all(x, axes(&axis), keepdims))
    }

    /// Running sums along an axis, or along the flattened array.
    #[pyo3(signature = (x, /, axis=None, *, reverse=false, exclusive=false))]
    fn cumsum(
        slf: &This<'_>,
        x: &Value,
        axis: Option<i64>,
        reverse: bool,
        exclusive: bool,
    ) -> PyResult<Value> {
        build_on(slf, x, |b, x| b.scan(Binary::Add, x, axis, reverse, exclusive))
    }

    /// Running products along an axis, or along the flattened array.
    #[pyo3(signature = (x, /, axis=None, *, reverse=false, exclusive=false))]
    fn cumprod(
        slf: &This<'_>,
        x: &Value,
        axis: Option<i64>,
        reverse: bool,
        exclusive: bool,
    ) -> PyResult<Value> {
        build_on(slf, x, |b, x| b.scan(Binary::Multiply, x, axis, reverse, exclusive))
    }

    /// Running maxima along an axis, or along the flattened array.
    #[pyo3(signature = (x, /, axis=None, *, reverse=false, exclusive=false))]
    fn cummax(
        slf: &This<'_>,
        x: &Value,
        axis: Option<i64>,
        reverse: bool,
        exclusive: bool,
    ) -> PyResult<Value> {
        build_on(slf, x, |b, x| b.scan(Binary::Maximum, x, axis, reverse, exclusive))
    }

    /// Running minima along an axis, or along the flattened array.
    #[pyo3(signature = (x, /, axis=None, *, reverse=false, exclusive=false))]
    fn cummin(
        slf: &This<'_>,
        x: &Value,
        axis: Option<i64>,
        reverse: bool,
        exclusive: bool,
    ) -> PyResult<Value> {
        build_on(slf, x, |b, x| b.scan(Binary::Minimum, x, axis, reverse, exclusive))
    }

    /// The elements in ascending order along an axis. NaN comes last.
    #[pyo3(signature = (x, /, axis=-1), text_signature = "($self, x, /, axis=-1)")]
    fn sort(slf: &This<'_>, x: &Value, axis: i64) -> PyResult<Value> {
        build_on(slf, x, |b, x| b.sort(x, axis))
    }

    /// The positions that sort `x` along an axis, as `uint32`. Ties keep their order.
    #[pyo3(signature = (x, /, axis=-1), text_signature = "($self, x, /, axis=-1)")]
    fn argsort(slf: &This<'_>, x: &Value, axis: i64) -> PyResult<Value> {
        build_on(slf, x, |b, x| b.argsort(x, axis))
    }

    /// The matrix product, with NumPy's rules for vectors and for batch axes.
    #[pyo3(signature = (a, b, /))]
    fn matmul(slf: &This<'_>, a: &Value, b: &Value) -> PyResult<Value> {
        let right = b.of(slf)?;
        build_on(slf, a, |b, left| b.matmul(left, right))
    }

    /// The gradient of the scalar `y` with respect to any value `x`.
    #[pyo3(signature = (y, x, /))]
    fn grad(slf: &This<'_>, y: &Value, x: &Value) -> PyResult<Value> {
        let x = x.of(slf)?;
        build_on(slf, y, |b, y| b.grad(y, x))
    }

    /// The gradients of `y` with respect to each of `xs`, from one backward pass.
    #[pyo3(signature = (y, xs, /))]
    fn grads(slf: &This<'_>, y: &Value, xs: Values<'_>) -> PyResult<Vec<Value>> {
        let (y, xs) = (y.of(slf)?, unwrap_all(slf, &xs)?);
        Ok(wrap_all(slf, apply(slf, |b| b.grads(y, &xs))?))
    }

    /// The same elements as `x`. Gradients taken in this builder count them as constants.
    #[pyo3(signature = (x, /))]
    fn stop_gradient(slf: &This<'_>, x: &Value) -> PyResult<Value> {
        let x = x.of(slf)?;
        build(slf, |b| b.stop_gradient(x))
    }

    /// An opaque call: `mlx.core.<path>(*operands, *args, **kwargs)`.
    ///
    /// `results` has the dtype and the shape of each result. `row_axes` and `along` are as for `call_host`.
    #[pyo3(signature = (path, operands, results, args=Vec::new(), kwargs=None, *, row_axes=0, along=Vec::new()))]
    #[expect(clippy::too_many_arguments, reason = "they are Python's parameters")]
    fn call_mlx(
        slf: &This<'_>,
        path: &str,
        operands: Values<'_>,
        results: Vec<(DType, Shape)>,
        args: Vec<Object<'_>>,
        kwargs: Option<Bound<'_, PyMapping>>,
        row_axes: usize,
        along: Vec<Along>,
    ) -> PyResult<Vec<Value>> {
        let positional = args.iter().map(|arg| literal(arg, 0)).collect::<PyResult<_>>()?;
        let mut keywords = Vec::new();
        if let Some(kwargs) = kwargs {
            for (name, arg) in kwargs.items()?.extract::<Vec<(String, Object<'_>)>>()? {
                keywords.push((name, literal(&arg, 0)?));
            }
        }
        let callee = Opaque::mlx(path, positional, keywords, types(results)).or_raise()?;
        call(slf, with_needs(callee.row_wise(row_axes), along)?, &operands)
    }

    /// An opaque call of the function that `restride.load` is given under `name`.
    ///
    /// `row_axes` promises that the call treats each position on that many leading axes of its
    /// first operand and its one result apart, so that it may be made on fewer rows.
    /// `along` makes such a promise for any axes and operands.
    #[pyo3(signature = (name, operands, results, *, row_axes=0, along=Vec::new()))]
    fn call_host(
        slf: &This<'_>,
        name: &str,
        operands: Values<'_>,
        results: Vec<(DType, Shape)>,
        row_axes: usize,
        along: Vec<Along>,
    ) -> PyResult<Vec<Value>> {
        call(
            slf,
            with_needs(Opaque::host(name, types(results)).row_wise(row_axes), along)?,
            &operands,
        )
    }
}
