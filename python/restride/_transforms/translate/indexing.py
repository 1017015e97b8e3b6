"""MLX's slices, gathers and scatters as NumPy subscripts."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from ..capture.graph import Array
from .constants import index_sequence, uniform_value, unrepeated_index

COMBINE = ("maximum", "minimum", "add", "multiply", "set")
"""How `Scatter` and `SliceUpdate` write, in the order of MLX's enum."""


def window(bounds: Sequence[Sequence[int]], counts: Sequence[int]) -> tuple[slice, ...]:
    """The slices of MLX's `(starts, stops, steps)`. It does not normalize the stops."""
    starts, _, steps = bounds
    return tuple(_range(*each) for each in zip(starts, steps, counts, strict=True))


def _range(start: int, step: int, count: int) -> slice:
    if count == 0:
        return slice(0, 0)
    stop = start + step * (count - 1) + (1 if step > 0 else -1)
    return slice(start, stop if stop >= 0 else None, step)


def updated_window(
    arguments: Sequence[Any], counts: Sequence[int]
) -> tuple[str, tuple[slice, ...]]:
    """How and where a `SliceUpdate` writes."""
    kind, *bounds = arguments
    return COMBINE[kind], window(bounds, counts)


class Access(NamedTuple):
    """The elements that a gather reads or a scatter writes."""

    subscript: tuple[Any, ...]
    shape: tuple[int, ...]
    """Their shape with the axes of the indices first, as MLX has it."""
    to_mlx_order: list[int]
    to_numpy_order: list[int]


def access(
    axes: Sequence[int], sizes: Sequence[int], arrays: Sequence[Array], indices: Sequence[Any]
) -> Access | None:
    """A block of these sizes at each place where the indices point, if NumPy can spell that."""
    subscript: list[Any] = [slice(0, size) for size in sizes]
    index_shape = arrays[0].type.shape if arrays else ()
    starts = [uniform_value(x) for x in arrays]
    if math.prod(index_shape) == 1 and None not in starts:
        for axis, start in zip(axes, starts, strict=True):
            subscript[axis] = slice(start, start + sizes[axis] or None)
        same = list(range(len(sizes)))
        return Access(tuple(subscript), tuple(sizes), same, same)
    if any(sizes[axis] != 1 for axis in axes):
        return None
    ranges = _leading_ranges(arrays) if list(axes) == list(range(len(axes))) else []
    subscript[: len(ranges)] = ranges
    for axis, index in zip(axes[len(ranges) :], indices[len(ranges) :], strict=True):
        subscript[axis] = index[(0,) * len(ranges)] if ranges else index
    shape = (*index_shape, *(size for axis, size in enumerate(sizes) if axis not in axes))
    # NumPy leaves the axes of adjacent indices where they are.
    before = min(axes) if max(axes) - min(axes) == len(axes) - 1 else 0
    return Access(
        tuple(subscript),
        shape,
        _swapped(before, len(index_shape), len(shape)),
        _swapped(len(index_shape), before, len(shape)),
    )


def _leading_ranges(arrays: Sequence[Array]) -> list[slice]:
    """The slices before the index array of `x[:, 2:, i]`, which MLX turns into index arrays too."""
    rank = len(arrays[0].type.shape)
    compact = [unrepeated_index(x) for x in arrays]
    shapes = [(1,) * (rank - len(x.type.shape)) + x.type.shape for x in compact]
    ranges = []
    for axis, count in enumerate(arrays[0].type.shape[: len(arrays) - 1]):
        positions = index_sequence(compact[axis])
        is_alone = all(shape[axis] == 1 for shape in shapes[axis + 1 :])
        if not (positions and is_alone and len(positions) == shapes[axis][axis] == count):
            break
        ranges.append(_range(positions.start, positions.step, count))
    return ranges


def _swapped(first: int, second: int, rank: int) -> list[int]:
    """The order that swaps the first two groups of axes, which have these sizes."""
    return [*range(first, first + second), *range(first), *range(first + second, rank)]


def pad_widths(arguments: Sequence[Sequence[int]], rank: int) -> list[tuple[int, int]]:
    """The arguments of the primitive `Pad`, as a pair of widths for each axis."""
    widths = [(0, 0)] * rank
    for axis, before, after in zip(*arguments, strict=True):
        widths[axis] = (before, after)
    return widths
