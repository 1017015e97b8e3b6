"""Primitives that MLX runs as a kernel of its own, spelled out so that they join generated ones.

They compute in `float32`, as MLX's kernels do.
"""

import functools
import math

import mlx.core as mx

from ..._native import Builder, Value
from . import elementwise
from .site import Rule, Site


def wide(b: Builder, x: Value) -> Value:
    return b.astype(x, "float32") if x.dtype in ("float16", "bfloat16") else x


def _is_real(site: Site) -> bool:
    return mx.issubdtype(site.node.inputs[0].type.dtype, mx.floating)


def _greatest(b: Builder, x: Value) -> Value:
    """A shift that keeps `exp` in range, and that no result depends on."""
    return b.stop_gradient(b.max(x, -1, keepdims=True))


def _softmax(site: Site, x: Value) -> Value | None:
    if not _is_real(site):
        return None
    b, x = site.builder, wide(site.builder, x)
    powers = b.unary("exp", x - _greatest(b, x))
    y = powers * (1 / b.sum(powers, -1, keepdims=True))
    if site.is_differentiated and not site.has_higher_derivatives:
        # This gradient needs only the result, so the operand is not kept for it.
        fixed = wide(b, b.stop_gradient(b.astype(y, site.dtype)))
        y = b.with_gradient_of(y, fixed * (x - b.sum(fixed * x, -1, keepdims=True)))
    return b.astype(y, site.dtype)


def _log_of_sum(b: Builder, x: Value) -> Value:
    shift = _greatest(b, x)
    shift = b.where(abs(shift) == math.inf, 0, shift)
    return b.unary("log", b.sum(b.unary("exp", x - shift), -1, keepdims=True)) + shift


def _logsumexp(site: Site, x: Value) -> Value | None:
    b = site.builder
    return b.astype(_log_of_sum(b, wide(b, x)), site.dtype) if _is_real(site) else None


def _positions(b: Builder, x: Value, axis: int) -> Value:
    """Each element's own index along the axis."""
    shape = [length if k == axis % x.ndim else 1 for k, length in enumerate(x.shape)]
    return b.reshape(b.arange(0, x.shape[axis], dtype="int32"), shape)


@functools.cache
def _picks_nan(device: mx.DeviceType) -> bool:
    """Older releases pass over a NaN, in a way that depends on the device."""
    return mx.argmax(mx.array([0, math.nan, 1]), stream=mx.Device(device)).item() == 1


def _arg_reduce(site: Site, x: Value) -> Value | None:
    b, (kind, axis) = site.builder, site.arguments
    if x.dtype == "complex64" or (_is_real(site) and not _picks_nan(mx.default_device().type)):
        return None
    is_extreme = (x == (b.min, b.max)[kind](x, axis, keepdims=True)) | (x != x)
    candidates = b.where(is_extreme, _positions(b, x, axis), x.shape[axis])
    return b.astype(b.min(candidates, axis, keepdims=True), site.dtype)


def _is_chosen(b: Builder, x: Value, index: Value, axis: int) -> Value:
    """Whether each element is the one of its row that `index` names."""
    index, last = b.astype(index, "int32"), x.shape[axis] - 1
    index = b.where(index < 0, index + x.shape[axis], index)
    # A wrong index means the nearest end, as it does to a kernel's gather.
    return _positions(b, x, axis) == b.binary("minimum", b.binary("maximum", index, 0), last)


def _one_of_each_row(b: Builder, x: Value, index: Value, axis: int) -> Value:
    """`take_along_axis` of one element, with a gradient that needs no scatter."""
    masked = b.sum(b.where(_is_chosen(b, x, index, axis), x, 0), axis, keepdims=True)
    return b.with_gradient_of(b.take_along_axis(x, index, axis), masked)


def _gather_axis(site: Site, x: Value, index: Value) -> Value | None:
    (axis,) = site.arguments
    if not site.is_differentiated or not _is_real(site) or index.shape[axis] != 1:
        return None
    return _one_of_each_row(site.builder, x, index, axis)


def _scatter_axis(site: Site, x: Value, index: Value, update: Value) -> Value | None:
    b, (kind, axis) = site.builder, site.arguments
    if index.shape[axis] != 1:
        return None
    written = x + update if ("add", "set")[kind] == "add" else update
    return b.where(_is_chosen(b, x, index, axis), written, x)


def _cross_entropy(site: Site, *operands: Value) -> Value | None:
    if not _is_real(site):
        return None
    # MLX's kernel reads the logits once. It loses only where they need not be stored at all.
    source = site.node.inputs[0].source
    if not site.is_differentiated and not (source and source.name in elementwise.RULES):
        return None
    b, (logits, targets) = site.builder, operands
    logits = wide(b, logits)
    score = _one_of_each_row(b, logits, b.expand_dims(targets, -1), -1)
    return b.squeeze(_log_of_sum(b, logits) - score, -1)


RULES: dict[str, Rule] = {
    "ArgReduce": _arg_reduce,
    "CrossEntropy": _cross_entropy,
    "GatherAxis": _gather_axis,
    "LogSumExp": _logsumexp,
    "ScatterAxis": _scatter_axis,
    "Softmax": _softmax,
}
