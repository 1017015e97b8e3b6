"""Primitives of whole axes and matrices: reductions, sorts, transforms and linear algebra."""

from typing import Any

import mlx.core as mx

from .call import Call, Replay

_REDUCTIONS = (mx.all, mx.any, mx.sum, mx.prod, mx.min, mx.max)
_SCANS = (mx.cummax, mx.cummin, mx.cumsum, mx.cumprod, mx.logcumsumexp)


def _arange(call: Call) -> mx.array:
    start, stop, step = call.arguments
    return mx.arange(start, stop, step, call.dtype)


def _reduce(call: Call, x: mx.array) -> mx.array:
    kind, axes = call.arguments
    return _REDUCTIONS[kind](x, axes, keepdims=True)


def _arg_reduce(call: Call, x: mx.array) -> mx.array:
    kind, axis = call.arguments
    return (mx.argmin, mx.argmax)[kind](x, axis, keepdims=True)


def _scan(call: Call, x: mx.array) -> mx.array:
    kind, axis, reverse, inclusive = call.arguments
    return _SCANS[kind](x, axis, reverse=reverse, inclusive=inclusive)


def _search_sorted(call: Call, ordered: mx.array, x: mx.array) -> mx.array:
    return mx.searchsorted(ordered, x, side="right" if call.arguments[0] else "left")


def _fft(call: Call, x: mx.array) -> Any:
    axes, inverse, real, _ = call.arguments
    function = getattr(mx.fft, "i" * inverse + "r" * real + "fftn")
    return function(x, [(call.shape if inverse else x.shape)[axis] for axis in axes], axes)


def _depends(call: Call, *operands: mx.array) -> Any:
    count = len(call.results)
    results = mx.depends(list(operands[:count]), list(operands[count:]))
    return results if count > 1 else results[0]


# The graph does not say which stream these were on, and most run only on the CPU.


def _inverse(call: Call, x: mx.array) -> mx.array:
    triangular, upper = call.arguments
    if triangular:
        return mx.linalg.tri_inv(x, upper, stream=mx.cpu)
    return mx.linalg.inv(x, stream=mx.cpu)


def _eig(call: Call, x: mx.array) -> Any:
    (with_vectors,) = call.arguments
    return (mx.linalg.eig if with_vectors else mx.linalg.eigvals)(x, stream=mx.cpu)


def _eigh(call: Call, x: mx.array) -> Any:
    triangle, with_vectors = call.arguments
    return (mx.linalg.eigh if with_vectors else mx.linalg.eigvalsh)(x, triangle, stream=mx.cpu)


SAME: dict[str, Replay] = {
    "Arange": _arange,
    "ArgPartition": lambda call, x: mx.argpartition(x, *call.arguments),
    "ArgReduce": _arg_reduce,
    "ArgSort": lambda call, x: mx.argsort(x, *call.arguments),
    "Cholesky": lambda call, x: mx.linalg.cholesky(x, *call.arguments, stream=mx.cpu),
    "Depends": _depends,
    "Eig": _eig,
    "Eigh": _eigh,
    "FFT": _fft,
    "Hadamard": lambda call, x: mx.hadamard_transform(x, *call.arguments),
    "Inverse": _inverse,
    "LogSumExp": lambda call, x: mx.logsumexp(x, -1, keepdims=True),
    "Partition": lambda call, x: mx.partition(x, *call.arguments),
    "QRF": lambda call, x: mx.linalg.qr(x, stream=mx.cpu),
    "Reduce": _reduce,
    "SVD": lambda call, x: mx.linalg.svd(x, *call.arguments, stream=mx.cpu),
    "Scan": _scan,
    "SearchSorted": _search_sorted,
    "Softmax": lambda call, x: mx.softmax(x, -1, precise=call.arguments[0]),
    "Sort": lambda call, x: mx.sort(x, *call.arguments),
    "View": lambda call, x: x.view(call.dtype),
}
EQUIVALENT: dict[str, Replay] = {"StopGradient": lambda call, x: mx.stop_gradient(x)}
