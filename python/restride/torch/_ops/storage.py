"""`as_strided` and its scatter, which autograd makes of an in-place update of a view."""

from collections.abc import Sequence
from typing import Any

from ... import Value
from .._errors import NotCovered
from .._layout import is_dense, memory_order
from .._sizes import Size
from .context import Context, lowers


def _numbers(sizes: Sequence[Size | None]) -> list[int]:
    numbers = [size for size in sizes if isinstance(size, int)]
    if len(numbers) < len(sizes):
        raise NotCovered("its strides or its shape depend on the call")
    return numbers


class _Strided:
    """The elements that a shape, strides and an offset name in the storage of a dense tensor.

    They are `base[where]`. `axes` lists the axes of the view that are longer than 1, as they come
    in that.
    """

    def __init__(
        self, cx: Context, x: Value, shape: Sequence[Size], strides: Sequence[Size], offset: Size
    ) -> None:
        traced = cx.node.args[0].meta["val"]
        self.order = memory_order(traced)
        self.base = cx.b.transpose(x, self.order)
        self.shape, self.strides, [self.offset] = map(_numbers, (shape, strides, [offset]))
        self.lengths, self.packed, total = _numbers(self.base.shape), [0] * x.ndim, 1
        for k in reversed(range(x.ndim)):
            self.packed[k], total = total, total * self.lengths[k]
        span = sum((n - 1) * stride for n, stride in zip(self.shape, self.strides, strict=True))
        if not is_dense(traced) or self.offset + span >= total:
            raise NotCovered("it may use storage that lies outside its operand")

        long = [axis for axis, length in enumerate(self.shape) if length != 1]
        self.axes = sorted(long, key=lambda axis: -self.strides[axis])
        self.where: Any = self._slices()
        if self.where is None:
            self.base, self.where = cx.b.reshape(self.base, [total]), cx.cast(self.offset, "int32")
            for k, axis in enumerate(self.axes):
                self.where += cx.positions(self.shape[axis], k, len(long)) * self.strides[axis]

    def _slices(self) -> tuple[slice, ...] | None:
        """One slice for each axis of the base, if there are such."""
        slices, waiting, offset = [], list(self.axes), self.offset
        for length, packed in zip(self.lengths, self.packed, strict=True):
            start, offset = divmod(offset, packed)
            count, step = 1, 1
            if waiting and length > 1 and self.strides[waiting[0]] >= packed:
                axis = waiting.pop(0)
                count, (step, rest) = self.shape[axis], divmod(self.strides[axis], packed)
                if rest or start + (count - 1) * step >= length:
                    return None
            slices.append(slice(start, start + (count - 1) * step + 1, step))
        return None if waiting else tuple(slices)


@lowers("as_strided")
def as_strided(
    cx: Context, x: Value, shape: Sequence[Size], strides: Sequence[Size], offset: Size | None
) -> Value:
    b, view = cx.b, _Strided(cx, x, shape, strides, 0 if offset is None else offset)
    if isinstance(view.where, Value):
        return b.as_strided(view.base, view.shape, view.strides, view.offset)
    elements = b.reshape(view.base[view.where], [shape[axis] for axis in view.axes])
    return b.reshape(b.transpose(elements, [view.axes.index(k) for k in sorted(view.axes)]), shape)


@lowers("as_strided_scatter")
def as_strided_scatter(
    cx: Context,
    x: Value,
    part: Value,
    shape: Sequence[Size],
    strides: Sequence[Size],
    offset: Size | None,
) -> Value:
    b, view = cx.b, _Strided(cx, x, shape, strides, 0 if offset is None else offset)
    part = b.transpose(part, view.axes + [k for k in range(part.ndim) if k not in view.axes])
    updated = b.set(view.base, view.where, b.reshape(part, view.base[view.where].shape))
    return b.transpose(b.reshape(updated, view.lengths), [*map(view.order.index, range(x.ndim))])
