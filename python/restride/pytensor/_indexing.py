"""The Subtensor and IncSubtensor family, basic and advanced."""

from typing import Any, Literal

from pytensor.graph.basic import Apply, Variable
from pytensor.tensor.subtensor import (
    AdvancedIncSubtensor,
    AdvancedSubtensor,
    IncSubtensor,
    Subtensor,
    indices_from_subtensor,
)

from .. import Value
from ._registry import translates
from ._schedule import is_mask
from ._shapes import stand_in
from ._subscript import Subscript, bounds_of
from ._trace import Trace


def _items(node: Apply) -> tuple[Any, ...]:
    first = 1 if isinstance(node.op, Subtensor | AdvancedSubtensor) else 2
    return indices_from_subtensor(node.inputs[first:], node.op.idx_list)


def _bounds(node: Apply) -> list[Variable]:
    return [x for item in _items(node) if isinstance(item, slice) for x in bounds_of(item)]


def _positions(node: Apply) -> list[Variable]:
    return [item for item in _items(node) if isinstance(item, Variable) and not is_mask(item)]


@translates(Subtensor, AdvancedSubtensor, sizes=_bounds, indices=_positions)
def _read(trace: Trace, node: Apply) -> Value:
    subscript = Subscript(trace, node, _items(node), keep_mask=False)
    windows, items = subscript.build()
    x = trace.value(node.inputs[0])
    for window in windows:
        x = x[window]
    return x[items]


@translates(IncSubtensor, AdvancedIncSubtensor, sizes=_bounds, indices=_positions)
def _update(trace: Trace, node: Apply) -> Value:
    op, (base, value), items = node.op, node.inputs[:2], _items(node)
    if isinstance(op, AdvancedIncSubtensor):
        shapes = [stand_in(trace.shape(x)) for x in node.inputs[:3]]
        op._check_runtime_broadcast_of_vector_index(node, *shapes)
    subscript = Subscript(trace, node, items, keep_mask=_is_a_select(trace, node, items))
    windows, built = subscript.build()

    b = trace.builder
    if op.set_instead_of_inc:
        update = b.set
    else:
        update = b.inc_once if getattr(op, "ignore_duplicates", False) else b.inc
    repeats: Literal["never", "in_order"] = "never" if subscript.is_unique() else "in_order"

    parts = [trace.value(base)]
    for window in windows:
        parts.append(parts[-1][window])
    result = update(parts.pop(), built, trace.value(value), repeats=repeats)
    for window in reversed(windows):
        result = b.set(parts.pop(), window, result, repeats="never")
    return result


def _is_a_select(trace: Trace, node: Apply, items: tuple[Any, ...]) -> bool:
    """Whether the update goes through a lone mask, with one value for all its true elements.

    Such an update is a `where`, and needs no count of those elements.
    """
    places = [place for place, item in enumerate(items) if not isinstance(item, slice)]
    if len(places) != 1 or not is_mask(mask := items[places[0]]):
        return False
    base, value = node.inputs[:2]
    following = base.type.ndim - places[0] - mask.type.ndim
    return value.type.ndim <= following or trace.shape(value)[-following - 1] == 1
