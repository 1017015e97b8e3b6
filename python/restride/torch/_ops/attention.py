"""Attention, of which PyTorch has one op for each of its kernels on each device."""

import math
from typing import Any

from ... import Value
from .._errors import NotCovered
from .context import Context, lowers, replaced, widened
from .layers import is_fusable, matmul, softmax_along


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
    if is_plain and mask is None and isinstance(factor, float) and is_fusable(query, key, value):
        keywords = {"scale": factor, "mask": "causal" if causal else None}
        path = "fast.scaled_dot_product_attention"
        return b.call_mlx(path, [query, key, value], [(cx.dtype, shape)], kwargs=keywords)[0]
    scores = _scores(cx, query, key, mask, causal, scale)
    result = matmul(cx, softmax_along(cx, scores, -1), _for_each_head(cx, value, query))
    if mask is None:
        return result
    # A query that may see no key gives zeros.
    mask = cx.ranked(mask)
    sees = b.max(mask if mask.dtype == "bool" else mask != -math.inf, -1, keepdims=True)
    return b.where(cx.fit(sees, result.shape), result, 0)


def _with_log_totals(
    cx: Context,
    operands: tuple[Value, Value, Value],
    mask: Value | None,
    dropout: float,
    causal: bool,
    scale: float | None,
) -> list[Value]:
    """The second result, which the backward pass needs, is the log of each row's total."""
    b, (query, key, value) = cx.b, operands
    result = attention(cx, query, key, value, mask, dropout, causal, scale=scale)
    scores = _scores(cx, query, key, mask, causal, scale)
    top = b.max(scores, -1)
    total = top + b.unary("log", b.sum(b.unary("exp", scores - top[..., None]), -1))
    return [result, b.where(top == -math.inf, 0, total)]


def _gradients(
    cx: Context,
    tensors: tuple[Any, ...],
    mask: Value | None,
    dropout: float,
    causal: bool,
    scale: float | None,
) -> list[Value]:
    """Those of the query, the key, the value and the scores."""
    if dropout:
        raise NotCovered("it draws random numbers")
    b, (grad, query, key, value, result, log_totals) = cx.b, tensors
    grad, result = (b.reshape(cx.cast(x, cx.wide), grad.shape) for x in (grad, result))
    scores = _scores(cx, query, key, mask, causal, scale)
    weights = b.unary("exp", scores - cx.fit(log_totals[..., None], scores.shape))
    of_weights = matmul(cx, grad, _swapped(cx, _for_each_head(cx, value, query)))
    centred = b.reshape(of_weights - b.sum(grad * result, -1, keepdims=True), scores.shape)
    of_scores = weights * centred
    of_products = of_scores * _scale(cx, query, scale)

    def summed_over_group(x: Value) -> Value:
        shared = key.shape[1]
        return b.sum(b.reshape(x, replaced(x.shape, 1, shared, x.shape[1] // shared)), 2)

    return [
        matmul(cx, of_products, _for_each_head(cx, key, query)),
        summed_over_group(matmul(cx, _swapped(cx, of_products), cx.cast(query, cx.wide))),
        summed_over_group(matmul(cx, _swapped(cx, weights), grad)),
        of_scores,
    ]


def _unused(cx: Context, first: int) -> list[Value | None]:
    """Zeros for the results from this one on, which serve only dropout and debugging."""
    traced = cx.node.meta["val"][first:]
    return [cx.b.full(x.shape, 0, x.dtype) if hasattr(x, "shape") else None for x in traced]


@lowers("_scaled_dot_product_flash_attention_for_cpu")
def cpu(cx: Context, *args: Any, attn_mask: Value | None, scale: float | None) -> list[Value]:
    query, key, value, dropout, causal = args
    return _with_log_totals(cx, (query, key, value), attn_mask, dropout, causal, scale)


@lowers("_scaled_dot_product_flash_attention_for_cpu_backward")
def cpu_backward(
    cx: Context, *args: Any, attn_mask: Value | None, scale: float | None
) -> list[Value]:
    dropout, causal = args[6:]
    return _gradients(cx, args[:6], attn_mask, dropout, causal, scale)[:3]


def _check_flash_mask(query: Value, key: Value, causal: bool) -> None:
    if causal and query.shape[2] != key.shape[2]:
        raise NotCovered("it aligns its causal mask with the last key")


@lowers("_scaled_dot_product_flash_attention")
def flash(cx: Context, *args: Any, scale: float | None) -> list[Value | None]:
    query, key, value, dropout, causal, debug = args
    _check_flash_mask(query, key, causal)
    if debug:
        raise NotCovered("it gives a mask for debugging")
    results = _with_log_totals(cx, (query, key, value), None, dropout, causal, scale)
    return [*results, *_unused(cx, 2)]


@lowers("_scaled_dot_product_flash_attention_backward")
def flash_backward(cx: Context, *args: Any, scale: float | None) -> list[Value]:
    (query, key), (dropout, causal) = args[1:3], args[10:12]
    _check_flash_mask(query, key, causal)
    return _gradients(cx, args[:6], None, dropout, causal, scale)[:3]


@lowers("_scaled_dot_product_efficient_attention")
def efficient(cx: Context, *args: Any, scale: float | None) -> list[Value | None]:
    query, key, value, bias, has_totals, dropout, causal = args
    result, totals = _with_log_totals(cx, (query, key, value), bias, dropout, causal, scale)
    # PyTorch rounds the number of totals up, by an amount that depends on the vendor.
    count = cx.length(cx.node.meta["val"][1].shape[2]) if has_totals else 0
    totals = cx.b.pad(totals, [(0, 0), (0, 0), (0, 31)])[..., :count]
    return [result, totals, *_unused(cx, 2)]


@lowers("_scaled_dot_product_efficient_attention_backward")
def efficient_backward(cx: Context, *args: Any, scale: float | None) -> list[Value]:
    grad, query, key, value, bias, result, totals, _, _, dropout, _, causal = args
    tensors = grad, query, key, value, result, totals[..., : query.shape[2]]
    return _gradients(cx, tensors, bias, dropout, causal, scale)


@lowers("_scaled_dot_product_cudnn_attention")
def cudnn(cx: Context, *args: Any, scale: float | None) -> list[Value | None]:
    query, key, value, bias, _, dropout, causal, _ = args
    result, totals = _with_log_totals(cx, (query, key, value), bias, dropout, causal, scale)
    is_column = cx.node.meta["val"][1].ndim == 4  # it depends on the release
    return [result, totals[..., None] if is_column else totals, *_unused(cx, 2)]


@lowers("_scaled_dot_product_cudnn_attention_backward")
def cudnn_backward(cx: Context, *args: Any, scale: float | None) -> list[Value]:
    totals, bias, (dropout, causal) = args[5], args[8], args[13:]
    tensors = *args[:5], cx.b.reshape(totals, totals.shape[:3])
    return _gradients(cx, tensors, bias, dropout, causal, scale)[:3]


@lowers("_scaled_dot_product_attention_math_for_mps")
def mps(cx: Context, *args: Any, scale: float | None, enable_gqa: bool = True) -> list[Value]:
    query, key, value, mask, dropout, causal, dropout_mask = args
    if dropout_mask is not None:
        raise NotCovered("it has a mask for dropout")
    result = attention(cx, query, key, value, mask, dropout, causal, scale=scale)
    return [result, softmax_along(cx, _scores(cx, query, key, mask, causal, scale), -1)]
