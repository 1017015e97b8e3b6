"""What MLX's Python API does not offer: the arrays inside a graph, and its primitives as objects.

A primitive that can be applied to other operands needs no description, so any op of any release
can pass through the optimizer. MLX has no stable ABI, so `layout` finds and tests the few
offsets that this takes. Reference counts are only ever changed by MLX's own code.
"""

import contextlib
import copy
import ctypes
import functools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import mlx.core as mx

from ..fallback import Unsupported
from .graph import Type
from .outline import outline

WORD = ctypes.sizeof(ctypes.c_size_t)
_SharedPointer = ctypes.c_size_t * 2
"""The address of the object, and that of its reference count."""
_Vector = ctypes.c_size_t * 3
"""The start, the end, and the end of the capacity."""
_Stream = ctypes.c_int32 * 3
"""The index, and the device's type and index. It follows a primitive's pointer to its vtable."""
MOST_WORDS = 64
"""No offset that is looked for is greater."""

_LEAF = mx.array(0)


class _Layout(NamedTuple):
    array: int
    """From an `mx.array` to the C++ array, which is a shared pointer to its description."""
    primitive: int
    inputs: int
    """These two are from the start of a description."""


def unknown_layout() -> Unsupported:
    return Unsupported(
        "this release of MLX lays out its arrays in an unknown way",
        "Upgrade restride, or use an earlier MLX",
    )


def check_layout(holds: object) -> None:
    if not holds:
        raise unknown_layout()


@functools.cache
def layout() -> _Layout:
    def pointer(x: mx.array) -> list[int]:
        return list(_SharedPointer.from_address(id(x) + array))

    # Ten axes fill the room for the shape, where stale words could pass for what is sought.
    operands = [mx.zeros((1,) * 10, stream=mx.cpu) for _ in range(7)]
    (result,) = mx.depends(operands[:1], operands[1:])
    # nanobind keeps this offset just after Python's own header.
    array = ctypes.c_int32.from_address(id(result) + object.__basicsize__).value
    check_layout(object.__basicsize__ < array <= mx.array.__basicsize__ - 2 * WORD)
    twin = copy.copy(result)
    check_layout(pointer(twin) == pointer(result) and pointer(result)[0] != pointer(operands[0])[0])

    words = (ctypes.c_size_t * (MOST_WORDS + 2)).from_address(pointer(result)[0])
    address = outline({"result": result})["result"].address
    primitive = next((k for k in range(MOST_WORDS) if words[k] == address), 0)
    check_layout(primitive)
    length = 2 * WORD * len(operands)
    later = range(primitive + 2, MOST_WORDS)
    inputs = next((k for k in later if words[k] + length == words[k + 1] <= words[k + 2]), 0)
    check_layout(inputs)
    held = (_SharedPointer * len(operands)).from_address(words[inputs])
    check_layout([list(each) for each in held] == [pointer(x) for x in operands])
    index = int(repr(mx.default_stream(mx.Device(mx.cpu))).rpartition(",")[2].strip(" )"))
    check_layout(stream_at(address) == (index, 0, 0))
    return _Layout(array, primitive * WORD, inputs * WORD)


def _pointer(x: mx.array) -> Any:
    """The shared pointer inside `x`. Like the next two, it is valid only while `x` lives."""
    return _SharedPointer.from_address(id(x) + layout().array)


def _primitive(x: mx.array) -> Any:
    return _SharedPointer.from_address(_pointer(x)[0] + layout().primitive)


def _inputs(x: mx.array) -> Any:
    return _Vector.from_address(_pointer(x)[0] + layout().inputs)


def _shared(description: int, count: int) -> mx.array:
    """An array that holds one more reference on this count."""
    borrower = copy.copy(_LEAF)
    pointer = _pointer(borrower)
    own = pointer[:]
    try:
        pointer[:] = description, count
        return borrower.__copy__()
    finally:
        pointer[:] = own


def _reference(count: int) -> mx.array:
    """Keeps any C++ object alive. To MLX it is `_LEAF`, so it is safe to drop."""
    return _shared(_pointer(_LEAF)[0], count)


def _assign(target: Any, address: int, count: int) -> None:
    """What `=` does to a shared pointer."""
    reference = _reference(count)
    pointer = _pointer(reference)
    pointer[1], target[:] = target[1], (address, count)


def stream_at(address: int) -> tuple[int, ...]:
    """The stream of the primitive at this address, which must be alive."""
    return tuple(_Stream.from_address(address + WORD)[:])


def default_stream() -> tuple[int, ...]:
    """As `stream_at` gives it."""
    fresh = mx.stop_gradient(_LEAF)
    return stream_at(_primitive(fresh)[0])


def identity(x: mx.array) -> int:
    """Equal for two handles on one array."""
    return int(_pointer(x)[0])


def address_of_primitive(x: mx.array) -> int:
    """As in the outline, or 0 if no primitive is left to make `x`."""
    return int(_primitive(x)[0])


def operands_of(x: mx.array) -> list[mx.array]:
    start, end, _ = _inputs(x)
    return [*map(operand_at, range(start, end, ctypes.sizeof(_SharedPointer)))]


def operand_at(slot: int) -> mx.array:
    """The array at this address among the inputs of another."""
    return _shared(*_SharedPointer.from_address(slot))


def replace_operand(slot: int, x: mx.array) -> None:
    held, other = _SharedPointer.from_address(slot), copy.copy(x)
    pointer = _pointer(other)
    held[:], pointer[:] = pointer[:], held[:]


@contextlib.contextmanager
def disguised(arrays: Iterable[mx.array]) -> Iterator[None]:
    """Makes these look like results of `mx.depends`, which the exporter takes and never merges."""
    (model,) = mx.depends([_LEAF], [])
    originals = [(x, _primitive(x)[:]) for x in arrays]
    try:
        for x, _ in originals:
            _primitive(x)[:] = _primitive(model)[:]
        yield
    finally:
        for x, original in originals:
            _primitive(x)[:] = original


class Primitive:
    """The primitive that makes an array, with its stream and its rules for MLX's transforms.

    It does not keep the array's graph alive.
    """

    def __init__(self, result: mx.array, types: Sequence[Type]) -> None:
        self._address, self._count = _primitive(result)
        self._reference = _reference(self._count)
        self._types = types

    def become(self, other: "Primitive") -> None:
        vars(self).update(vars(other))

    def __call__(self, *operands: mx.array) -> Any:
        """Its result, or a list if it has several. The operands must have the original types."""
        # On the CPU, because MLX refuses to make a float64 array for a GPU.
        models = [mx.zeros(y.shape, y.dtype, stream=mx.cpu) for y in self._types]
        results = mx.depends(models, list(operands))
        for y in results:
            _assign(_primitive(y), self._address, self._count)
            donor = _with_inputs(operands, models[0])
            theirs, ours = _inputs(donor), _inputs(y)
            theirs[:], ours[:] = ours[:], theirs[:]
        return results if len(results) > 1 else results[0]


def _with_inputs(operands: Sequence[mx.array], on_cpu: mx.array) -> mx.array:
    """An array whose inputs are just these."""
    if not operands:
        return mx.array(0)
    donor: mx.array = mx.depends([on_cpu], list(operands[1:]))[0]
    # The first input chose the stream, and now makes way.
    replace_operand(_inputs(donor)[0], operands[0])
    return donor
