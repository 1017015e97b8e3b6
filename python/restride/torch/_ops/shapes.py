"""Ops that rearrange whole tensors."""

import itertools
from collections.abc import Sequence

from ... import Dim, Value
from .._errors import NotCovered
from .._sizes import Size
from .context import Context, Operand, along, common_shape, lowers, replaced


@lowers("view", "_unsafe_view")
def view(cx: Context, x: Value, shape: Sequence[Size]) -> Value:
    return cx.b.reshape(x, shape)


@lowers("permute")
def permute(cx: Context, x: Value, axes: Sequence[int]) -> Value:
    return cx.b.transpose(x, list(axes))


@lowers("unsqueeze")
def unsqueeze(cx: Context, x: Value, axis: int) -> Value:
    return cx.b.expand_dims(x, axis)


@lowers("squeeze.dim", "squeeze.dims")
def squeeze(cx: Context, x: Value, axes: int | Sequence[int]) -> Value:
    x = cx.ranked(x)
    axes = [axes] if isinstance(axes, int) else axes
    return cx.b.squeeze(x, [axis for axis in axes if x.shape[axis] == 1])


@lowers("expand")
def expand(cx: Context, x: Value, shape: Sequence[Size], *, implicit: bool) -> Value:
    own = [1] * (len(shape) - x.ndim) + list(x.shape)
    pairs = zip(own, shape, strict=True)
    return cx.b.broadcast_to(x, [new if old == 1 and new != -1 else old for old, new in pairs])


@lowers("prims::broadcast_in_dim")
def broadcast_in_dim(cx: Context, x: Value, shape: Sequence[Size], axes: Sequence[int]) -> Value:
    x = cx.b.expand_dims(x, [axis for axis in range(len(shape)) if axis not in axes])
    return expand(cx, x, shape, implicit=False)


@lowers("repeat")
def repeat(cx: Context, x: Value, counts: Sequence[Size]) -> Value:
    pairs = list(zip(counts, [1] * (len(counts) - x.ndim) + list(x.shape), strict=True))
    spaced = cx.b.reshape(x, [n for _, length in pairs for n in (1, length)])
    tiled = cx.b.broadcast_to(spaced, [n for pair in pairs for n in pair])
    return cx.b.reshape(tiled, [count * length for count, length in pairs])


@lowers("flip", "prims::rev")
def flip(cx: Context, x: Value, axes: Sequence[int]) -> Value:
    return cx.b.flip(cx.ranked(x), list(axes))


@lowers("roll")
def roll(cx: Context, x: Value, shifts: Sequence[Size], axes: Sequence[int]) -> Value:
    return cx.b.roll(cx.ranked(x), list(shifts), list(axes) or None)


@lowers("cat")
def cat(cx: Context, parts: Sequence[Value], axis: int) -> Value:
    # An empty vector may stand beside tensors of any rank.
    parts = [cx.cast(part) for part in parts if part.shape != (0,)] or parts
    shape = common_shape(replaced(part.shape, axis, 1) for part in parts)
    parts = [cx.b.reshape(part, replaced(shape, axis, part.shape[axis])) for part in parts]
    return cx.b.concatenate(parts, axis)


@lowers("split_with_sizes")
def split_with_sizes(cx: Context, x: Value, lengths: Sequence[Size], axis: int) -> list[Value]:
    bounds = itertools.pairwise(itertools.accumulate([0, *lengths]))
    return [x[along(x, axis, slice(start, stop))] for start, stop in bounds]


def _widths(x: Value, flat: Sequence[Size]) -> list[tuple[int, Size, Size]]:
    """Each padded axis with its two widths. PyTorch lists them from the last axis backwards."""
    return [(x.ndim - 1 - k // 2, flat[k], flat[k + 1]) for k in range(0, len(flat), 2)]


def _cropped(x: Value, flat: Sequence[Size]) -> Value:
    """What negative widths leave of an array."""
    for axis, before, after in _widths(x, flat):
        start, cut = Dim.maximum(-before, 0), Dim.maximum(-after, 0)
        if (start, cut) != (0, 0):
            x = x[along(x, axis, slice(start, Dim.maximum(x.shape[axis] - cut, 0)))]
    return x


@lowers("constant_pad_nd")
def constant_pad(cx: Context, x: Value, flat: Sequence[Size], value: Operand) -> Value:
    if isinstance(value, (Value, Dim, complex)):
        raise NotCovered("its value is not a fixed real number")
    widths: list[Sequence[Size]] = [(0, 0)] * x.ndim
    for axis, before, after in _widths(x, flat):
        widths[axis] = Dim.maximum(before, 0), Dim.maximum(after, 0)
    return _cropped(cx.b.pad(x, widths, value), flat)


@lowers("reflection_pad1d", "reflection_pad2d", "reflection_pad3d")
def reflection_pad(cx: Context, x: Value, flat: Sequence[Size]) -> Value:
    for axis, before, after in _widths(x, flat):
        last = x.shape[axis] - 1
        head = x[along(x, axis, slice(1, Dim.maximum(before, 0) + 1))]
        tail = x[along(x, axis, slice(last - Dim.maximum(after, 0), last))]
        x = cx.b.concatenate([cx.b.flip(head, axis), x, cx.b.flip(tail, axis)], axis)
    return _cropped(x, flat)


@lowers("replication_pad1d", "replication_pad2d", "replication_pad3d")
def replication_pad(cx: Context, x: Value, flat: Sequence[Size]) -> Value:
    for axis, before, after in _widths(x, flat):
        head, tail = (
            cx.b.broadcast_to(
                x[along(x, axis, edge, None)], replaced(x.shape, axis, Dim.maximum(width, 0))
            )
            for edge, width in ((0, before), (-1, after))
        )
        x = cx.b.concatenate([head, x, tail], axis)
    return _cropped(x, flat)
