"""The primitives that become ops which the optimizer knows.

A rule gives None, or the builder raises, where those ops cannot give MLX's meaning.
"""

import functools
import math
from typing import Any

import mlx.core as mx

from ..._native import Value
from . import composites, elementwise, fast, indexing, products
from .arange import arange
from .constants import RESHAPES, uniform_value
from .site import Rule, Site


def apply_rule(site: Site, operands: list[Value], *, opens: bool) -> list[Value] | None:
    """The node's results, or None if it must be replayed.

    With `opens`, a primitive may become several ops that only a generated kernel runs as quickly.
    """
    name, opens = site.node.name, opens or fast.has_faulty_gradient(site)
    results = _OPENED[name](site, *operands) if opens and name in _OPENED else None
    rule = _RULES.get(name)
    if results is None and rule and not (name in _REAL_ONLY and site.dtype == mx.complex64):
        results = rule(site, *operands)
    return [results] if isinstance(results, Value) else results


def _reshape(site: Site, x: Value) -> Value:
    return site.builder.reshape(x, site.shape)


def _concatenate(site: Site, *parts: Value) -> Value:
    return site.builder.concatenate(parts, *site.arguments)


def _reduce(site: Site, x: Value) -> Value:
    kind, axes = site.arguments
    b = site.builder
    return (b.all, b.any, b.sum, b.prod, b.min, b.max)[kind](x, axes, keepdims=True)


@functools.cache
def _scans_carry_nan(dtype: mx.Dtype, device: mx.DeviceType) -> bool:
    """In older releases, `cummax` and `cummin` drop a NaN, in a way that depends on the device."""
    return bool(
        mx.isnan(mx.cummax(mx.array([0, math.nan, 1], dtype), stream=mx.Device(device))[-1])
    )


def _scan(site: Site, x: Value) -> Value | None:
    kind, axis, reverse, inclusive = site.arguments
    b = site.builder
    scan = (b.cummax, b.cummin, b.cumsum, b.cumprod)[kind]
    may_meet_nan = scan in (b.cummax, b.cummin) and mx.issubdtype(site.dtype, mx.floating)
    if may_meet_nan and not _scans_carry_nan(site.dtype, mx.default_device().type):
        return None
    return scan(x, axis, reverse=reverse, exclusive=not inclusive)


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


def _strided_pullback(site: Site, g: Value) -> Value:
    b = site.builder
    x = b.full(site.shape, 0, site.dtype)
    view = b.as_strided(x, *site.arguments)
    return b.grad(b.sum(view * b.reshape(g, view.shape)), x)


def _results_of_function(site: Site, *operands: Value) -> list[Value]:
    """The last operands of a custom function or a checkpoint are its results."""
    return list(operands[-len(site.node.outputs) :])


def _with_gradients_of(site: Site, *operands: Value) -> list[Value]:
    half = len(operands) // 2
    return list(map(site.builder.with_gradient_of, operands[:half], operands[half:]))


_OPENED = composites.RULES | fast.RULES | products.RULES
_REAL_ONLY: dict[str, Rule] = {
    "Matmul": lambda site, a, b: site.builder.matmul(a, b),
    "Reduce": _reduce,
    "Scan": _scan,
}
_RULES: dict[str, Rule] = {
    **_REAL_ONLY,
    **elementwise.RULES,
    **dict.fromkeys(RESHAPES, _reshape),
    "Arange": arange,
    "ArgSort": lambda site, x: site.builder.argsort(x, *site.arguments),
    "AsStrided": lambda site, x: site.builder.as_strided(x, *site.arguments),
    "BitwiseInvert": lambda site, x: ~x,
    "Broadcast": lambda site, x: site.builder.broadcast_to(x, site.shape),
    "Checkpoint": _results_of_function,
    "Concatenate": _concatenate,
    # A value of its own, so that a gradient counts only the uses of the copy.
    "Copy": lambda site, x: site.builder.astype(x, site.dtype),
    "CustomFunction": _results_of_function,
    "Full": lambda site, x: site.builder.broadcast_to(x, site.shape),
    "Gather": _gather,
    "GatherAxis": lambda site, x, at: site.builder.take_along_axis(x, at, *site.arguments),
    "Pad": _pad,
    "Scatter": _scatter,
    "Slice": lambda site, x: x[indexing.window(site.arguments, site.shape)],
    "SliceUpdate": _slice_update,
    "Sort": lambda site, x: site.builder.sort(x, *site.arguments),
    "Split": _split,
    "StopGradient": lambda site, x: site.builder.stop_gradient(x),
    "StridedPullback": _strided_pullback,
    "Transpose": lambda site, x: site.builder.transpose(x, *site.arguments),
    "WithGradientsOf": _with_gradients_of,
}
