"""The primitives that become ops which the optimizer knows.

A rule gives None where MLX's meaning is not NumPy's, or where NumPy's would cost more.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import mlx.core as mx

from ..._native import Builder, Value
from ..capture.graph import Node
from . import indexing
from .constants import RESHAPES, uniform_value


class Site(NamedTuple):
    """A node to translate."""

    builder: Builder
    node: Node
    is_differentiated: bool
    """Whether the builder will take a gradient through it."""

    @property
    def arguments(self) -> tuple[Any, ...]:
        return self.node.arguments

    @property
    def dtype(self) -> mx.Dtype:
        return self.node.outputs[0].type.dtype

    @property
    def shape(self) -> tuple[int, ...]:
        return self.node.outputs[0].type.shape


_SAME_NAME = "Negative Abs Square Floor Ceil Exp Expm1 Log1p Sin Cos Sinh Cosh Tanh Sigmoid Erf"
_UNARY = {name: name.lower() for name in _SAME_NAME.split()} | {"LogicalNot": "logical_not"}
_BINARY = {
    "Add": "+",
    "Subtract": "-",
    "Multiply": "*",
    "Divide": "/",
    "Power": "**",
    "Maximum": "maximum",
    "Minimum": "minimum",
    "Less": "<",
    "LessEqual": "<=",
    "Greater": ">",
    "GreaterEqual": ">=",
    "Equal": "==",
    "NotEqual": "!=",
    "LogicalAnd": "logical_and",
    "LogicalOr": "logical_or",
}


def apply_rule(site: Site, operands: list[Value]) -> list[Value] | None:
    """The node's results, or None if it must be replayed."""
    name = site.node.name
    rule = _MOVES.get(name)
    if rule is None:
        arrays = (*site.node.inputs, *site.node.outputs)
        if name not in _ARITHMETIC or any(x.type.dtype == mx.complex64 for x in arrays):
            return None
        rule = _ARITHMETIC[name]
    results = rule(site, *operands)
    return [results] if isinstance(results, Value) else results


def _unary(site: Site, x: Value) -> Value | None:
    name = site.node.name
    # MLX may compute these in float32, and the detour to full precision is slower.
    if site.dtype == mx.float64 and name in ("Exp", "Sigmoid", "Sin", "Cos"):
        return None
    return site.builder.unary(_UNARY[name], x)


def _binary(site: Site, a: Value, b: Value) -> Value | None:
    name = site.node.name
    if name in ("Divide", "Power") and not mx.issubdtype(site.dtype, mx.floating):
        return None
    # MLX gives the whole gradient at a tie to one operand, and the builder halves it.
    if name in ("Maximum", "Minimum") and site.is_differentiated:
        return None
    has_equal_nan = any(site.arguments)
    return None if has_equal_nan else site.builder.binary(_BINARY[name], a, b)


def _reshape(site: Site, x: Value) -> Value:
    return site.builder.reshape(x, site.shape)


def _concatenate(site: Site, *parts: Value) -> Value:
    return site.builder.concatenate(parts, *site.arguments)


def _log(site: Site, x: Value) -> Value | None:
    (base,) = site.arguments
    return site.builder.unary("log", x) if ("2", "10", "e")[base] == "e" else None


def _reduce(site: Site, x: Value) -> Value | None:
    kind, axes = site.arguments
    b = site.builder
    reduction = (None, None, b.sum, None, b.min, b.max)[kind]
    return reduction(x, axes, keepdims=True) if reduction else None


def _scan(site: Site, x: Value) -> Value | None:
    kind, axis, reverse, inclusive = site.arguments
    is_sum = ("max", "min", "sum", "prod", "logaddexp")[kind] == "sum"
    return site.builder.cumsum(x, axis, reverse=reverse) if is_sum and inclusive else None


def _arange(site: Site) -> Value | None:
    if not mx.issubdtype(site.dtype, mx.integer) or any(bound % 1 for bound in site.arguments):
        return None
    start, stop, step = map(int, site.arguments)
    return site.builder.arange(start, stop, step, site.dtype)


def _pad(site: Site, x: Value, filler: Value) -> Value | None:
    b = site.builder
    value = uniform_value(site.node.inputs[1])
    widths = indexing.pad_widths(site.arguments, x.ndim)
    if value is not None:
        return b.pad(x, widths, value)
    if not site.is_differentiated:
        return None
    # In older releases, MLX's vjp gives the filler a gradient of the wrong shape.
    inner = tuple(slice(at, at + n) for (at, _), n in zip(widths, x.shape, strict=True))
    return b.set(b.broadcast_to(filler, site.shape), inner, x)


def _split(site: Site, x: Value) -> list[Value]:
    cuts, axis = site.arguments
    before = (slice(None),) * (axis % x.ndim)
    return [x[*before, start:stop] for start, stop in zip((0, *cuts), (*cuts, None), strict=True)]


def _slice_update(site: Site, x: Value, update: Value) -> Value | None:
    combine, window = indexing.updated_window(site.arguments, site.node.inputs[1].type.shape)
    write = {"add": site.builder.inc, "set": site.builder.set}.get(combine)
    return write(x, window, update) if write else None


def _gather(site: Site, x: Value, *indices: Value) -> Value | None:
    axes, sizes = site.arguments
    access = indexing.access(axes, sizes, site.node.inputs[1:], indices)
    if access is None:
        return None
    picked = site.builder.transpose(x[access.subscript], access.to_mlx_order)
    return site.builder.reshape(picked, site.shape)


def _scatter(site: Site, x: Value, *operands: Value) -> Value | None:
    b = site.builder
    kind, axes = site.arguments
    *indices, update = operands
    sizes = site.node.inputs[-1].type.shape[update.ndim - x.ndim :]
    access = indexing.access(axes, sizes, site.node.inputs[1:-1], indices)
    combine = indexing.COMBINE[kind]
    if access is None or combine not in ("add", "set"):
        return None
    update = b.transpose(b.reshape(update, access.shape), access.to_numpy_order)
    if combine == "add":
        return b.inc(x, access.subscript, update)
    # A gradient must know which of two writes to an element won.
    repeats: Any = "in_order" if site.is_differentiated else "any_order"
    return b.set(x, access.subscript, update, repeats=repeats)


_Rule = Callable[..., Any]
"""Takes a `Site` and the operands, and gives a value, a list of them, or None."""

_MOVES: dict[str, _Rule] = {
    "Broadcast": lambda site, x: site.builder.broadcast_to(x, site.shape),
    "Concatenate": _concatenate,
    # A value of its own, so that a gradient counts only the uses of the copy.
    "Copy": lambda site, x: site.builder.astype(x, site.dtype),
    "Full": lambda site, x: site.builder.broadcast_to(x, site.shape),
    "Gather": _gather,
    "GatherAxis": lambda site, x, at: site.builder.take_along_axis(x, at, *site.arguments),
    "Pad": _pad,
    "Scatter": _scatter,
    "Select": lambda site, test, yes, no: site.builder.where(test, yes, no),
    "Slice": lambda site, x: x[indexing.window(site.arguments, site.shape)],
    "SliceUpdate": _slice_update,
    "Split": _split,
    "StopGradient": lambda site, x: site.builder.stop_gradient(x),
    "Transpose": lambda site, x: site.builder.transpose(x, *site.arguments),
}
_MOVES |= dict.fromkeys(RESHAPES, _reshape)

_ARITHMETIC: dict[str, _Rule] = {
    "Arange": _arange,
    "AsType": lambda site, x: site.builder.astype(x, site.dtype),
    "Log": _log,
    "Matmul": lambda site, a, b: site.builder.matmul(a, b),
    "Reduce": _reduce,
    "Scan": _scan,
    "Sqrt": lambda site, x: site.builder.unary("rsqrt" if site.arguments[0] else "sqrt", x),
}
_ARITHMETIC |= dict.fromkeys(_UNARY, _unary)
_ARITHMETIC |= dict.fromkeys(_BINARY, _binary)
