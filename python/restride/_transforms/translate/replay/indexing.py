"""The reads and writes that have no op in the optimizer."""

import copy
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


def _along(axis: int, length: int, rank: int) -> mx.array:
    return mx.arange(length).reshape([length if k == axis else 1 for k in range(rank)])


def _blocks(
    axes: Sequence[int], sizes: Sequence[int], indices: Sequence[mx.array]
) -> tuple[mx.array, ...]:
    """One index for each axis, which together name a block at each place where `indices` point."""
    grid = [_along(axis, size, len(sizes)) for axis, size in enumerate(sizes)]
    for axis, index in zip(axes, indices, strict=True):
        grid[axis] = grid[axis] + index.reshape(*index.shape, *[1] * len(sizes))
    return tuple(grid)


def _gather(call: Call, x: mx.array, *indices: mx.array) -> mx.array:
    axes, sizes = call.arguments
    return x[_blocks(axes, sizes, indices)]


def _scatter(call: Call, x: mx.array, *operands: mx.array) -> Any:
    kind, axes = call.arguments
    *indices, update = operands
    index_shape, sizes = update.shape[: update.ndim - x.ndim], update.shape[update.ndim - x.ndim :]
    rest = x.shape[len(axes) :]
    if axes == list(range(len(axes))) and sizes == (1,) * len(axes) + rest:
        return _written(x, tuple(indices), update.reshape(index_shape + rest), COMBINE[kind])
    return _written(x, _blocks(axes, sizes, indices), update, COMBINE[kind])


def _scatter_axis_into_zeros(call: Call, index: mx.array, update: mx.array) -> Any:
    """Only the gradient of `take_along_axis` makes the primitive that adds."""
    zeros, axis = mx.zeros(call.shape, call.dtype), call.arguments[1]
    return mx.vjp(lambda x: mx.take_along_axis(x, index, axis), [zeros], [update])[1][0]


def _scatter_axis(call: Call, x: mx.array, index: mx.array, update: mx.array) -> Any:
    kind, axis = call.arguments
    if ("add", "set")[kind] == "set":
        return mx.put_along_axis(x, index, update, axis)
    return x + _scatter_axis_into_zeros(call, index, update)


def _masked_scatter(call: Call, x: mx.array, mask: mx.array, values: mx.array) -> mx.array:
    """The first axis of each operand is a batch, which only `mx.vmap` makes longer than 1."""

    def write(x: mx.array, mask: mx.array, values: mx.array) -> Any:
        return _written(x, mask, values.flatten(), "set")

    if len(x) > 1:
        batched: mx.array = mx.vmap(write)(x, mask, values)
        return batched
    return mx.expand_dims(write(x.squeeze(0), mask.squeeze(0), values), 0)


def _pad(call: Call, x: mx.array, value: mx.array) -> mx.array:
    return mx.pad(x, pad_widths(call.arguments, x.ndim), constant_values=value)


SAME: dict[str, Replay] = {
    "AsStrided": lambda call, x: mx.as_strided(x, *call.arguments),
    "DynamicSlice": lambda call, x, start: mx.slice(x, start, *call.arguments),
    "DynamicSliceUpdate": lambda call, x, v, start: mx.slice_update(x, v, start, *call.arguments),
    "GatherAxis": lambda call, x, index: mx.take_along_axis(x, index, *call.arguments),
    "MaskedScatter": _masked_scatter,
}
EQUIVALENT: dict[str, Replay] = {
    "Gather": _gather,
    "Pad": _pad,
    "Scatter": _scatter,
    "ScatterAxis": _scatter_axis,
    "ScatterAxisIntoZeros": _scatter_axis_into_zeros,
    "SliceUpdate": _slice_update,
}
