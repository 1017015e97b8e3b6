"""Pooling to a given size, where the windows differ in length."""

import functools
from collections.abc import Sequence

from ... import Value
from .._errors import NotCovered
from .._sizes import Size
from .context import Context, along, is_float, lowers


def _fixed(lengths: Sequence[Size]) -> list[int]:
    numbers = [length for length in lengths if isinstance(length, int) and length > 0]
    if len(numbers) < len(lengths):
        raise NotCovered("its windows depend on the call, or are empty")
    return numbers


def _spans(cx: Context, count: int, length: int) -> tuple[Value, Value]:
    """Where each of `count` windows over an axis starts and stops, as columns."""
    places = cx.cast(cx.positions(count, 0, 2), "int64")
    return places * length // count, ((places + 1) * length + count - 1) // count


def _windows(cx: Context, x: Value, axis: int, count: int) -> tuple[Value, Value]:
    """`x` with a row for each window in place of a negative axis, and what in a row is no filling.

    A short window is filled with its last element.
    """
    [length] = _fixed([x.shape[axis]])
    if length % count == 0:
        shape = [*x.shape[:axis], count, length // count, *x.shape[x.ndim + axis + 1 :]]
        return cx.b.reshape(x, shape), cx.b.full([], True, "bool")
    start, stop = _spans(cx, count, length)
    places = start + cx.positions(length // count + 2, 1, 2)
    is_inside = (places < stop)[(..., *[None] * (-1 - axis))]
    return x[along(x, axis, cx.b.binary("minimum", places, stop - 1))], is_inside


def _window_sums(cx: Context, x: Value, axis: int, count: int) -> Value:
    windows, is_inside = _windows(cx, x, axis, count)
    return cx.b.sum(cx.b.where(is_inside, windows, 0), axis)


def _window_lengths(cx: Context, axis: int, count: int, length: int) -> Value:
    start, stop = _spans(cx, count, length)
    return cx.b.reshape(cx.cast(stop - start, cx.wide), [count, *[1] * (-1 - axis)])


@lowers("_adaptive_avg_pool2d", "_adaptive_avg_pool3d")
def average(cx: Context, x: Value, counts: Sequence[Size]) -> Value:
    if not is_float(x.dtype):
        raise NotCovered(f"it averages {x.dtype}")
    x = cx.cast(x, cx.wide)
    for axis, count in enumerate(_fixed(counts), -len(counts)):
        [length] = _fixed([x.shape[axis]])
        x = _window_sums(cx, x, axis, count) / _window_lengths(cx, axis, count, length)
    return x


def _average_backward(rank: int, cx: Context, grad: Value, x: Value) -> Value:
    """The windows that hold an element are themselves a window, of the pooling the other way."""
    grad = cx.cast(grad, cx.wide)
    for axis in range(-rank, 0):
        count, length = _fixed([grad.shape[axis], x.shape[axis]])
        grad = _window_sums(cx, grad / _window_lengths(cx, axis, count, length), axis, length)
    return grad


@lowers("adaptive_max_pool2d", "adaptive_max_pool3d")
def maximum(cx: Context, x: Value, counts: Sequence[Size]) -> list[Value]:
    b, rank = cx.b, len(counts)
    lengths = _fixed(x.shape[-rank:])
    size = functools.reduce(int.__mul__, lengths)
    places = b.reshape(cx.positions(size), lengths)
    for axis, count in enumerate(_fixed(counts), -rank):
        x, places = (_windows(cx, each, axis, count)[0] for each in (x, places))
    inside = range(1 - 2 * rank, 0, 2)
    top = b.max(x, inside, keepdims=True)
    # The first greatest element wins, or else the last NaN.
    first = b.min(b.where(x == top, places, size), inside)
    last_nan = b.max(b.where(x != x, places, -1), inside)
    return [b.squeeze(top, inside), b.where(last_nan >= 0, last_nan, first)]


for _rank in (2, 3):
    lowers(f"_adaptive_avg_pool{_rank}d_backward")(functools.partial(_average_backward, _rank))
