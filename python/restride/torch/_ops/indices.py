"""Makes the bounds checks refuse what eager mode does, although NumPy takes it."""

import operator
from typing import Any

import torch
from torch.fx import Node

from ... import Value
from .._sizes import Size, expression
from .context import Context

aten = torch.ops.aten

_GIVE_POSITIONS = {aten.argmax, aten.argmin}
_GIVE_POSITIONS_SECOND = {aten.max, aten.min, aten.sort, aten.topk}
_KEEP_SIGNS = {aten.clone, aten.expand, aten.fmod, aten.slice, aten.unsqueeze, aten.view}


def from_the_start(cx: Context, positions: Value, length: Size) -> Value:
    """The op's index array, with each negative element moved past the end of its axis."""
    names = [parameter.name for parameter in cx.node.target._schema.arguments]
    traced = cx.node.args[names.index("index" if "index" in names else "indices")]
    if not cx.target.check_bounds or _is_never_negative(traced):
        return positions
    return cx.b.where(positions < 0, length, positions)


def counted(cx: Context, values: Value, axis: int, mask: Value) -> Value:
    """The values of an update through a mask, after a check that there is one for each true."""
    count = values.shape[axis]
    if not cx.target.check_bounds or count == 1:
        return values
    places = cx.b.where(cx.b.sum(mask) == count, cx.positions(count), count)
    return values[(*[slice(None)] * axis, places)]


def _is_never_negative(x: Any) -> bool:
    """An index that is left as it is costs no check, and the rules may make a slice of it."""
    if not isinstance(x, Node):
        return isinstance(x, int) and x >= 0
    if isinstance(x.meta.get("val"), torch.SymInt):
        return bool(expression(x.meta["val"]).is_nonnegative)
    if x.target is operator.getitem:
        return x.args[1] == 1 and packet(x.args[0]) in _GIVE_POSITIONS_SECOND
    if packet(x) in _KEEP_SIGNS:
        return _is_never_negative(x.args[0])
    if packet(x) in (aten.arange, aten.add):
        return "alpha" not in x.kwargs and all(map(_is_never_negative, x.args))
    return packet(x) in _GIVE_POSITIONS


def packet(node: Node) -> object:
    """The op that the node calls, whatever the overload."""
    return getattr(node.target, "overloadpacket", None)
