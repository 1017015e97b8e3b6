"""Index ops that read."""

from collections.abc import Sequence
from typing import Any

from ... import Dim, Value
from .._sizes import Size
from .context import Context, along, lowers, product, replaced
from .indices import from_the_start


@lowers("slice.Tensor")
def slice_(
    cx: Context, x: Value, axis: int, start: Size | None, stop: Size | None, step: Size
) -> Value:
    return x[along(x, axis, slice(start, stop, step))]


@lowers("select.int")
def select(cx: Context, x: Value, axis: int, position: Size) -> Value:
    return x[along(x, axis, position)]


def subscript(cx: Context, indices: Sequence[Value | None]) -> tuple[Any, ...]:
    """A list of indices as NumPy's subscript. `None` is a whole axis, and `uint8` a mask."""
    arrays = [cx.cast(i, "bool") if i.dtype == "uint8" else i for i in indices if i is not None]
    if all(array.dtype != "bool" for array in arrays):
        arrays = cx.together(*arrays)
    items = iter(arrays)
    return tuple(slice(None) if index is None else next(items) for index in indices)


@lowers("index.Tensor", "_unsafe_index.Tensor")
def index(cx: Context, x: Value, indices: Sequence[Value | None]) -> Value:
    return x[subscript(cx, indices)]


@lowers("index_select")
def index_select(cx: Context, x: Value, axis: int, positions: Value) -> Value:
    x = cx.ranked(x)
    return x[along(x, axis, from_the_start(cx, cx.ranked(positions), x.shape[axis]))]


@lowers("take")
def take(cx: Context, x: Value, positions: Value) -> Value:
    return cx.b.reshape(x, [product(x.shape)])[positions]


@lowers("embedding")
def embedding(cx: Context, table: Value, positions: Value, *_for_backward: object) -> Value:
    return table[from_the_start(cx, positions, table.shape[0])]


def corner(cx: Context, x: Value, shape: Sequence[Size]) -> Value:
    """The leading part of `x` that has this shape."""
    pairs = zip(x.shape, shape, strict=True)
    return cx.b.reshape(x[tuple(slice(None if own == n else n) for own, n in pairs)], shape)


@lowers("gather")
def gather(cx: Context, x: Value, axis: int, positions: Value, *, sparse_grad: bool) -> Value:
    x, positions = cx.ranked(x), cx.ranked(positions)
    x = corner(cx, x, replaced(positions.shape, axis, x.shape[axis]))
    return cx.b.take_along_axis(x, from_the_start(cx, positions, x.shape[axis]), axis)


def diagonal_subscript(
    cx: Context, x: Value, offset: int, rows: int, columns: int
) -> tuple[list[int], tuple[Any, ...]]:
    """The order of axes that puts the two last, and the diagonal's subscript after that."""
    rows, columns = rows % x.ndim, columns % x.ndim
    order = [axis for axis in range(x.ndim) if axis not in (rows, columns)] + [rows, columns]
    down, across = max(-offset, 0), max(offset, 0)
    count = Dim.maximum(Dim.minimum(x.shape[rows] - down, x.shape[columns] - across), 0)
    return order, (..., cx.positions(count) + down, cx.positions(count) + across)


@lowers("diagonal", "diagonal_copy")
def diagonal(cx: Context, x: Value, offset: int, rows: int, columns: int) -> Value:
    order, where = diagonal_subscript(cx, x, offset, rows, columns)
    return cx.b.transpose(x, order)[where]


def window_positions(cx: Context, count: Size, size: Size, step: Size) -> Value:
    """A row of positions for each window of `unfold`."""
    return cx.positions(count, 0, 2) * step + cx.positions(size, 1, 2)


@lowers("unfold", "unfold_copy")
def unfold(cx: Context, x: Value, axis: int, size: Size, step: Size) -> Value:
    if x.ndim == 0:
        return cx.ranked(x)[:size]
    axis %= x.ndim
    count = (x.shape[axis] - size) // step + 1
    if size == step:
        tiles = x[along(x, axis, slice(count * size))]
        windows = cx.b.reshape(tiles, replaced(x.shape, axis, count, size))
    else:
        windows = x[along(x, axis, window_positions(cx, count, size, step))]
    return cx.b.transpose(windows, [k for k in range(x.ndim + 1) if k != axis + 1] + [axis + 1])
