"""The fused primitives of `mx.fast`, which only a GPU has. Their gradients come from `mx.vjp`."""

import functools
from collections.abc import Callable
from typing import Any

import mlx.core as mx

from ...capture.graph import Type
from .call import Call, Replay


def _norm(call: Call, x: mx.array, *affine: mx.array) -> Any:
    function: Any = mx.fast.rms_norm if len(affine) == 1 else mx.fast.layer_norm
    # MLX puts a number where there is no weight or no bias.
    return function(x, *(each if each.ndim else None for each in affine), *call.arguments)


def _pullback(function: Callable[..., mx.array], *operands: mx.array) -> Any:
    *primals, cotangent = operands
    return mx.vjp(function, primals, [cotangent])[1]


def _norm_pullback(call: Call, *operands: mx.array) -> Any:
    return _pullback(lambda *primals: _norm(call, *primals), *operands)


def _rope(call: Call, x: mx.array, offset: mx.array, freqs: mx.array | None = None) -> Any:
    dims, traditional, base, scale, forward = call.arguments
    options = {"traditional": traditional, "scale": scale, "offset": offset, "freqs": freqs}

    def rotate(x: mx.array) -> mx.array:
        return mx.fast.rope(x, dims, base=base if freqs is None else None, **options)

    return rotate(x) if forward else _pullback(rotate, x, x)[0]


def _attention(call: Call, q: mx.array, k: mx.array, v: mx.array, *rest: mx.array) -> mx.array:
    scale, causal, has_sinks, window_size, _, force_fused = call.arguments
    options: dict[str, Any] = {"scale": scale}
    if has_sinks:
        options["sinks"], rest = rest[-1], rest[:-1]
    if causal or rest:
        options["mask"] = "causal" if causal else rest[0]
    # Older releases have neither option.
    if window_size != -1:
        options["window_size"] = window_size
    if force_fused:
        options["force_fused"] = True
    return mx.fast.scaled_dot_product_attention(q, k, v, **options)


def _as_in_training(
    function: Callable[..., Any], result: Type, x: mx.array, *rest: mx.array
) -> Any:
    """The primitives that a vjp of the call makes on its way, so that `mx.compile` merges them."""
    return mx.vjp(lambda x: function(x, *rest), [x], [mx.zeros(result.shape, result.dtype)])[0][0]


def _attention_for_training(call: Call, *operands: mx.array) -> Any:
    return _as_in_training(functools.partial(_attention, call), call.results[0], *operands)


SAME: dict[str, Replay] = {
    "CrossEntropy": lambda call, logits, targets: mx.fast.cross_entropy(logits, targets),
    "LayerNorm": _norm,
    "LayerNormVJP": _norm_pullback,
    "RMSNorm": _norm,
    "RMSNormVJP": _norm_pullback,
    "RoPE": _rope,
    "ScaledDotProductAttention": _attention,
}
EQUIVALENT: dict[str, Replay] = {"AttentionForTraining": _attention_for_training}
