"""Index ops that write, and the gradients of those that read."""

from collections.abc import Sequence
from typing import Any

from ... import Value
from .._errors import NotCovered
from .._sizes import Size
from .context import Context, Operand, along, always_is, is_float, lowers, product, replaced
from .indices import counted, from_the_start
from .reads import corner, diagonal_subscript, subscript, window_positions
from .reductions import sorting_order


def _set_part(cx: Context, x: Value, where: tuple[Any, ...], part: Value) -> Value:
    return cx.b.set(x, where, cx.b.reshape(cx.cast(part), x[where].shape), repeats="never")


@lowers("slice_scatter")
def slice_scatter(
    cx: Context, x: Value, part: Value, axis: int, start: Size | None, stop: Size | None, step: Size
) -> Value:
    return _set_part(cx, x, along(x, axis, slice(start, stop, step)), part)


@lowers("select_scatter")
def select_scatter(cx: Context, x: Value, part: Value, axis: int, position: Size) -> Value:
    return _set_part(cx, x, along(x, axis, position), part)


@lowers("diagonal_scatter")
def diagonal_scatter(
    cx: Context, x: Value, part: Value, offset: int, rows: int, columns: int
) -> Value:
    order, where = diagonal_subscript(cx, x, offset, rows, columns)
    updated = _set_part(cx, cx.b.transpose(x, order), where, part)
    return cx.b.transpose(updated, [order.index(axis) for axis in range(x.ndim)])


@lowers("index_put", "_unsafe_index_put")
def index_put(
    cx: Context, x: Value, indices: Sequence[Value | None], values: Value, accumulate: bool
) -> Value:
    where, values = subscript(cx, indices), cx.cast(values)
    arrays = [(k, item) for k, item in enumerate(where) if isinstance(item, Value)]
    if all(array.dtype != "bool" for _, array in arrays):
        values = cx.fit(values, x[where].shape)
    elif len(arrays) == 1:
        [(before, mask)] = arrays
        after = x.ndim - before - mask.ndim
        if values.ndim > after:
            values = counted(cx, values, values.ndim - after - 1, mask)
    return cx.b.inc(x, where, values) if accumulate else cx.b.set(x, where, values)


@lowers("index_add")
def index_add(
    cx: Context, x: Value, axis: int, positions: Value, values: Value, *, alpha: Operand
) -> Value:
    x, values = cx.ranked(x), cx.ranked(values)
    values = values if always_is(alpha, 1) else values * cx.cast(alpha)
    positions = from_the_start(cx, cx.ranked(positions), x.shape[axis])
    return index_put(cx, x, [*[None] * (axis % x.ndim), positions], values, True)


@lowers("index_copy")
def index_copy(cx: Context, x: Value, axis: int, positions: Value, values: Value) -> Value:
    x = cx.ranked(x)
    positions = from_the_start(cx, cx.ranked(positions), x.shape[axis])
    return index_put(cx, x, [*[None] * (axis % x.ndim), positions], cx.ranked(values), False)


@lowers("index_fill.int_Scalar", "index_fill.int_Tensor")
def index_fill(cx: Context, x: Value, axis: int, positions: Value, value: Operand) -> Value:
    x = cx.ranked(x)
    return cx.b.set(x, along(x, axis, cx.ranked(positions)), cx.cast(value), repeats="any_order")


def _scatter(
    cx: Context, x: Value, axis: int, positions: Value, source: Operand, add: bool
) -> Value:
    if 0 in positions.shape:
        return x
    x, positions = cx.ranked(x), cx.ranked(positions)
    where = [cx.positions(n, k, x.ndim) for k, n in enumerate(positions.shape)]
    where[axis] = from_the_start(cx, positions, x.shape[axis])
    values = cx.cast(source)
    if values.ndim:
        values = corner(cx, values, positions.shape)
    length = x.shape[axis]
    if cx.target.has_kernels and list(positions.shape) == replaced(x.shape, axis % x.ndim, 1):
        # One element of each row, as in the gradient of a loss. A comparison joins its neighbours.
        chosen = cx.positions(length)[where[axis]]  # This checks the positions.
        is_chosen = cx.positions(length, axis % x.ndim, x.ndim) == chosen
        return cx.b.where(is_chosen, x + values if add else values, x)
    if add:
        return cx.b.inc(x, tuple(where), values)
    return cx.b.set(x, tuple(where), values, repeats="in_order" if values.ndim else "any_order")


@lowers("scatter.src", "scatter.value")
def scatter(cx: Context, x: Value, axis: int, positions: Value, source: Operand) -> Value:
    return _scatter(cx, x, axis, positions, source, add=False)


@lowers("scatter_add")
def scatter_add(cx: Context, x: Value, axis: int, positions: Value, source: Operand) -> Value:
    return _scatter(cx, x, axis, positions, source, add=True)


def _scatter_extreme(
    cx: Context, x: Value, axis: int, positions: Value, source: Value, greatest: bool
) -> Value:
    """Sorts the values so that the one to keep, which is a NaN if there is one, is written last."""
    if 0 in positions.shape:
        return x
    positions = cx.ranked(positions)
    values = corner(cx, cx.ranked(source), positions.shape)
    if is_float(cx.dtype):
        order = sorting_order(cx, values if greatest else -values, axis, descending=False)
    else:
        order = sorting_order(cx, values, axis, descending=not greatest)
    positions, values = (cx.b.take_along_axis(each, order, axis) for each in (positions, values))
    return scatter(cx, x, axis, positions, values)


@lowers("scatter_reduce.two")
def scatter_reduce(
    cx: Context,
    x: Value,
    axis: int,
    positions: Value,
    source: Value,
    reduce: str,
    *,
    include_self: bool,
) -> Value:
    if reduce in ("amax", "amin"):
        extremes = _scatter_extreme(cx, x, axis, positions, source, reduce == "amax")
        op = "maximum" if reduce == "amax" else "minimum"
        return cx.b.binary(op, x, extremes) if include_self else extremes
    if reduce not in ("sum", "mean"):
        raise NotCovered(f"it reduces by {reduce}")
    base = x if include_self else scatter(cx, x, axis, positions, 0)
    total = scatter_add(cx, base, axis, positions, source)
    if reduce == "sum":
        return total
    start = cx.b.full(x.shape, int(include_self), cx.dtype)
    count = cx.b.binary("maximum", scatter_add(cx, start, axis, positions, 1), 1)
    return total / count if is_float(cx.dtype) else total // count


@lowers("scatter.reduce", "scatter.value_reduce")
def scatter_with_reduce(
    cx: Context, x: Value, axis: int, positions: Value, source: Operand, *, reduce: str
) -> Value:
    if reduce != "add":
        raise NotCovered(f"it reduces by {reduce}")
    return scatter_add(cx, x, axis, positions, source)


@lowers("masked_scatter")
def masked_scatter(cx: Context, x: Value, mask: Value, source: Value) -> Value:
    x, mask = cx.together(x, mask)
    if 0 in source.shape:
        return x
    mask = cx.b.where(mask, cx.b.full(x.shape, True, "bool"), False)
    # Too short a source shows as an index out of range.
    turns = cx.b.binary("maximum", cx.b.cumsum(mask) - 1, 0)
    values = cx.b.reshape(source, [product(source.shape)])[cx.b.reshape(turns, mask.shape)]
    return cx.b.where(mask, values, x)


@lowers("unfold_backward")
def unfold_backward(
    cx: Context, grad: Value, shape: Sequence[Size], axis: int, size: Size, step: Size
) -> Value:
    if not shape:
        return cx.b.sum(grad)
    axis %= len(shape)
    windows = cx.b.transpose(grad, [*range(axis + 1), len(shape), *range(axis + 1, len(shape))])
    positions = window_positions(cx, grad.shape[axis], size, step)
    zeros = cx.b.full(shape, 0, cx.dtype)
    return index_put(cx, zeros, [*[None] * axis, positions], windows, True)


@lowers("embedding_dense_backward")
def embedding_backward(
    cx: Context, grad: Value, positions: Value, rows: Size, padding: Size, by_frequency: bool
) -> Value:
    b, grad = cx.b, cx.cast(grad, cx.wide)
    positions = b.reshape(positions, grad.shape[:-1])
    if by_frequency:
        grad /= b.inc(b.full([rows], 0, cx.wide), positions, 1)[positions][..., None]
    total = b.inc(b.full([rows, grad.shape[-1]], 0, cx.wide), positions, grad)
    return total if padding == -1 else b.set(total, padding, 0)
