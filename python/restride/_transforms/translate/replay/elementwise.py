"""Elementwise primitives. MLX fuses their replays as it would have fused them."""

from typing import Any

import mlx.core as mx

from .call import Call, Replay

_LOWER_CASE = """
    Abs Add ArcCos ArcCosh ArcSin ArcSinh ArcTan ArcTan2 ArcTanh Ceil Conjugate Cos Cosh DivMod Erf
    ErfInv Exp Expm1 Floor Greater Imag Less Log1p LogAddExp Maximum Minimum Multiply Negative Power
    Real Remainder Round Sigmoid Sign Sin Sinh Square Subtract Tan Tanh
"""
_FUNCTIONS = {name: name.lower() for name in _LOWER_CASE.split()} | {
    "FloorDivide": "floor_divide",
    "GreaterEqual": "greater_equal",
    "LessEqual": "less_equal",
    "NotEqual": "not_equal",
}
_BITWISE = (mx.bitwise_and, mx.bitwise_or, mx.bitwise_xor, mx.left_shift, mx.right_shift)


def _plain(call: Call, *operands: mx.array) -> Any:
    return getattr(mx, _FUNCTIONS[call.name])(*operands)


def _divide(call: Call, a: mx.array, b: mx.array) -> mx.array:
    return a / b if mx.issubdtype(call.dtype, mx.inexact) else a // b


def _equal(call: Call, a: mx.array, b: mx.array) -> mx.array:
    (equal_nan,) = call.arguments
    equal = mx.equal(a, b)
    return mx.logical_or(equal, mx.logical_and(mx.isnan(a), mx.isnan(b))) if equal_nan else equal


SAME: dict[str, Replay] = {
    **dict.fromkeys(_FUNCTIONS, _plain),
    # Of a complex number, the primitive's result is complex and the function's is not.
    "Abs": lambda call, x: mx.abs(x).astype(call.dtype),
    "BitwiseBinary": lambda call, a, b: _BITWISE[call.arguments[0]](a, b),
    "Divide": _divide,
    "Log": lambda call, x: (mx.log2, mx.log10, mx.log)[call.arguments[0]](x),
    "Sqrt": lambda call, x: mx.rsqrt(x) if call.arguments[0] else mx.sqrt(x),
}
EQUIVALENT: dict[str, Replay] = {"AsType": lambda call, x: x.astype(call.dtype), "Equal": _equal}
NAMES = frozenset([*SAME, *EQUIVALENT])
