"""Elementwise ops, with PyTorch's promotion."""

import functools
import math
from collections.abc import Callable

import torch

from ... import Dim, Value
from .._errors import NotCovered
from .._tensors import dtype_name
from .context import HALVES, Context, Operand, always_is, is_float, lowers

_SAME_NAME = """
    abs ceil cos cosh erf erfinv exp expm1 floor log log10 log1p log2 logical_not round rsqrt
    sigmoid sin sinh sqrt tan tanh trunc
"""
_UNARY = {
    **{name: name for name in _SAME_NAME.split()},
    **{f"a{name}": f"arc{name}" for name in ("cos", "cosh", "sin", "sinh", "tan", "tanh")},
    "bitwise_not": "invert",
    "neg": "negative",
}
_COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}


def _operands(cx: Context, *operands: Operand, dtype: str | None = None) -> list[Value]:
    return cx.together(*(cx.cast(x, dtype) for x in operands))


def _arithmetic(cx: Context, *operands: Operand) -> list[Value]:
    """The operands of one operation. PyTorch does not round a number to 16 bits beforehand."""

    def survives(x: Operand) -> bool:
        if isinstance(x, (Value, Dim)):
            return isinstance(x, Value) and (x.ndim > 0 or x.dtype == cx.dtype)
        return torch.tensor(x, dtype=getattr(torch, cx.dtype), device="cpu").item() == x

    is_narrow = cx.dtype in HALVES and not all(map(survives, operands))
    return _operands(cx, *operands, dtype=cx.wide if is_narrow else cx.dtype)


def _unary(op: str, cx: Context, x: Value) -> Value:
    return cx.b.unary(op, cx.cast(x))


def _binary(op: str, cx: Context, x: Operand, y: Operand) -> Value:
    return cx.b.binary(op, *_arithmetic(cx, x, y))


def _compare(op: str, cx: Context, x: Value, y: Operand) -> Value:
    def stand_in(operand: Operand) -> torch.Tensor | int | float:
        if not isinstance(operand, Value):
            return 0 if isinstance(operand, Dim) else operand
        return torch.empty([0] if operand.ndim else [], dtype=getattr(torch, operand.dtype))

    dtype = dtype_name(torch.result_type(stand_in(x), stand_in(y)))
    return cx.b.binary(op, *_operands(cx, x, y, dtype=dtype))


def _register(names: str, lowering: Callable[..., Value], *args: str) -> None:
    lowers(*names.split())(functools.partial(lowering, *args))


for _name, _op in _UNARY.items():
    _register(_name, _unary, _op)
for _name, _op in _COMPARISONS.items():
    _register(f"{_name}.Tensor {_name}.Scalar", _compare, _op)
for _name in ("and", "or", "xor"):
    _names = f"logical_{_name} bitwise_{_name}.Tensor bitwise_{_name}.Scalar"
    _register(_names, _binary, f"bitwise_{_name}")
for _name in ("left_shift", "right_shift"):
    _names = f"bitwise_{_name}.Tensor bitwise_{_name}.Tensor_Scalar bitwise_{_name}.Scalar_Tensor"
    _register(f"{_names} __{_name[0]}shift__.Tensor __{_name[0]}shift__.Scalar", _binary, _name)
_register("mul.Tensor mul.Scalar", _binary, "*")
_register("div.Tensor div.Scalar", _binary, "/")
_register("remainder.Tensor remainder.Scalar remainder.Scalar_Tensor", _binary, "%")
_register("maximum", _binary, "maximum")
_register("minimum", _binary, "minimum")
_register("atan2", _binary, "arctan2")


def _add(op: str, cx: Context, x: Operand, y: Operand, alpha: Operand) -> Value:
    if always_is(alpha, 1):
        return _binary(op, cx, x, y)
    x, y, alpha = _operands(cx, x, y, alpha, dtype=cx.wide)
    return cx.b.binary(op, x, y * alpha)


_register("add.Tensor add.Scalar", _add, "+")
_register("sub.Tensor sub.Scalar", _add, "-")


@lowers("pow.Tensor_Tensor", "pow.Tensor_Scalar", "pow.Scalar")
def power(cx: Context, x: Operand, exponent: Operand) -> Value:
    b = cx.b
    if isinstance(exponent, (int, float)) and cx.dtype != "bool":
        # PyTorch has these cases too, and they differ from `pow` at infinities.
        base = cx.cast(x, cx.wide)
        if exponent in (0.5, -0.5):
            return b.unary("sqrt" if exponent > 0 else "rsqrt", base)
        if exponent in (2, 3):
            return base * base if exponent == 2 else base * base * base
    x, y = _arithmetic(cx, x, exponent)
    if is_float(cx.dtype) or not isinstance(exponent, Value) or cx.dtype.startswith("u"):
        return x**y
    # Of the integers, only 1 and -1 survive a negative power.
    return b.where(y < 0, b.where(abs(x) == 1, x ** (y % 2), 0), x ** abs(y))


def _signs_differ(cx: Context, x: Value, y: Value) -> Value:
    """Where rounding a quotient of integers down differs from rounding it towards zero."""
    b = cx.b
    return b.binary("logical_and", x % y != 0, (x < 0) != (y < 0))


@lowers("div.Tensor_mode", "div.Scalar_mode")
def divide(cx: Context, x: Operand, y: Operand, *, rounding_mode: str | None) -> Value:
    x, y = _arithmetic(cx, x, y)
    if rounding_mode is None:
        return x / y
    if rounding_mode == "floor":
        return x // y
    if is_float(cx.dtype):
        return cx.b.unary("trunc", x / y)
    return x // y + cx.cast(_signs_differ(cx, x, y))


@lowers("fmod.Tensor", "fmod.Scalar")
def fmod(cx: Context, x: Operand, y: Operand) -> Value:
    x, y = _operands(cx, x, y)
    if is_float(cx.dtype):
        rest = abs(x) % abs(y)
        return cx.b.where(x < 0, -rest, rest)
    return cx.b.where(_signs_differ(cx, x, y), x % y - y, x % y)


@lowers("where.self")
def where(cx: Context, condition: Value, yes: Operand, no: Operand) -> Value:
    return cx.b.where(*cx.together(condition, cx.cast(yes), cx.cast(no)))


@lowers("clamp", "clamp.Tensor", "hardtanh")
def clamp(cx: Context, x: Value, low: Operand | None, high: Operand | None) -> Value:
    for op, bound in (("maximum", low), ("minimum", high)):
        if bound is not None:
            x = cx.b.binary(op, *_operands(cx, x, bound))
    return x


@lowers("relu")
def relu(cx: Context, x: Value) -> Value:
    return clamp(cx, x, 0, None)


@lowers("leaky_relu")
def leaky_relu(cx: Context, x: Value, slope: Operand) -> Value:
    x = cx.cast(x, cx.wide)
    return cx.b.where(x > 0, x, x * slope)


@lowers("gelu")
def gelu(cx: Context, x: Value, *, approximate: str) -> Value:
    x = cx.cast(x, cx.wide)
    if approximate == "tanh":
        step = cx.b.unary("tanh", math.sqrt(2 / math.pi) * (x + 0.044715 * (x * x * x)))
    else:
        step = cx.b.unary("erf", x * math.sqrt(0.5))
    return 0.5 * x * (1 + step)


@lowers("reciprocal")
def reciprocal(cx: Context, x: Value) -> Value:
    return 1 / cx.cast(x)


@lowers("logaddexp")
def logaddexp(cx: Context, x: Value, y: Value) -> Value:
    return cx.b.binary("logaddexp", *_operands(cx, x, y, dtype=cx.wide))


@lowers("sign")
def sign(cx: Context, x: Value) -> Value:
    # Unlike NumPy, PyTorch gives 0 for NaN.
    return x if x.dtype == "bool" else cx.cast(x > 0) - cx.cast(x < 0)


@lowers("isnan")
def isnan(cx: Context, x: Value) -> Value:
    return x != x


@lowers("isinf")
def isinf(cx: Context, x: Value) -> Value:
    if not is_float(x.dtype):
        return cx.b.full(x.shape, False, "bool")
    return abs(x) == math.inf


@lowers("native_dropout")
def dropout(cx: Context, x: Value, probability: float, train: bool | None) -> list[Value]:
    if train is not False and not always_is(probability, 0):
        raise NotCovered("it draws random numbers")
    return [x, cx.b.full(x.shape, True, "bool")]
