"""What kinds of work a graph has, found in a small part of the time that reading it would take.

It walks MLX's own descriptions of the arrays. As in `internals`, the offsets are tested first.
"""

from __future__ import annotations

import ctypes
import functools
from collections import defaultdict
from typing import Any, NamedTuple

import mlx.core as mx

from ..tracing import has_elements
from . import internals
from .internals import WORD, check_layout
from .outline import labels, root_of

_DTYPES = [each for each in vars(mx).values() if isinstance(each, mx.Dtype)]
_Words = ctypes.c_size_t * 2

_VIEWS = ("Slice", "AsStrided")
"""The primitives that can reverse an array."""

_STEPS: dict[str, Any] = {
    "Slice": ctypes.c_int32,
    "AsStrided": ctypes.c_int64,
    "array": ctypes.c_int64,
}
"""The type of their steps, and of an evaluated array's strides."""

DIVISIONS = ("Divide", "FloorDivide", "Remainder", "DivMod")


class _Head(ctypes.Structure):
    """The fields of a description that end with the address of its primitive."""

    _fields_ = (
        ("size", ctypes.c_size_t),
        ("dtype", ctypes.c_int32),
        ("primitive", ctypes.c_size_t),
    )


class _Layout(NamedTuple):
    head: int
    dtypes: dict[int, mx.Dtype]
    steps: dict[str, int]
    """From each of `_STEPS` to the vector of its steps."""


@functools.cache
def _layout() -> _Layout:
    head = internals.layout().primitive - _Head.primitive.offset
    dtypes: dict[int, mx.Dtype] = {}
    for dtype in _DTYPES:
        x = mx.zeros((3, 7), dtype, stream=mx.cpu)
        found = _Head.from_address(internals.identity(x) + head)
        check_layout(found.size == x.size and dtypes.setdefault(found.dtype, dtype) == dtype)

    x, steps = mx.zeros((99, 99)), [-11, 13]
    views = {"Slice": x[90:5:-11, 3:80:13], "AsStrided": mx.as_strided(x, (2, 3), steps, 50)}
    starts = {k: _find(k, internals.address_of_primitive(y), steps) for k, y in views.items()}
    mx.eval(views["AsStrided"])
    starts["array"] = _find("array", internals.identity(views["AsStrided"]), steps)
    return _Layout(head, dtypes, starts)


def _find(label: str, start: int, steps: list[int]) -> int:
    for at in range(start, start + internals.MOST_WORDS * WORD, WORD):
        first, end = _Words.from_address(at)
        # A short vector points into itself, so no other pointer is followed.
        if at < first < end <= at + 8 * WORD and _steps(label, at) == steps:
            return at - start
    raise internals.unknown_layout()


def _steps(label: str, vector: int) -> list[int]:
    step, (first, end) = _STEPS[label], _Words.from_address(vector)
    return [step.from_address(at).value for at in range(first, end, ctypes.sizeof(step))]


def _reverses(label: str, start: int) -> bool:
    return min(_steps(label, start + _layout().steps[label]), default=1) < 0


def _is_positive_integer(slot: int, label_at: dict[int, str]) -> bool:
    """Whether this operand is one constant, perhaps repeated."""
    x = internals.operand_at(slot)
    if not mx.issubdtype(x.dtype, mx.integer):
        return False
    while (primitive := internals.address_of_primitive(x)) and label_at[primitive] == "Broadcast":
        x = internals.operands_of(x)[0]
    value: Any = x.item() if not primitive and x.size == 1 and has_elements(x) else 0
    return bool(value > 0)


class Survey:
    """The graph of some arrays, which must not be evaluated while this is in use."""

    def __init__(self, outputs: list[mx.array]) -> None:
        self._root = root_of(outputs)
        self.kinds: set[tuple[str, mx.Dtype]] = set()
        """The label of each primitive in the outline, with the dtype of its result.

        That of a division goes on if its divisor is known to be harmless.
        """
        self.count = self.bytes = 0
        """Of the primitives' results."""
        self.has_empty_array = self.has_reversed_view = False
        self._uses: dict[int, list[int]] = defaultdict(list)
        """For each placeholder with several elements, where the primitives hold it."""
        self._walk()

    def _walk(self) -> None:
        head_at, dtypes, _ = _layout()
        inputs_at, label_at = internals.layout().inputs, labels(self._root)
        unvisited, is_long_input = [internals.identity(self._root)], {}
        kinds = set()
        while unvisited:
            head = _Head.from_address((description := unvisited.pop()) + head_at)
            label = label_at[head.primitive]
            first, end = _Words.from_address(description + inputs_at)[:]
            if label in DIVISIONS and _is_positive_integer(first + 2 * WORD, label_at):
                label += " by a positive integer"
            kinds.add((label, head.dtype))
            self.count += 1
            self.bytes += head.size * dtypes[head.dtype].size
            if label in _VIEWS:
                self.has_reversed_view |= _reverses(label, head.primitive)
            for slot in range(first, end, 2 * WORD):
                operand = ctypes.c_size_t.from_address(slot).value
                if operand not in is_long_input:
                    head = _Head.from_address(operand + head_at)
                    self.has_empty_array |= head.size == 0
                    is_long_input[operand] = False
                    if head.primitive:
                        unvisited.append(operand)
                    elif head.size > 1 and has_elements(internals.operand_at(slot)):
                        self.has_reversed_view |= _reverses("array", operand)
                    else:
                        is_long_input[operand] = head.size > 1
                if is_long_input[operand] and label != "Contiguous":
                    self._uses[operand].append(slot)
        self.kinds = {(label, dtypes[code]) for label, code in kinds}

    def pack_inputs(self) -> None:
        """Puts `mx.contiguous` after each placeholder, which at some call may be a reversed view.

        Only arrays of this trace hold one, so no lazy array of the user's is changed.
        """
        for slots in self._uses.values():
            leaf = internals.operand_at(slots[0])
            stream = mx.cpu if leaf.dtype == mx.float64 else None  # A GPU would refuse it.
            packed = mx.contiguous(leaf, allow_col_major=True, stream=stream)
            for slot in slots:
                internals.replace_operand(slot, packed)
