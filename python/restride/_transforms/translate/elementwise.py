"""Elementwise primitives. Where MLX's meaning is not NumPy's, it is spelled in several ops."""

import functools

import mlx.core as mx

from ..._native import Value
from . import division
from .site import Rule, Site

_SAME_NAME = """
    ArcCos ArcCosh ArcSin ArcSinh ArcTan ArcTanh Ceil Conjugate Cos Cosh Erf ErfInv Exp Expm1 Floor
    Imag Log1p Negative Real Round Sigmoid Sin Sinh Square Tan Tanh
"""
_UNARY = {name: name.lower() for name in _SAME_NAME.split()} | {"LogicalNot": "logical_not"}
_BINARY = {
    "Add": "+",
    "ArcTan2": "arctan2",
    "Greater": ">",
    "GreaterEqual": ">=",
    "Less": "<",
    "LessEqual": "<=",
    "LogAddExp": "logaddexp",
    "LogicalAnd": "logical_and",
    "LogicalOr": "logical_or",
    "Multiply": "*",
    "NotEqual": "!=",
    "Power": "**",
}
_BITWISE = ("bitwise_and", "bitwise_or", "bitwise_xor", "left_shift", "right_shift")
_LOGARITHMS = ("log2", "log10", "log")


def _unary(site: Site, x: Value) -> Value:
    return site.builder.unary(_UNARY[site.node.name], x)


def _binary(site: Site, a: Value, b: Value) -> Value:
    return site.builder.binary(_BINARY[site.node.name], a, b)


def _abs(site: Site, x: Value) -> Value:
    # Of a complex number, the primitive's result is complex.
    return site.builder.astype(abs(x), site.dtype)


def _sign(site: Site, x: Value) -> Value:
    b = site.builder
    if not mx.issubdtype(site.dtype, mx.floating):
        return b.unary("sign", x)
    # The sign of NaN is 0.
    return b.where(x > 0, 1, b.where(x < 0, -1, b.full((), 0, site.dtype)))


@functools.cache
def _is_imaginary_true() -> bool:
    return bool(mx.array(1j).astype(mx.bool_))


def _astype(site: Site, x: Value) -> Value:
    if (x.dtype, site.dtype) == ("complex64", mx.bool_) and not _is_imaginary_true():
        x = site.builder.unary("real", x)
    return site.builder.astype(x, site.dtype)


def _equal(site: Site, a: Value, b: Value) -> Value:
    (equal_nan,) = site.arguments
    return (a == b) | ((a != a) & (b != b)) if equal_nan else a == b


def _extreme(site: Site, a: Value, b: Value) -> Value:
    builder, name = site.builder, site.node.name.lower()
    result = builder.binary(name, a, b)
    if not site.is_differentiated or not mx.issubdtype(site.dtype, mx.inexact):
        return result
    # MLX gives the whole gradient at a tie to the second operand, and at a NaN to neither.
    first, second = (a > b, a <= b) if name == "maximum" else (a < b, a >= b)
    return builder.with_gradient_of(result, a * first + b * second)


RULES: dict[str, Rule] = {
    **dict.fromkeys(_UNARY, _unary),
    **dict.fromkeys(_BINARY, _binary),
    **division.RULES,
    "Abs": _abs,
    "AsType": _astype,
    "BitwiseBinary": lambda site, a, b: site.builder.binary(_BITWISE[site.arguments[0]], a, b),
    "Equal": _equal,
    "Log": lambda site, x: site.builder.unary(_LOGARITHMS[site.arguments[0]], x),
    "Maximum": _extreme,
    "Minimum": _extreme,
    "Select": lambda site, test, yes, no: site.builder.where(test, yes, no),
    "Sign": _sign,
    "Sqrt": lambda site, x: site.builder.unary("rsqrt" if site.arguments[0] else "sqrt", x),
    "Subtract": lambda site, a, b: a != b if site.dtype == mx.bool_ else a - b,
}
