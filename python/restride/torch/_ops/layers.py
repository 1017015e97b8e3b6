"""Matrix products, norms and attention."""

import math
from collections.abc import Sequence

import torch

from ... import Value
from .._errors import NotCovered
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


def _softmax(cx: Context, x: Value, axis: int) -> Value:
    if 0 in x.shape:
        return x
    if cx.adds_coarsely(x.shape[axis]):
        b, wide = cx.b, cx.cast(x, widened(x.dtype))
        weights = b.unary("exp", wide - b.max(wide, axis, keepdims=True))
        return cx.cast(weights / b.sum(weights, axis, keepdims=True), x.dtype)
    return cx.call("softmax", x, row_axes=axis % x.ndim, axis=axis, precise=True)


@lowers("_softmax")
def softmax(cx: Context, x: Value, axis: int, _half_to_float: bool) -> Value:
    return _softmax(cx, cx.ranked(cx.cast(x)), axis)


@lowers("_safe_softmax")
def safe_softmax(cx: Context, x: Value, axis: int) -> Value:
    x = cx.ranked(cx.cast(x))
    is_masked = cx.b.max(x, axis, keepdims=True) == -math.inf
    return cx.b.where(is_masked, 0, _softmax(cx, x, axis))


@lowers("_log_softmax")
def log_softmax(cx: Context, x: Value, axis: int, _half_to_float: bool) -> Value:
    b, x = cx.b, cx.ranked(cx.cast(x, cx.wide))
    shifted = x - b.max(x, axis, keepdims=True)
    return shifted - b.unary("log", b.sum(b.unary("exp", shifted), axis, keepdims=True))


def _rows(cx: Context, x: Value, rank: int) -> Value:
    """Merges the last `rank` axes."""
    return cx.b.reshape(x, [*x.shape[: x.ndim - rank], product(x.shape[x.ndim - rank :])])


def _is_fusable(x: Value, *parameters: Value | None) -> bool:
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
    if _is_fusable(x, weight, bias) and not cx.adds_coarsely(width[0]):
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
    if _is_fusable(x, weight) and not cx.adds_coarsely(width[0]):
        result = cx.call("fast.rms_norm", rows, weight, row_axes=rows.ndim - 1, eps=eps)
        return b.reshape(result, x.shape)
    wide = cx.cast(rows, cx.wide)
    scale = b.unary("rsqrt", b.mean(b.unary("square", wide), -1, keepdims=True) + eps)
    return b.reshape(wide * scale * weight, x.shape)


def _scale(cx: Context, query: Value, scale: float | None) -> Value | float:
    if scale is not None:
        return scale
    width = query.shape[-1]
    if isinstance(width, int):
        return max(width, 1) ** -0.5
    return cx.b.unary("rsqrt", cx.cast(width, widened(query.dtype)))


def _for_each_head(cx: Context, x: Value, query: Value) -> Value:
    """Keys or values in the wide dtype, repeated where a group of query heads shares them."""
    b, x = cx.b, cx.cast(x, cx.wide)
    if min(x.ndim, query.ndim) < 3 or 1 in (x.shape[-3], query.shape[-3]):
        return x
    heads, shared = query.shape[-3], x.shape[-3]
    if heads == shared:
        return x
    grouped = b.broadcast_to(x[..., None, :, :], replaced(x.shape, -3, shared, heads // shared))
    return b.reshape(grouped, replaced(x.shape, -3, heads))


def _swapped(cx: Context, x: Value) -> Value:
    return cx.b.transpose(x, [*range(x.ndim - 2), x.ndim - 1, x.ndim - 2])


def _scores(
    cx: Context, query: Value, key: Value, mask: Value | None, causal: bool, scale: float | None
) -> Value:
    scaled = cx.cast(query, cx.wide) * _scale(cx, query, scale)
    scores = matmul(cx, scaled, _swapped(cx, _for_each_head(cx, key, query)))
    if causal:
        rows, columns = cx.positions(scores.shape[-2], 0, 2), cx.positions(scores.shape[-1])
        scores = cx.b.where(rows >= columns, scores, -math.inf)
    if mask is None:
        return scores
    scores, mask = cx.together(scores, mask)
    if mask.dtype == "bool":
        return cx.b.where(mask, scores, -math.inf)
    return scores + cx.cast(mask, cx.wide)


@lowers("scaled_dot_product_attention")
def attention(
    cx: Context,
    query: Value,
    key: Value,
    value: Value,
    mask: Value | None,
    dropout: float,
    causal: bool,
    *,
    scale: float | None,
    enable_gqa: bool = True,
) -> Value:
    if dropout:
        raise NotCovered("it draws random numbers")
    b, factor = cx.b, _scale(cx, query, scale)
    shape = replaced(query.shape, -1, value.shape[-1])
    if 0 in key.shape[-2:-1]:
        return b.full(shape, 0, cx.dtype)
    is_plain = (
        query.ndim == key.ndim == 4
        and key.shape[:3] == value.shape[:3]
        and query.shape[0] == key.shape[0]
        and (query.shape[1] != 1 or key.shape[1] == 1)
        # MLX aligns a causal mask with the last key, and PyTorch with the first.
        and (not causal or query.shape[2] == key.shape[2])
    )
    if is_plain and mask is None and isinstance(factor, float) and _is_fusable(query, key, value):
        keywords = {"scale": factor, "mask": "causal" if causal else None}
        path = "fast.scaled_dot_product_attention"
        return b.call_mlx(path, [query, key, value], [(cx.dtype, shape)], kwargs=keywords)[0]
    scores = _scores(cx, query, key, mask, causal, scale)
    result = matmul(cx, _softmax(cx, scores, -1), _for_each_head(cx, value, query))
    if mask is None:
        return result
    # A query that may see no key gives zeros.
    mask = cx.ranked(mask)
    sees = b.max(mask if mask.dtype == "bool" else mask != -math.inf, -1, keepdims=True)
    return b.where(cx.fit(sees, result.shape), result, 0)


@lowers("_scaled_dot_product_flash_attention_for_cpu")
def flash_attention(
    cx: Context,
    query: Value,
    key: Value,
    value: Value,
    dropout: float,
    causal: bool,
    *,
    attn_mask: Value | None,
    scale: float | None,
) -> list[Value]:
    """The second result, which the backward pass needs, is the log of each row's total."""
    b = cx.b
    result = attention(cx, query, key, value, attn_mask, dropout, causal, scale=scale)
    scores = _scores(cx, query, key, attn_mask, causal, scale)
    top = b.max(scores, -1)
    total = top + b.unary("log", b.sum(b.unary("exp", scores - top[..., None]), -1))
    return [result, b.where(top == -math.inf, 0, total)]


@lowers("_scaled_dot_product_flash_attention_for_cpu_backward")
def flash_attention_backward(
    cx: Context,
    grad: Value,
    query: Value,
    key: Value,
    value: Value,
    result: Value,
    log_totals: Value,
    _dropout: float,
    causal: bool,
    *,
    attn_mask: Value | None,
    scale: float | None,
) -> list[Value]:
    b = cx.b
    grad, result = (b.reshape(cx.cast(x, cx.wide), grad.shape) for x in (grad, result))
    scores = _scores(cx, query, key, attn_mask, causal, scale)
    weights = b.unary("exp", scores - cx.fit(log_totals[..., None], scores.shape))
    of_weights = matmul(cx, grad, _swapped(cx, _for_each_head(cx, value, query)))
    centred = b.reshape(of_weights - b.sum(grad * result, -1, keepdims=True), scores.shape)
    of_scores = weights * centred * _scale(cx, query, scale)

    def summed_over_group(x: Value) -> Value:
        shared = key.shape[1]
        return b.sum(b.reshape(x, replaced(x.shape, 1, shared, x.shape[1] // shared)), 2)

    return [
        matmul(cx, of_scores, _for_each_head(cx, key, query)),
        summed_over_group(matmul(cx, _swapped(cx, of_scores), cx.cast(query, cx.wide))),
        summed_over_group(matmul(cx, _swapped(cx, weights), grad)),
    ]
