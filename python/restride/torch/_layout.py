"""How a traced tensor lies in memory."""

import operator
from collections.abc import Sequence
from typing import Any

import torch
from torch.fx import Node
from torch.fx.experimental.symbolic_shapes import statically_known_true

from ._sizes import expression


def _typical(size: Any) -> int:
    """A value of a size. Unlike a comparison of symbolic sizes, this adds no guard."""
    formula = expression(size)
    if formula.is_number:
        return int(formula)
    return size.node.hint or int(formula.xreplace(dict.fromkeys(formula.free_symbols, 64)))


def memory_order(tensor: torch.Tensor) -> list[int]:
    """The axes from the outermost in memory to the innermost."""
    strides = [_typical(stride) for stride in tensor.stride()]
    # An axis that is broadcast has no place in memory, and stays where it is.
    placed = [axis for axis, stride in enumerate(strides) if stride]
    ordered = iter(sorted(placed, key=lambda k: (-strides[k], _typical(tensor.shape[k]) == 1)))
    return [next(ordered) if stride else axis for axis, stride in enumerate(strides)]


def inverse(order: Sequence[int]) -> list[int]:
    """The order of axes that undoes this one."""
    return sorted(range(len(order)), key=order.__getitem__)


def is_dense(tensor: torch.Tensor) -> bool:
    """Whether the elements fill the start of the storage, each once, whatever the dynamic sizes."""
    packed = 1
    for axis in reversed(memory_order(tensor)):
        length, is_packed = tensor.shape[axis], tensor.stride(axis) == packed
        if not (statically_known_true(length <= 1) or statically_known_true(is_packed)):
            return False
        packed = packed * length
    return statically_known_true(tensor.storage_offset() == 0)


def is_view(node: Node) -> bool:
    source = node.args[0] if node.target is operator.getitem else node
    return getattr(source.target, "is_view", False)
