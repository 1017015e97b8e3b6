"""Pooling over windows of one size."""

import functools
import itertools
import math
import operator
from collections.abc import Sequence
from typing import Any

import torch

from ... import Dim, Value
from .._errors import NotCovered
from .._sizes import Size
from .context import Context, for_each_axis, is_float, lowers, product
from .indices import from_the_start

# Pooling is one slice for each position in the window.
_MAX_WINDOW = 256


class _Pooling:
    """The windows over the last axes of an array."""

    def __init__(
        self, cx: Context, x: Value, rank: int, settings: Sequence[Sequence[Size]], ceil: bool
    ) -> None:
        """`settings` are the size, the stride, the padding and the dilation."""
        size, stride, padding, dilation = settings
        self.b, self.lengths = cx.b, x.shape[-rank:]
        self.sizes, self.strides = for_each_axis(size, rank), for_each_axis(stride or size, rank)
        self.padding, self.dilations = for_each_axis(padding, rank), for_each_axis(dilation, rank)
        if math.prod(self.sizes) > _MAX_WINDOW:
            raise NotCovered(f"its window has more than {_MAX_WINDOW} elements")
        self.counts: list[Size] = []
        self.widths: list[tuple[Size, Size]] = []
        for axis, length in enumerate(self.lengths):
            step, before = self.strides[axis], self.padding[axis]
            span = self.dilations[axis] * (self.sizes[axis] - 1) + 1
            count = (length + 2 * before - span + (step - 1 if ceil else 0)) // step + 1
            if ceil:  # no window starts in the padding after the end
                count = Dim.minimum(count, (length + before - 1) // step + 1)
            self.counts.append(count)
            self.widths.append(
                (before, Dim.maximum((count - 1) * step + span - length - before, 0))
            )

    def elements(self, x: Value, fill: float) -> list[Value]:
        """For each position in a window, that element of every window."""
        leading = x.shape[: -len(self.lengths)]
        padded = self.b.pad(x, [*[(0, 0)] * len(leading), *self.widths], fill)
        axes = zip(self.sizes, self.dilations, self.strides, self.counts, strict=True)
        slices = [
            [slice(k * gap, k * gap + (count - 1) * step + 1, step) for k in range(size)]
            for size, gap, step, count in axes
        ]
        shape = [*leading, *self.counts]
        return [self.b.reshape(padded[(..., *each)], shape) for each in itertools.product(*slices)]


def _max_pool(rank: int, cx: Context, x: Value, *settings_and_ceil: Sequence[Size]) -> list[Value]:
    *settings, ceil = settings_and_ceil
    b, pooling = cx.b, _Pooling(cx, x, rank, settings, bool(ceil))
    lowest = -math.inf if is_float(x.dtype) else torch.iinfo(getattr(torch, x.dtype)).min
    elements = pooling.elements(x, lowest)
    top = functools.reduce(functools.partial(b.binary, "maximum"), elements)
    places = b.reshape(cx.positions(product(pooling.lengths)), pooling.lengths)
    # The first greatest element wins, or else the last NaN. Padding is at place -1, and never does.
    position = b.full(top.shape, -1, "int32")
    for element, place in zip(elements, pooling.elements(places, -1), strict=True):
        is_first = b.binary("logical_and", element == top, position < 0)
        wins = b.binary("logical_or", is_first, element != element)
        position = b.where(wins, place, position)
    return [top, position]


def _average_pool(
    rank: int,
    cx: Context,
    x: Value,
    size: Sequence[Size],
    stride: Sequence[Size],
    padding: Sequence[Size],
    ceil: bool,
    count_padding: bool,
    divisor: int | None,
) -> Value:
    if not is_float(x.dtype):
        raise NotCovered(f"it averages {x.dtype}")
    b, pooling = cx.b, _Pooling(cx, x, rank, [size, stride, padding, [1]], ceil)
    total = functools.reduce(operator.add, pooling.elements(cx.cast(x, cx.wide), 0))
    if divisor or not (ceil or (any(pooling.padding) and not count_padding)):
        return total / (divisor or math.prod(pooling.sizes))
    count = b.full((), 1, "int32")
    for axis, length in enumerate(pooling.lengths):
        before = pooling.padding[axis]
        margin = before if count_padding else 0
        start = cx.positions(pooling.counts[axis], axis, rank) * pooling.strides[axis] - before
        stop = b.binary("minimum", start + pooling.sizes[axis], length + margin)
        count *= stop - b.binary("maximum", start, -margin)
    return total / cx.cast(count, cx.wide)


def _max_pool_backward(rank: int, cx: Context, grad: Value, x: Value, *settings: Value) -> Value:
    b, planes = cx.b, product(x.shape[:-rank])
    flat = [planes, product(grad.shape[-rank:])]
    grad, places = b.reshape(cx.cast(grad, cx.wide), flat), b.reshape(settings[-1], flat)
    zeros = b.full([planes, product(x.shape[-rank:])], 0, cx.wide)
    return b.reshape(b.inc(zeros, (cx.positions(planes, 0, 2), places), grad), x.shape)


def _average_pool_backward(rank: int, cx: Context, grad: Value, x: Value, *settings: Any) -> Value:
    # Pooling is linear, so any point gives its gradient.
    b, zeros = cx.b, cx.b.full(x.shape, 0, cx.wide)
    pooled = _average_pool(rank, cx, zeros, *settings)
    grad = b.stop_gradient(b.reshape(cx.cast(grad, cx.wide), pooled.shape))
    return b.grad(b.sum(pooled * grad), zeros)


@lowers("max_unpool2d", "max_unpool3d")
def max_unpool(
    cx: Context, x: Value, places: Value, lengths: Sequence[Size], *_window: Sequence[Size]
) -> Value:
    b, leading = cx.b, x.shape[: -len(lengths)]
    planes, size = product(leading), product(lengths)
    flat = [planes, product(x.shape[-len(lengths) :])]
    where = cx.positions(planes, 0, 2), from_the_start(cx, b.reshape(places, flat), size)
    spread = b.set(b.full([planes, size], 0, cx.dtype), where, b.reshape(x, flat))
    return b.reshape(spread, [*leading, *lengths])


for _rank in (2, 3):
    _max = f"max_pool{_rank}d_with_indices"
    lowers(_max)(functools.partial(_max_pool, _rank))
    lowers(f"{_max}_backward", f"adaptive_max_pool{_rank}d_backward")(
        functools.partial(_max_pool_backward, _rank)
    )
    lowers(f"avg_pool{_rank}d")(functools.partial(_average_pool, _rank))
    lowers(f"avg_pool{_rank}d_backward")(functools.partial(_average_pool_backward, _rank))
