"""Matrix products, softmax and norms."""

import math
from collections.abc import Sequence

import torch

from ... import Value
from .._sizes import Size
from .context import Context, Operand, always_is, common_shape, lowers, product, replaced, widened


@lowers("mm", "bmm")
def matmul(cx: Context, left: Value, right: Value) -> Value:
    b, inner = cx.b, left.shape[-1]
    batch = common_shape([left.shape[:-2], right.shape[:-2]])
    left = cx.fit(left, [*batch, *left.shape[-2:]])
    right = cx.fit(
        b.reshape(right, replaced(right.shape, -2, inner)), [*batch, inner, right.shape[-1]]
    )
    return b.matmul(left, right)


@lowers("addmm")
def addmm(
    cx: Context, bias: Value, left: Value, right: Value, *, beta: Operand, alpha: Operand
) -> Value:
    result = matmul(cx, left, right)
    result = result if always_is(alpha, 1) else result * cx.cast(alpha)
    if always_is(beta, 0):  # a NaN in the bias does not count
        return result
    bias = cx.fit(bias, result.shape)
    return result + (bias if always_is(beta, 1) else bias * cx.cast(beta))


def softmax_along(cx: Context, x: Value, axis: int) -> Value:
    if 0 in x.shape:
        return x
    if cx.spells_out(x.shape[axis]):
        b, wide = cx.b, cx.cast(x, widened(x.dtype))
        weights = b.unary("exp", wide - b.max(wide, axis, keepdims=True))
        return cx.cast(weights / b.sum(weights, axis, keepdims=True), x.dtype)
    return cx.call("softmax", x, row_axes=axis % x.ndim, axis=axis, precise=True)


@lowers("_softmax")
def softmax(cx: Context, x: Value, axis: int, _half_to_float: bool) -> Value:
    return softmax_along(cx, cx.ranked(cx.cast(x)), axis)


@lowers("_safe_softmax")
def safe_softmax(cx: Context, x: Value, axis: int) -> Value:
    x = cx.ranked(cx.cast(x))
    is_masked = cx.b.max(x, axis, keepdims=True) == -math.inf
    return cx.b.where(is_masked, 0, softmax_along(cx, x, axis))


@lowers("_log_softmax")
def log_softmax(cx: Context, x: Value, axis: int, _half_to_float: bool) -> Value:
    b, x = cx.b, cx.ranked(cx.cast(x, cx.wide))
    shifted = x - b.max(x, axis, keepdims=True)
    return shifted - b.unary("log", b.sum(b.unary("exp", shifted), axis, keepdims=True))


def _rows(cx: Context, x: Value, rank: int) -> Value:
    """Merges the last `rank` axes."""
    return cx.b.reshape(x, [*x.shape[: x.ndim - rank], product(x.shape[x.ndim - rank :])])


def is_fusable(x: Value, *parameters: Value | None) -> bool:
    """MLX's fused layers compute in float32, and promote their operands."""
    alike = all(each is None or each.dtype == x.dtype for each in parameters)
    return alike and x.dtype != "float64" and 0 not in x.shape


@lowers("native_layer_norm")
def layer_norm(
    cx: Context,
    x: Value,
    shape: Sequence[Size],
    weight: Value | None,
    bias: Value | None,
    eps: float,
) -> list[Value]:
    b, rows = cx.b, _rows(cx, x, len(shape))
    width = rows.shape[-1:]
    weight = b.full(width, 1, x.dtype) if weight is None else b.reshape(weight, width)
    bias = b.full(width, 0, x.dtype) if bias is None else b.reshape(bias, width)
    wide = cx.cast(rows, cx.wide)
    mean = b.mean(wide, -1, keepdims=True)
    scale = b.unary("rsqrt", b.mean(b.unary("square", wide - mean), -1, keepdims=True) + eps)
    if is_fusable(x, weight, bias) and not cx.spells_out(width[0]):
        result = cx.call("fast.layer_norm", rows, weight, bias, row_axes=rows.ndim - 1, eps=eps)
    else:
        result = (wide - mean) * scale * weight + bias
    kept = [*rows.shape[:-1], *[1] * len(shape)]
    return [b.reshape(result, x.shape), b.reshape(mean, kept), b.reshape(scale, kept)]


@lowers("rms_norm")
def rms_norm(
    cx: Context, x: Value, shape: Sequence[Size], weight: Value | None, eps: float | None
) -> Value:
    b, rows = cx.b, _rows(cx, x, len(shape))
    width = rows.shape[-1:]
    eps = torch.finfo(getattr(torch, cx.wide)).eps if eps is None else eps
    weight = b.full(width, 1, x.dtype) if weight is None else b.reshape(weight, width)
    if is_fusable(x, weight) and not cx.spells_out(width[0]):
        result = cx.call("fast.rms_norm", rows, weight, row_axes=rows.ndim - 1, eps=eps)
        return b.reshape(result, x.shape)
    wide = cx.cast(rows, cx.wide)
    scale = b.unary("rsqrt", b.mean(b.unary("square", wide), -1, keepdims=True) + eps)
    return b.reshape(wide * scale * weight, x.shape)
