"""Convolutions and their gradients."""

from collections.abc import Sequence

from ... import Dim, Value
from .._errors import NotCovered
from .._sizes import Size
from .context import Context, for_each_axis, is_float, lowers, product


class _Convolution:
    """An ordinary convolution and its two transposes. Arrays have their axes as in PyTorch."""

    def __init__(
        self, cx: Context, weight: Value, settings: Sequence[Sequence[Size]], groups: int
    ) -> None:
        """`settings` are the stride, the padding and the dilation."""
        rank = weight.ndim - 2
        if not is_float(weight.dtype) or weight.dtype == "float64":
            raise NotCovered(f"MLX does not convolve {weight.dtype}")
        if groups != 1 and rank == 3:
            raise NotCovered("MLX has no groups in three dimensions")
        self.b, self.weight, self.groups = cx.b, weight, groups
        self.strides, self.widths, self.dilations = (for_each_axis(x, rank) for x in settings)
        self.taps = for_each_axis(weight.shape[2:], rank)
        self.spans = [gap * (n - 1) + 1 for gap, n in zip(self.dilations, self.taps, strict=True)]

    def apply(self, x: Value) -> Value:
        return self._call(x, self.weight, self.strides, self.widths)

    def transposed(self, y: Value, lengths: Sequence[Size]) -> Value:
        """The gradient of an input with these lengths, where `y` is that of the result."""
        b, rank = self.b, len(lengths)
        spread = [(n - 1) * step + 1 for n, step in zip(y.shape[2:], self.strides, strict=True)]
        zeros = b.full([*y.shape[:2], *spread], 0, y.dtype)
        where = tuple(slice(None, None, step) for step in [1, 1, *self.strides])
        y = b.set(zeros, where, b.reshape(y, zeros[where].shape))
        padding: list[Sequence[Size]] = [(0, 0), (0, 0)]
        kept = []
        for own, length, span, width in zip(spread, lengths, self.spans, self.widths, strict=True):
            padding.append((span - 1, Dim.maximum(width + length - own, 0)))
            kept.append(slice(width, width + length + span - 1))
        y = b.pad(y, padding)[(..., *kept)]

        groups, (inputs, outputs, *taps) = self.groups, self.weight.shape
        grouped = b.reshape(self.weight, [groups, inputs // groups, outputs, *taps])
        swapped = b.transpose(grouped, [0, 2, 1, *range(3, grouped.ndim)])
        weight = b.reshape(swapped, [groups * outputs, inputs // groups, *taps])
        x = self._call(y, b.flip(weight, range(2, weight.ndim)), [1] * rank, [0] * rank)
        return b.reshape(x, [*x.shape[:2], *lengths])

    def weight_gradient(self, x: Value, y: Value) -> Value:
        """A product of the windows of `x` with `y`, which is the gradient of the result."""
        b, groups, (outputs, inputs, *_) = self.b, self.groups, self.weight.shape
        rank, points = x.ndim - 2, [y.shape[0], *y.shape[2:]]
        x = b.pad(self._channels_last(x), [(0, 0), *((n, n) for n in self.widths), (0, 0)])
        first, *units = (product(x.shape[k + 1 :]) for k in range(rank + 1))
        steps = [
            step * unit
            for each in (self.strides, self.dilations)
            for step, unit in zip(each, units, strict=True)
        ]
        windows = b.as_strided(x, [groups, *points, *self.taps, inputs], [inputs, first, *steps, 1])
        windows = b.reshape(windows, [groups, product(points), product(self.taps) * inputs])
        y = b.reshape(self._channels_last(y), [product(points), groups, outputs // groups])
        gradient = b.matmul(b.transpose(y, [1, 2, 0]), windows)
        return self._channels_first(b.reshape(gradient, [outputs, *self.taps, inputs]))

    def _call(self, x: Value, weight: Value, strides: list[int], widths: list[int]) -> Value:
        axes = zip(x.shape[2:], widths, self.spans, strides, strict=True)
        lengths = [(n + 2 * width - span) // step + 1 for n, width, span, step in axes]
        [result] = self.b.call_mlx(
            "conv_general",
            [self._channels_last(x), self._channels_last(weight)],
            [(x.dtype, [x.shape[0], *lengths, weight.shape[0]])],
            kwargs={
                "stride": strides,
                "padding": widths,
                "kernel_dilation": self.dilations,
                "groups": self.groups,
            },
        )
        return self._channels_first(result)

    def _channels_last(self, x: Value) -> Value:
        return self.b.transpose(x, [0, *range(2, x.ndim), 1])

    def _channels_first(self, x: Value) -> Value:
        return self.b.transpose(x, [0, x.ndim - 1, *range(1, x.ndim - 1)])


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
    plain, rank = _Convolution(cx, weight, [stride, padding, dilation], groups), x.ndim - 2
    if transposed:
        extra = for_each_axis(output_padding, rank)
        axes = zip(x.shape[2:], plain.strides, plain.widths, plain.spans, extra, strict=True)
        result = plain.transposed(x, [(n - 1) * s - 2 * p + span + e for n, s, p, span, e in axes])
    else:
        result = plain.apply(x)
    return result if bias is None else result + cx.fit(bias[(..., *[None] * rank)], result.shape)


@lowers("convolution_backward")
def convolution_backward(
    cx: Context,
    grad: Value,
    x: Value,
    weight: Value,
    _bias_shape: Sequence[Size] | None,
    stride: Sequence[Size],
    padding: Sequence[Size],
    dilation: Sequence[Size],
    transposed: bool,
    _output_padding: Sequence[Size],
    groups: int,
    _wanted: Sequence[bool],
) -> list[Value]:
    plain = _Convolution(cx, weight, [stride, padding, dilation], groups)
    if 0 in (*x.shape, *grad.shape):
        raise NotCovered("it has no elements")
    of_bias = cx.b.sum(cx.cast(grad, cx.wide), [0, *range(2, x.ndim)])
    if not transposed:
        return [plain.transposed(grad, x.shape[2:]), plain.weight_gradient(x, grad), of_bias]
    # With much output padding, `grad` has room for more windows than `x` has elements.
    of_x = plain.apply(grad)[(..., *map(slice, x.shape[2:]))]
    return [cx.b.reshape(of_x, x.shape), plain.weight_gradient(grad, x), of_bias]
