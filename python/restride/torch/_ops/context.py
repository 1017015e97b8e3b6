"""The table of translations, and what they share."""

import functools
import operator
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import torch
from torch.fx import Node

from ... import Builder, Dim, Value
from .._errors import NotCovered
from .._sizes import Size, Sizes, expression

Operand = Value | Dim | bool | int | float
HALVES = ("float16", "bfloat16")

# The error of so many float32 terms, added in sequence, is typically below 1e-5.
_LONGEST_SUM = 8192

# A translation takes a `Context`, then the arguments of the op's schema but for the dtype, the
# device and the layout. Its result is converted to the node's dtype, and to rank 0 if that has it.
LOWERINGS: dict[Any, Callable[..., Any]] = {}

_Lowering = TypeVar("_Lowering", bound=Callable[..., Any])


def lowers(*names: str) -> Callable[[_Lowering], _Lowering]:
    """Registers a translation for ops such as `flip`, `slice.Tensor` or `prims::rev`."""

    def register(lowering: _Lowering) -> _Lowering:
        for name in names:
            namespace, _, name = name.rpartition("::")
            packet, _, overload = name.partition(".")
            ops = getattr(torch.ops, namespace or "aten")
            LOWERINGS[getattr(getattr(ops, packet), overload or "default")] = lowering
        return lowering

    return register


@dataclass(frozen=True)
class Target:
    """What a translation knows of how its program will be optimized."""

    may_be_cpu: bool
    """The CPU has float64, and adds in sequence."""
    check_bounds: bool
    has_kernels: bool = False


@dataclass(frozen=True)
class Context:
    """The node that is being translated."""

    b: Builder
    dtype: str
    """That of its first result."""
    node: Node
    target: Target
    sizes: Sizes

    @property
    def wide(self) -> str:
        """The dtype in which PyTorch computes the result."""
        return widened(self.dtype)

    def cast(self, x: Operand, dtype: str | None = None) -> Value:
        """Converts an array or a number, by default to the result's dtype. An integer wraps."""
        dtype = dtype or self.dtype
        if isinstance(x, complex):
            raise NotCovered("it uses a complex number")
        if isinstance(x, int) and "int" in dtype:
            limits = torch.iinfo(getattr(torch, dtype))
            x = (x - limits.min) % 2**limits.bits + limits.min
        return x if isinstance(x, Value) and x.dtype == dtype else self.b.astype(x, dtype)

    def fit(self, x: Value, shape: Sequence[Size]) -> Value:
        """Respells the lengths of `x` as those of a shape to which PyTorch broadcasts it.

        One length can have two formulas, such as `n - 1` and `max(n - 1, 0)`.
        """
        padded = [*x.shape[: max(x.ndim - len(shape), 0)], *shape[max(len(shape) - x.ndim, 0) :]]
        pairs = zip(x.shape, padded, strict=True)
        return self.b.reshape(x, [1 if own == 1 else length for own, length in pairs])

    def together(self, *operands: Value) -> list[Value]:
        """Respells the lengths of arrays that PyTorch broadcasts against each other."""
        shape = common_shape(x.shape for x in operands)
        return [self.fit(x, shape) for x in operands]

    def spells_out(self, length: Size) -> bool:
        """Whether a softmax or a norm of this length had better not be MLX's own function.

        That cannot join a generated kernel, and on the CPU it adds in sequence.
        """
        if not isinstance(length, int):
            return False
        return self.target.has_kernels or (self.target.may_be_cpu and length > _LONGEST_SUM)

    def length(self, traced: int | torch.SymInt) -> Size:
        return self.sizes.integer(expression(traced))

    def ranked(self, x: Value) -> Value:
        """PyTorch lets axis 0 or -1 of a scalar be named."""
        return self.b.reshape(x, [1]) if x.ndim == 0 else x

    def positions(self, count: Size, axis: int = 0, rank: int = 1) -> Value:
        """`arange(count)` along one axis."""
        shape = [count if k == axis else 1 for k in range(rank)]
        return self.b.reshape(self.b.arange(0, count, 1, "int32"), shape)

    def call(self, path: str, *operands: Value, row_axes: int = 0, **kwargs: Any) -> Value:
        """Calls an MLX function that gives the type of its first operand."""
        result = (operands[0].dtype, operands[0].shape)
        return self.b.call_mlx(path, operands, [result], kwargs=kwargs, row_axes=row_axes)[0]


def widened(dtype: str) -> str:
    return "float32" if dtype in HALVES else dtype


def is_float(dtype: str) -> bool:
    return "float" in dtype


def common_shape(shapes: Iterable[Sequence[Size]]) -> list[Size]:
    """The shape to which PyTorch has found that all broadcast, in the shortest formulas."""
    backwards = [shape[::-1] for shape in shapes]
    common = []
    for axis in range(max(map(len, backwards))):
        lengths = [shape[axis] for shape in backwards if axis < len(shape) and shape[axis] != 1]
        common.append(min(lengths, key=lambda n: (isinstance(n, Dim), len(str(n))), default=1))
    return common[::-1]


def product(lengths: Iterable[Size]) -> Size:
    return functools.reduce(operator.mul, lengths, 1)


def along(x: Value, axis: int, *items: Any) -> tuple[Any, ...]:
    """The subscript that has these items from one axis on."""
    return (slice(None),) * (axis % x.ndim) + items


def replaced(shape: Sequence[Size], axis: int, *lengths: Size) -> list[Size]:
    """The shape with these lengths in place of one."""
    axis %= len(shape)
    return [*shape[:axis], *lengths, *shape[axis + 1 :]]


def for_each_axis(values: Sequence[Size], rank: int) -> list[int]:
    """A setting of a window for each axis, where one may stand for all."""
    numbers = [value for value in values if isinstance(value, int)]
    if len(numbers) < len(values):
        raise NotCovered("its window depends on the call")
    return numbers * rank if len(numbers) == 1 else numbers


def always_is(operand: Operand, number: int) -> bool:
    """Whether the operand is this number in every call."""
    return not isinstance(operand, Value) and operand == number
