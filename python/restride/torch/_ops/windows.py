"""Convolutions and pooling."""

import functools
import itertools
import math
import operator
from collections.abc import Sequence

import torch

from ... import Dim, Value
from .._errors import NotCovered
from .._sizes import Size
from .context import Context, is_float, lowers, product

# Pooling is one slice for each position in the window.
_MAX_WINDOW = 256


def _each(values: Sequence[Size], rank: int) -> list[int]:
    """A setting for each axis, where one may stand for all."""
    numbers = [value for value in values if isinstance(value, int)]
    if len(numbers) < len(values):
        raise NotCovered("its window depends on the call")
    return numbers * rank if len(numbers) == 1 else numbers


@lowers("convolution")
def convolution(
    cx: Context,
    x: Value,
    weight: Value,
    bias: Value | None,
    stride: Sequence[Size],
    padding: Sequence[Size],
    dilation: Sequence[Size],
    transposed: bool,
    output_padding: Sequence[Size],
    groups: int,
) -> Value:
    b, rank = cx.b, x.ndim - 2
    if not is_float(x.dtype) or x.dtype == "float64":
        raise NotCovered(f"MLX does not convolve {x.dtype}")
    if groups != 1 and rank == 3:
        raise NotCovered("MLX has no groups in three dimensions")
    strides, widths, dilations = (_each(each, rank) for each in (stride, padding, dilation))
    spans = [d * (n - 1) + 1 for d, n in zip(dilations, _each(weight.shape[2:], rank), strict=True)]
    if transposed:
        x, weight = _as_direct(cx, x, weight, strides, groups)
        extra = _each(output_padding, rank)
        x = b.pad(x, [(0, 0)] * 2 + [(n - 1, n - 1 + e) for n, e in zip(spans, extra, strict=True)])
        x = x[(..., *(slice(width, -width or None) for width in widths))]
        strides, widths = [1] * rank, [0] * rank
    axes = zip(x.shape[2:], widths, spans, strides, strict=True)
    lengths = [(n + 2 * width - span) // step + 1 for n, width, span, step in axes]
    channels_last = [0, *range(2, x.ndim), 1]
    [result] = b.call_mlx(
        "conv_general",
        [b.transpose(x, channels_last), b.transpose(weight, channels_last)],
        [(x.dtype, [x.shape[0], *lengths, weight.shape[0]])],
        kwargs={
            "stride": strides,
            "padding": widths,
            "kernel_dilation": dilations,
            "groups": groups,
        },
    )
    result = result if bias is None else result + cx.fit(bias, result.shape)
    return b.transpose(result, [0, x.ndim - 1, *range(1, x.ndim - 1)])


def _as_direct(
    cx: Context, x: Value, weight: Value, strides: Sequence[int], groups: int
) -> tuple[Value, Value]:
    """The input and the weight of the ordinary convolution that equals a transposed one."""
    b = cx.b
    lengths = [(n - 1) * step + 1 for n, step in zip(x.shape[2:], strides, strict=True)]
    zeros = b.full([*x.shape[:2], *lengths], 0, x.dtype)
    where = tuple(slice(None, None, step) for step in [1, 1, *strides])
    spread = b.set(zeros, where, b.reshape(x, zeros[where].shape))
    inputs, outputs, *kernel = weight.shape
    grouped = b.reshape(weight, [groups, inputs // groups, outputs, *kernel])
    swapped = b.transpose(grouped, [0, 2, 1, *range(3, grouped.ndim)])
    weight = b.reshape(swapped, [groups * outputs, inputs // groups, *kernel])
    return spread, b.flip(weight, list(range(2, weight.ndim)))


class _Pooling:
    """The windows over the last axes of an array."""

    def __init__(
        self, cx: Context, x: Value, rank: int, settings: Sequence[Sequence[Size]], ceil: bool
    ) -> None:
        """`settings` are the size, the stride, the padding and the dilation."""
        size, stride, padding, dilation = settings
        self.b, self.lengths = cx.b, x.shape[-rank:]
        self.sizes, self.strides = _each(size, rank), _each(stride or size, rank)
        self.padding, self.dilations = _each(padding, rank), _each(dilation, rank)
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


for _rank in (2, 3):
    lowers(f"max_pool{_rank}d_with_indices")(functools.partial(_max_pool, _rank))
    lowers(f"avg_pool{_rank}d")(functools.partial(_average_pool, _rank))


@lowers("max_pool2d_with_indices_backward")
def max_pool_backward(cx: Context, grad: Value, x: Value, *settings: Value) -> Value:
    b, planes = cx.b, product(x.shape[:-2])
    grad, places = (b.reshape(a, [planes, product(grad.shape[-2:])]) for a in (grad, settings[-1]))
    zeros = b.full([planes, product(x.shape[-2:])], 0, cx.dtype)
    return b.reshape(b.inc(zeros, (cx.positions(planes, 0, 2), places), grad), x.shape)
