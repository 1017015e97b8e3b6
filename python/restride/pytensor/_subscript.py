"""PyTensor's subscripts as the builder's, with each index checked against its axis."""

from math import prod
from typing import Any, NamedTuple

import numpy as np
from pytensor.graph.basic import Apply, Constant, Variable
from pytensor.tensor.math import Argmax
from pytensor.tensor.sort import ArgSortOp

from .. import Value
from ._path import Key, Step
from ._region import MAX_INLINE_INTEGERS
from ._schedule import is_mask
from ._trace import Trace

_ALL = slice(None)


class Window(NamedTuple):
    """A slice that moves from call to call, as the array of its positions."""

    positions: Key


class Positions(NamedTuple):
    """An integer, or an array of them, for an axis of this length."""

    key: Key
    length: int


class Mask(NamedTuple):
    variable: Variable


def bounds_of(item: slice) -> list[Variable]:
    return [bound for bound in (item.start, item.stop, item.step) if bound is not None]


class Subscript:
    """Making one does the work on the host, which may split the graph; `build` does the rest."""

    def __init__(self, trace: Trace, node: Apply, items: tuple[Any, ...], keep_mask: bool) -> None:
        self._trace, self._node = trace, node
        self._items: list[slice | Window | Positions | Mask] = []
        shape, axis = trace.shape(node.inputs[0]), 0
        for item in items:
            if isinstance(item, slice):
                self._items.append(self._slice(item, axis, shape[axis]))
                axis += 1
            elif is_mask(item):
                lengths = shape[axis : axis + item.type.ndim]
                self._add_mask(item, axis, lengths, keep_mask)
                axis += len(lengths)
            else:
                self._items.append(Positions(item, shape[axis]))
                axis += 1
        self._positions = [item for item in self._items if isinstance(item, Positions)]
        self._shapes = [trace.shape(item.key) for item in self._positions]
        self._has_arrays = any(not isinstance(x, slice) and x.type.ndim > 0 for x in items)
        self._only_masks = all(isinstance(x, slice) or is_mask(x) for x in items)

    def _slice(self, item: slice, axis: int, length: int) -> slice | Window:
        trace, parts, bounds = self._trace, (item.start, item.stop, item.step), bounds_of(item)

        def resolve(*values: Any) -> range:
            given = iter(values)
            numbers = (None if part is None else int(next(given)) for part in parts)
            return range(length)[slice(*numbers)]

        if trace.is_fixed(*bounds):
            return _as_slice(resolve(*map(trace.contents, bounds)))
        if any(end is None or trace.is_fixed(end) for end in parts[:2]):
            # With one end in place, a slice that moves has a new length anyway.
            return _as_slice(trace.recorder.ask(Step(resolve, trace.arguments(bounds))))

        def positions(*values: Any) -> list[np.ndarray]:
            chosen = resolve(*values)
            return [np.arange(chosen.start, chosen.stop, chosen.step, dtype=np.int32)]

        trace.compute([(self._node, axis)], positions, bounds)
        return Window((self._node, axis))

    def _add_mask(self, mask: Variable, axis: int, lengths: tuple[int, ...], keep: bool) -> None:
        trace = self._trace
        if trace.shape(mask) != lengths:
            raise IndexError(
                f"boolean index did not match indexed array: the mask has shape "
                f"{trace.shape(mask)}, and the axes from {axis} on have lengths {lengths}"
            )
        if keep and not trace.is_fixed(mask):
            self._items.append(Mask(mask))
            return
        keys = [(mask, k) for k in range(len(lengths))]
        if not trace.is_on_host(*keys):
            trace.compute(keys, np.nonzero, [mask])
        self._items.extend(map(Positions, keys, lengths))

    def is_unique(self) -> bool:
        """Whether it is certain that no element is named twice."""
        if not self._has_arrays or self._only_masks:
            # Where several masks broadcast, at least one of them has a list of the full length.
            return True
        trace, size = self._trace, prod(np.broadcast_shapes(*self._shapes))
        fixed = [item for item in self._positions if trace.is_fixed(item.key)]
        if size <= 1 or not fixed:
            return size <= 1
        wrapped = [trace.contents(key).astype(np.int64) % length for key, length in fixed]
        flat = np.ravel_multi_index(wrapped, [length for _, length in fixed])
        return np.unique(flat).size == size

    def build(self) -> tuple[list[tuple[Any, ...]], tuple[Any, ...]]:
        """Subscripts that cut out the windows, one after the other, and one for what they leave."""
        try:
            size = prod(np.broadcast_shapes(*self._shapes))
        except ValueError:
            message = f"shape mismatch: index arrays of shapes {self._shapes} do not broadcast"
            raise IndexError(message) from None

        # An array in place of a slice means the same, unless it meets another or NumPy moves it.
        others = [k for k, item in enumerate(self._items) if not isinstance(item, slice)]
        is_direct = (
            not self._has_arrays
            and len(others) == len(self._positions) + 1
            and others[-1] - others[0] < len(others)
        )
        trace, windows, axis = self._trace, [], 0
        items: list[Any] = []
        for item in self._items:
            if isinstance(item, Positions):
                items.append(self._checked(item, is_used=size > 0))
            elif isinstance(item, Mask):
                items.append(trace.value(item.variable))
                axis += item.variable.type.ndim - 1
            elif isinstance(item, slice):
                items.append(item)
            elif is_direct:
                items.append(trace.value(item.positions))
            else:
                windows.append((*[_ALL] * axis, trace.value(item.positions)))
                items.append(_ALL)
            axis += 1
        return windows, tuple(items)

    def _checked(self, item: Positions, is_used: bool) -> int | Value:
        trace, (key, length) = self._trace, item
        if isinstance(key, Variable) and (is_used or not trace.shape(key)):
            if trace.is_on_host(key):
                trace.inspect(key, _check_range, length)
            elif not _is_in_range(trace, key, length):
                return _guarded(trace, trace.value(key), length)
        if trace.is_fixed(key) and not trace.shape(key):
            return trace.integer(key)
        if isinstance(key, Constant) and key.data.size > MAX_INLINE_INTEGERS and is_used:
            # It is in range, and so fits half the memory.
            trace.compute([(key, "narrow")], lambda index: [index.astype(np.int32)], [key])
            return trace.value((key, "narrow"))
        return trace.value(key)


def _as_slice(chosen: range) -> slice:
    if len(chosen) <= 1:
        return slice(chosen[0], chosen[0] + 1) if chosen else slice(0, 0)
    return slice(chosen.start, chosen.stop if chosen.stop >= 0 else None, chosen.step)


def _check_range(length: int, index: Any) -> None:
    # For a few numbers, Python's loop takes less time than the start of a reduction. For many,
    # `argmin` has less to set up than `min`.
    flat = np.asarray(index).ravel()
    suspects = flat.tolist() if flat.size <= 32 else (flat[flat.argmin()], flat[flat.argmax()])
    for number in suspects:
        if not -length <= int(number) < length:
            raise IndexError(f"index {number} is out of bounds for axis with size {length}")


def _is_in_range(trace: Trace, index: Variable, length: int) -> bool:
    """Whether the op that made the index cannot have made one that is too large."""
    op = index.owner.op if index.owner else None
    if not isinstance(op, Argmax | ArgSortOp):
        return False
    shape = trace.shape(index.owner.inputs[0])
    axes = range(len(shape)) if op.axis is None else np.atleast_1d(op.axis)
    return prod(shape[axis] for axis in axes) <= length


def _guarded(trace: Trace, index: Value, length: int) -> Value:
    """Checks an index on the device. MLX does not, so one out of range must not reach it."""
    b, message = trace.builder, f"an index is out of bounds for axis with size {length}"
    if length == 0:
        raise IndexError(message)
    is_outside = b.binary("logical_or", index >= length, index < -length)
    trace.region.check(b.sum(is_outside) == 0, IndexError, message)
    return b.where(is_outside, 0, index)
