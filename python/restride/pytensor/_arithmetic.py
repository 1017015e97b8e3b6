"""Elementwise ops, reductions and dots."""

import math
from collections.abc import Callable
from functools import reduce

import numpy as np
from pytensor.graph.basic import Apply
from pytensor.scalar import basic as scalar
from pytensor.scalar.math import Erf, Erfinv, GammaLn, Log1mexp, Psi, Sigmoid, Softplus
from pytensor.tensor.blas import BatchedDot
from pytensor.tensor.blockwise import Blockwise
from pytensor.tensor.elemwise import CAReduce, Elemwise
from pytensor.tensor.extra_ops import CumOp
from pytensor.tensor.math import All, Any, Argmax, Dot
from pytensor.tensor.special import LogSoftmax, Softmax

from .. import Builder, Value, current_target
from ._gamma import gammaln, psi
from ._products import most_shared_first
from ._region import device_dtype
from ._registry import translates
from ._schedule import is_discrete, is_mask
from ._shapes import stand_in
from ._trace import Trace

_UNARY = {
    scalar.Neg: "negative",
    scalar.Abs: "abs",
    scalar.Sign: "sign",
    scalar.Sqr: "square",
    scalar.Floor: "floor",
    scalar.Ceil: "ceil",
    scalar.Trunc: "trunc",
    scalar.Exp: "exp",
    scalar.Expm1: "expm1",
    scalar.Log: "log",
    scalar.Log1p: "log1p",
    scalar.Sqrt: "sqrt",
    scalar.Sin: "sin",
    scalar.Cos: "cos",
    scalar.Sinh: "sinh",
    scalar.Cosh: "cosh",
    scalar.Tanh: "tanh",
    Sigmoid: "sigmoid",
    scalar.Invert: "invert",
    scalar.Tan: "tan",
    scalar.ArcSin: "arcsin",
    scalar.ArcCos: "arccos",
    scalar.ArcTan: "arctan",
    scalar.ArcSinh: "arcsinh",
    scalar.ArcCosh: "arccosh",
    scalar.ArcTanh: "arctanh",
    scalar.Log2: "log2",
    scalar.Log10: "log10",
    scalar.Real: "real",
    scalar.Imag: "imag",
    scalar.Conj: "conjugate",
    scalar.RoundHalfToEven: "round",
    Erf: "erf",
    Erfinv: "erfinv",
}
_BINARY = {
    scalar.Add: "+",
    scalar.Sub: "-",
    scalar.Mul: "*",
    scalar.TrueDiv: "/",
    scalar.IntDiv: "//",
    scalar.Mod: "%",
    scalar.Pow: "**",
    scalar.Maximum: "maximum",
    scalar.Minimum: "minimum",
    scalar.LT: "<",
    scalar.LE: "<=",
    scalar.GT: ">",
    scalar.GE: ">=",
    scalar.EQ: "==",
    scalar.NEQ: "!=",
    scalar.AND: "bitwise_and",
    scalar.OR: "bitwise_or",
    scalar.XOR: "bitwise_xor",
    scalar.ArcTan2: "arctan2",
}


def _round_away_from_zero(b: Builder, x: Value) -> Value:
    whole = b.unary("trunc", x)
    return b.where(2 * abs(x - whole) >= 1, whole + b.unary("sign", x), whole)


def _log1mexp(b: Builder, x: Value) -> Value:
    far, near = b.unary("log1p", -b.unary("exp", x)), b.unary("log", -b.unary("expm1", x))
    return b.where(x < math.log(0.5), far, near)


_OTHERS: dict[type, Callable[..., Value]] = {
    scalar.Reciprocal: lambda b, x: 1 / x,
    scalar.Clip: lambda b, x, low, high: b.where(x < low, low, b.where(x > high, high, x)),
    scalar.Exp2: lambda b, x: 2**x,
    scalar.IsNan: lambda b, x: x != x,
    scalar.IsInf: lambda b, x: abs(x) == math.inf,
    scalar.RoundHalfAwayFromZero: _round_away_from_zero,
    Log1mexp: _log1mexp,
    GammaLn: gammaln,
    Psi: psi,
    Softplus: lambda b, x: b.binary("logaddexp", x, 0),
}
# These give a real number for a complex one.
_PARTS = (scalar.Abs, scalar.Real, scalar.Imag)
_ON_COMPLEX = (
    *_PARTS,
    *(scalar.Add, scalar.Sub, scalar.Mul, scalar.TrueDiv, scalar.Neg, scalar.Sqr, scalar.Conj),
    *(scalar.Exp, scalar.Log, scalar.Sqrt, scalar.Reciprocal, scalar.EQ, scalar.NEQ),
    *(scalar.Sin, scalar.Cos, scalar.Tan, scalar.Sinh, scalar.Cosh, scalar.Tanh),
)
# These convert only the operands that they pass on, and the output's dtype says to what.
_MOVES = (scalar.Cast, scalar.Identity, scalar.Second, scalar.Switch)
_LONGEST_SOFTMAX = 1024
_REDUCTIONS = {
    scalar.Add: Builder.sum,
    scalar.Mul: Builder.prod,
    scalar.Maximum: Builder.max,
    scalar.Minimum: Builder.min,
}


def _scalar_op(node: Apply) -> type:
    return type(node.op.scalar_op if isinstance(node.op, Elemwise) else node.op)


def _is_real(node: Apply) -> bool:
    return not any(x.type.dtype.startswith("complex") for x in node.inputs)


def _has_core_op(node: Apply) -> bool:
    op = _scalar_op(node)
    if op in (Erf, Erfinv) and node.outputs[0].type.dtype == "float64":
        return False  # MLX has these with the precision of float32.
    if op in _MOVES or op in _ON_COMPLEX:
        return True
    return _is_real(node) and (op in _UNARY or op in _BINARY or op in _OTHERS)


@translates(Elemwise, scalar.ScalarOp, when=_has_core_op)
def _elementwise(trace: Trace, node: Apply) -> Value:
    op, b, dtype = _scalar_op(node), trace.builder, node.outputs[0].type.dtype
    shapes = [trace.shape(x) for x in node.inputs]
    if isinstance(node.op, Elemwise):
        node.op._check_runtime_broadcast(node, list(map(stand_in, shapes)))
    if op is scalar.Switch:
        condition, yes, no = map(trace.value, node.inputs)
        return b.where(condition, trace.cast(yes, dtype), trace.cast(no, dtype))
    if op in _MOVES:
        return b.broadcast_to(trace.value(node.inputs[-1]), np.broadcast_shapes(*shapes))

    if is_mask(node.outputs[0]) or op in _PARTS:
        dtype = scalar.upcast(*(x.type.dtype for x in node.inputs))
    inputs = node.inputs
    if op in (scalar.Add, scalar.Mul) and len(inputs) > 2:
        inputs = most_shared_first(trace.schedule.graph, node, trace.schedule.position)
    operands = [trace.cast(trace.value(x), dtype) for x in inputs]
    if op in _UNARY:
        return b.unary(_UNARY[op], operands[0])
    if op in _BINARY:
        return reduce(lambda left, right: b.binary(_BINARY[op], left, right), operands)
    return _OTHERS[op](b, *operands)


def _is_core_reduction(node: Apply) -> bool:
    op = type(node.op.scalar_op)
    return op in _REDUCTIONS and (op is scalar.Add or _is_real(node))


@translates(CAReduce, when=_is_core_reduction)
def _reduce(trace: Trace, node: Apply) -> Value:
    [x], [result] = node.inputs, node.outputs
    # PyTensor would add float32 in float64, which a GPU lacks.
    dtype = scalar.upcast(x.type.dtype, result.type.dtype)
    if is_discrete(result):
        dtype = node.op.acc_dtype or result.type.dtype
    # The initial value is the identity, so it shows only where there is no element.
    if getattr(node.op, "initial", False) and 0 in (shape := trace.shape(x)):
        axes = range(len(shape)) if node.op.axis is None else node.op.axis
        kept = [length for axis, length in enumerate(shape) if axis not in axes]
        dtype = device_dtype(dtype)
        return trace.builder.full(kept, node.op.initial_value(dtype), dtype)
    method = _REDUCTIONS[type(node.op.scalar_op)]
    return method(trace.builder, trace.cast(trace.value(x), dtype), node.op.axis)


@translates(All, Any)
def _truth(trace: Trace, node: Apply) -> Value:
    method = Builder.all if isinstance(node.op, All) else Builder.any
    return method(trace.builder, trace.value(node.inputs[0]), node.op.axis)


@translates(Argmax, when=_is_real)
def _argmax(trace: Trace, node: Apply) -> Value:
    """The first greatest element wins, and a NaN beats every number."""
    b, x, shape = trace.builder, trace.value(node.inputs[0]), trace.shape(node.inputs[0])
    axes = list(range(x.ndim) if node.op.axis is None else node.op.axis)
    count = math.prod(shape[axis] for axis in axes)
    if count == 0:
        raise ValueError("attempt to get argmax of an empty sequence")
    lengths = [length if axis in axes else 1 for axis, length in enumerate(shape)]
    positions = b.reshape(b.arange(0, count, 1, "int32"), lengths)
    is_greatest = b.binary("logical_or", x == b.max(x, axes, keepdims=True), x != x)
    return b.min(b.where(is_greatest, positions, count - 1), axes)


@translates(Softmax, LogSoftmax)
def _softmax(trace: Trace, node: Apply) -> Value:
    b, [x], axes = trace.builder, _promoted(trace, node), node.op.axis
    shape = trace.shape(node.inputs[0])
    if 0 in shape:
        return x
    # MLX's own function is one kernel on a GPU, but adds in sequence on the CPU.
    is_short = np.prod([shape[axis] for axis in axes]) <= _LONGEST_SOFTMAX
    is_accurate = is_short or current_target()["device"] != "cpu"
    if is_accurate and isinstance(node.op, Softmax) and not trace.settings.kernels:
        return b.call_mlx("softmax", [x], [(x.dtype, shape)], kwargs={"axis": list(axes)})[0]
    shifted = x - b.max(x, axes, keepdims=True)
    weights = b.unary("exp", shifted)
    total = b.sum(weights, axes, keepdims=True)
    return weights / total if isinstance(node.op, Softmax) else shifted - b.unary("log", total)


def _promoted(trace: Trace, node: Apply) -> list[Value]:
    return [trace.cast(trace.value(x), node.outputs[0].type.dtype) for x in node.inputs]


@translates(CumOp, when=lambda node: node.op.mode == "add" or _is_real(node))
def _cumulative(trace: Trace, node: Apply) -> Value:
    method = Builder.cumsum if node.op.mode == "add" else Builder.cumprod
    return method(trace.builder, _promoted(trace, node)[0], node.op.axis)


@translates(Dot, when=_is_real)
def _dot(trace: Trace, node: Apply) -> Value:
    b, (left, right) = trace.builder, _promoted(trace, node)
    is_thin = left.ndim == right.ndim == 2 and 1 in (*left.shape, right.shape[1])
    is_wide = left.dtype in ("float32", "float64")
    if trace.settings.kernels and is_thin and is_wide and left.shape[1] == right.shape[0]:
        # A product with a vector is limited by memory, and so gains by joining its neighbours.
        return b.sum(left[:, :, None] * right, 1)
    return b.matmul(left, right)


@translates(BatchedDot, when=_is_real)
def _batched_dot(trace: Trace, node: Apply) -> Value:
    left, right = _promoted(trace, node)
    if left.shape[0] != right.shape[0]:
        raise TypeError(f"BatchedDot got {left.shape[0]} and {right.shape[0]} matrices")
    return left @ right


@translates(Blockwise, when=lambda node: type(node.op.core_op) is Dot and _is_real(node))
def _matmul(trace: Trace, node: Apply) -> Value:
    node.op._check_runtime_broadcast(node, [stand_in(trace.shape(x)) for x in node.inputs])
    return trace.builder.matmul(*_promoted(trace, node))
