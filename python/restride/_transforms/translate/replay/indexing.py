"""The reads and writes that have no op in the optimizer."""

import copy
import functools
from collections.abc import Sequence
from typing import Any

import mlx.core as mx

from ..indexing import COMBINE, pad_widths, updated_window
from .call import Call, Replay


def _written(x: mx.array, subscript: Any, update: mx.array, combine: str) -> Any:
    if combine != "set":
        return getattr(x.at[subscript], combine)(update)
    x = copy.copy(x)
    x[subscript] = update
    return x


def _slice_update(call: Call, x: mx.array, update: mx.array) -> Any:
    combine, window = updated_window(call.arguments, update.shape)
    return _written(x, window, update, combine)


def _blocks(
    x: mx.array, axes: Sequence[int], sizes: Sequence[int], indices: Sequence[mx.array]
) -> tuple[tuple[mx.array, ...], tuple[int, ...]]:
    """A subscript for a block at each place where `indices` point, and the shape that it reads.

    It has as few axes as it can: MLX adds those of `x`, and CUDA takes ten at most.
    """
    partial = (axis for axis, size in enumerate(sizes) if size != x.shape[axis])
    count = 1 + max([min(axes, default=-1), *partial])
    long = [axis for axis in range(count) if sizes[axis] != 1]
    shaped = (index.reshape(index.shape + (1,) * len(long)) for index in indices)
    starts = dict(zip(axes, shaped, strict=True))
    subscript = []
    for axis in range(count):
        terms = [starts[axis]] if axis in starts else []
        if axis in long or not terms:
            terms.append(
                mx.arange(sizes[axis]).reshape([sizes[axis] if k == axis else 1 for k in long])
            )
        subscript.append(functools.reduce(mx.add, terms))
    places = indices[0].shape if indices else ()
    return tuple(subscript), (*places, *(sizes[axis] for axis in long), *sizes[count:])


def _gather(call: Call, x: mx.array, *indices: mx.array) -> mx.array:
    axes, sizes = call.arguments
    subscript, _ = _blocks(x, axes, sizes, indices)
    return x[subscript].reshape(call.shape)


def _scatter(call: Call, x: mx.array, *operands: mx.array) -> Any:
    kind, axes = call.arguments
    *indices, update = operands
    subscript, shape = _blocks(x, axes, update.shape[update.ndim - x.ndim :], indices)
    return _written(x, subscript, update.reshape(shape), COMBINE[kind])


def _scatter_axis_into_zeros(call: Call, index: mx.array, update: mx.array) -> Any:
    """Only the gradient of `take_along_axis` makes the primitive that adds."""
    zeros, axis = mx.zeros(call.shape, call.dtype), call.arguments[1]
    return mx.vjp(lambda x: mx.take_along_axis(x, index, axis), [zeros], [update])[1][0]


def _scatter_axis(call: Call, x: mx.array, index: mx.array, update: mx.array) -> Any:
    kind, axis = call.arguments
    if ("add", "set")[kind] == "set":
        return mx.put_along_axis(x, index, update, axis)
    return x + _scatter_axis_into_zeros(call, index, update)


def _pad(call: Call, x: mx.array, value: mx.array) -> mx.array:
    return mx.pad(x, pad_widths(call.arguments, x.ndim), constant_values=value)


SAME: dict[str, Replay] = {
    "GatherAxis": lambda call, x, index: mx.take_along_axis(x, index, *call.arguments),
}
EQUIVALENT: dict[str, Replay] = {
    "Gather": _gather,
    "Pad": _pad,
    "Scatter": _scatter,
    "ScatterAxis": _scatter_axis,
    "ScatterAxisIntoZeros": _scatter_axis_into_zeros,
    "SliceUpdate": _slice_update,
}
