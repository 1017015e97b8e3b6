"""Looking through the nodes that only repeat or reshape."""

from typing import Any

import mlx.core as mx

from ..capture.graph import Array

RESHAPES = frozenset(["Reshape", "Squeeze", "ExpandDims", "Flatten", "Unflatten"])
_REPEATS = RESHAPES | {"Broadcast", "Full", "Transpose", "StopGradient"}
_WIDE_INTEGERS = (mx.int32, mx.uint32, mx.int64)


def uniform_value(x: Array) -> Any:
    """The number that each element is known to be, or None."""
    dtypes = []
    while x.source and (x.source.name in _REPEATS or x.source.name == "AsType"):
        dtypes.append(x.type.dtype)
        x = x.source.inputs[0]
    value = x.elements if x.type.size == 1 else None
    while isinstance(value, list):
        (value,) = value
    if value is None or all(dtype == x.type.dtype for dtype in dtypes):
        return value
    number = mx.array(value, x.type.dtype)
    for dtype in reversed(dtypes):
        number = number.astype(dtype)
    return number.item()


def before_broadcast(x: Array) -> Array:
    """The array that `x` repeats, for a call that broadcasts its operands by itself."""
    while x.source and x.source.name == "Broadcast":
        x = x.source.inputs[0]
    return x


def before_transpose(x: Array) -> Array | None:
    """The matrices of which `x` has the transposes."""
    node, rank = x.source, len(x.type.shape)
    swapped = [*range(rank - 2), rank - 1, rank - 2]
    if node and node.name == "Transpose" and list(node.arguments[0]) == swapped:
        return node.inputs[0]
    return None


def unrepeated_index(x: Array) -> Array:
    """The index array that `x` repeats or widens."""
    while x.source and (
        x.source.name == "Broadcast" or (x.source.name == "AsType" and x.type.dtype == mx.int64)
    ):
        x = x.source.inputs[0]
    return x


def index_sequence(x: Array) -> range | None:
    """The elements of `x`, if it is an `arange` of integers of which none is negative."""
    while x.source and x.source.name in RESHAPES:
        x = x.source.inputs[0]
    if not x.source or x.source.name != "Arange" or x.type.dtype not in _WIDE_INTEGERS:
        return None
    if any(bound % 1 for bound in x.source.arguments):
        return None
    positions = range(*map(int, x.source.arguments))
    return positions if positions and min(positions[0], positions[-1]) >= 0 else None
