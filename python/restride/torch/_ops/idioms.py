"""Undoes two of PyTorch's decompositions, for programs that arrive as Core ATen.

With fixed sizes the rules would do it, from the values of the index or the mask. With dynamic
sizes there are no values to look at.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch.fx import Node
from torch.fx.node import map_arg

from ... import Dim, Value
from .._sizes import expression, fixed
from .context import Context, along

aten = torch.ops.aten
Lookup = Callable[[Node], Any]


def recognise(cx: Context, lookup: Lookup) -> Value | None:
    """The node as a roll or an update, if it is the last step of one."""
    if cx.node.target is aten.index_select.default:
        return _roll(cx, lookup)
    if cx.node.target is aten.where.self:
        return _select_scatter(cx, lookup)
    return None


def _arguments(node: Any, op: Any, count: int) -> tuple[Any, ...]:
    """The arguments of a plain call of this op, or else as many `None`s."""
    is_call = isinstance(node, Node) and node.target is op and len(node.args) == count
    return node.args if is_call and "alpha" not in node.kwargs else (None,) * count


def _integer(argument: Any) -> Any:
    """The formula of an integer argument, or `None`."""
    value = argument.meta.get("val") if isinstance(argument, Node) else argument
    return expression(value) if type(value) in (int, torch.SymInt) else None


def _counts_to(node: Any, length: int | torch.SymInt) -> bool:
    """Whether a node is `arange(length)`."""
    start, stop = _arguments(node, aten.arange.start_step, 2)
    is_arange = start == 0 and _integer(stop) == expression(length)
    return is_arange and node.meta["val"].dtype == torch.int64


def _roll(cx: Context, lookup: Lookup) -> Value | None:
    """`index_select(x, axis, fmod(arange(n) + start % n, n))`"""
    x, axis, positions = cx.node.args
    shifted, modulus = _arguments(positions, aten.fmod.Scalar, 2)
    arange, start = _arguments(shifted, aten.add.Tensor, 2)
    if _integer(start) is None or not x.meta["val"].ndim:
        return None
    length = x.meta["val"].shape[axis]
    if fixed(length) is not None or _integer(modulus) != expression(length):
        return None
    is_natural = _integer(start).is_nonnegative or (
        type(_integer(start)).__name__ == "PythonMod"
        and _integer(start).args[1] == _integer(modulus)
    )
    if is_natural and _counts_to(arange, length):
        return cx.b.roll(lookup(x), -map_arg(start, lookup), axis)
    return None


def _select_scatter(cx: Context, lookup: Lookup) -> Value | None:
    """`where(view(arange(n), [-1, 1, ...]) == position, new, old)`"""
    mask, new, old = cx.node.args
    column, position = _arguments(mask, aten.eq.Scalar, 2)
    arange, shape = _arguments(column, aten.view.default, 2)
    if _integer(position) is None or shape is None or list(shape) != [-1] + [1] * (len(shape) - 1):
        return None
    lengths, *others = ([*map(expression, n.meta["val"].shape)] for n in (cx.node, new, old))
    length = cx.node.meta["val"].shape[-len(shape)]
    if fixed(length) is not None or others != [lengths] * 2 or not _counts_to(arange, length):
        return None
    old, position = cx.cast(lookup(old)), map_arg(position, lookup)
    new = cx.b.reshape(cx.cast(lookup(new)), old.shape)
    # A slice, since a position that is out of range changes nothing.
    row = along(old, -len(shape), slice(Dim.maximum(position, 0), Dim.maximum(position + 1, 0)))
    return cx.b.set(old, row, new[row])
