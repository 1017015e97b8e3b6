"""Primitives of whole axes: reductions, scans, sorts and transforms."""

from typing import Any

import mlx.core as mx

from .call import Call, Replay

_REDUCTIONS = (mx.all, mx.any, mx.sum, mx.prod, mx.min, mx.max)
_SCANS = (mx.cummax, mx.cummin, mx.cumsum, mx.cumprod)


def _reduce(call: Call, x: mx.array) -> mx.array:
    kind, axes = call.arguments
    return _REDUCTIONS[kind](x, axes, keepdims=True)


def _arg_reduce(call: Call, x: mx.array) -> mx.array:
    kind, axis = call.arguments
    return (mx.argmin, mx.argmax)[kind](x, axis, keepdims=True)


def _scan(call: Call, x: mx.array) -> mx.array:
    kind, axis, reverse, inclusive = call.arguments
    return _SCANS[kind](x, axis, reverse=reverse, inclusive=inclusive)


def _fft(call: Call, x: mx.array) -> Any:
    axes, inverse, real, _ = call.arguments
    function = getattr(mx.fft, "i" * inverse + "r" * real + "fftn")
    return function(x, [(call.shape if inverse else x.shape)[axis] for axis in axes], axes)


def _depends(call: Call, *operands: mx.array) -> Any:
    count = len(call.results)
    results = mx.depends(list(operands[:count]), list(operands[count:]))
    return results if count > 1 else results[0]


SAME: dict[str, Replay] = {
    "ArgPartition": lambda call, x: mx.argpartition(x, *call.arguments),
    "ArgReduce": _arg_reduce,
    "ArgSort": lambda call, x: mx.argsort(x, *call.arguments),
    "Depends": _depends,
    "FFT": _fft,
    "Hadamard": lambda call, x: mx.hadamard_transform(x, *call.arguments),
    "LogSumExp": lambda call, x: mx.logsumexp(x, -1, keepdims=True),
    "Partition": lambda call, x: mx.partition(x, *call.arguments),
    "Reduce": _reduce,
    "Scan": _scan,
    "Softmax": lambda call, x: mx.softmax(x, -1, precise=call.arguments[0]),
    "Sort": lambda call, x: mx.sort(x, *call.arguments),
}
EQUIVALENT: dict[str, Replay] = {"StopGradient": lambda call, x: mx.stop_gradient(x)}
