"""Reductions, scans and sorts."""

import functools
from collections.abc import Sequence

from ... import Value
from .._sizes import Size
from .context import Context, along, is_float, lowers, product

Axes = int | Sequence[int] | None

_LONGEST_FLOAT32_SCAN = 256


def _axes(x: Value, axes: Axes) -> list[int]:
    """An empty list means every axis, as `None` does."""
    chosen = [axes] if isinstance(axes, int) else list(axes or range(x.ndim))
    return chosen if x.ndim else []


@lowers("sum", "sum.dim_IntList")
def sum_(cx: Context, x: Value, axes: Axes = None, keepdim: bool = False) -> Value:
    return cx.b.sum(cx.cast(cx.cast(x), cx.wide), _axes(x, axes), keepdims=keepdim)


@lowers("mean", "mean.dim")
def mean(cx: Context, x: Value, axes: Axes = None, keepdim: bool = False) -> Value:
    return cx.b.mean(cx.cast(x, cx.wide), _axes(x, axes), keepdims=keepdim)


@lowers("max", "amax")
def amax(cx: Context, x: Value, axes: Axes = None, keepdim: bool = False) -> Value:
    return cx.b.max(x, _axes(x, axes), keepdims=keepdim)


@lowers("min", "amin")
def amin(cx: Context, x: Value, axes: Axes = None, keepdim: bool = False) -> Value:
    return cx.b.min(x, _axes(x, axes), keepdims=keepdim)


@lowers("any", "any.dim", "any.dims")
def any_(cx: Context, x: Value, axes: Axes = None, keepdim: bool = False) -> Value:
    # Here alone, an empty list means no axis.
    return cx.b.any(x, [] if axes == [] else _axes(x, axes), keepdims=keepdim)


@lowers("prod", "prod.dim_int")
def prod(cx: Context, x: Value, axis: int | None = None, keepdim: bool = False) -> Value:
    x = cx.cast(cx.cast(x), cx.wide if is_float(cx.dtype) else "int64")
    return cx.b.prod(x, _axes(x, axis), keepdims=keepdim)


@lowers("var_mean.correction")
def var_mean(
    cx: Context, x: Value, axes: Axes, *, correction: float | None, keepdim: bool
) -> list[Value]:
    b, x, axes = cx.b, cx.cast(x, cx.wide), _axes(x, axes)
    centre = b.mean(x, axes, keepdims=True)
    count = cx.cast(product(x.shape[axis] for axis in axes), cx.wide)
    freedom = b.binary("maximum", count - (1 if correction is None else correction), 0)
    variance = b.sum(b.unary("square", x - centre), axes, keepdims=keepdim) / freedom
    return [variance, centre if keepdim else b.squeeze(centre, axes)]


@lowers("var.correction")
def var(cx: Context, x: Value, axes: Axes, *, correction: float | None, keepdim: bool) -> Value:
    return var_mean(cx, x, axes, correction=correction, keepdim=keepdim)[0]


def _for_a_scan(cx: Context, x: Value, axis: int) -> Value:
    """PyTorch keeps the running total of float32 in float64."""
    x = cx.ranked(cx.cast(cx.cast(x), cx.wide))
    length = x.shape[axis]
    is_short = isinstance(length, int) and length <= _LONGEST_FLOAT32_SCAN
    is_widened = cx.dtype == "float32" and cx.target.may_be_cpu and not is_short
    return cx.cast(x, "float64") if is_widened else x


@lowers("cumprod")
def cumprod(cx: Context, x: Value, axis: int) -> Value:
    return cx.b.cumprod(_for_a_scan(cx, x, axis), axis)


@lowers("cumsum")
def cumsum(cx: Context, x: Value, axis: int) -> Value:
    return cx.b.cumsum(_for_a_scan(cx, x, axis), axis)


def _position_of(extreme: str, cx: Context, x: Value, axis: int | None, keepdim: bool) -> Value:
    """The first position of the `max` or the `min`, where NaN beats every number."""
    b = cx.b
    if axis is None:
        position = _position_of(extreme, cx, b.reshape(x, [product(x.shape)]), 0, False)
        return b.reshape(position, [1] * x.ndim) if keepdim else position
    x = cx.ranked(x)
    top = (b.max if extreme == "max" else b.min)(x, axis, keepdims=True)
    places = cx.positions(x.shape[axis], axis % x.ndim, x.ndim)
    wins = b.binary("logical_or", x == top, x != x)
    return b.min(b.where(wins, places, x.shape[axis] - 1), axis, keepdims=keepdim)


def _extreme(extreme: str, cx: Context, x: Value, axis: int, keepdim: bool) -> list[Value]:
    value = (amax if extreme == "max" else amin)(cx, x, axis, keepdim)
    return [value, _position_of(extreme, cx, x, axis, keepdim)]


for _name in ("max", "min"):
    lowers(f"arg{_name}")(functools.partial(_position_of, _name))
    lowers(f"{_name}.dim")(functools.partial(_extreme, _name))


def sorting_order(cx: Context, x: Value, axis: int, descending: bool) -> Value:
    """The positions that sort `x`. Equal elements keep their order."""
    b = cx.b
    if 0 in x.shape:
        return b.full(x.shape, 0, "int32")
    keys = cx.cast(x, "uint8") if x.dtype == "bool" else x
    if descending:
        keys = b.flip(keys, axis)
    order = cx.cast(b.argsort(keys, axis), "int32")
    return b.flip(x.shape[axis] - 1 - order, axis) if descending else order


@lowers("sort", "sort.stable")
def sort(cx: Context, x: Value, dim: int, descending: bool, *, stable: bool = True) -> list[Value]:
    x = cx.ranked(x)
    order = sorting_order(cx, x, dim, descending)
    return [cx.b.take_along_axis(x, order, dim), order]


@lowers("topk")
def topk(cx: Context, x: Value, k: Size, axis: int, largest: bool, _sorted: bool) -> list[Value]:
    x = cx.ranked(x)
    order = sorting_order(cx, x, axis, largest)[along(x, axis, slice(k))]
    return [cx.b.take_along_axis(x, order, axis), order]
