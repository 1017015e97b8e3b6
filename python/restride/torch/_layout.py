"""How a traced tensor lies in memory."""

from typing import Any

import torch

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


def is_dense(tensor: torch.Tensor) -> bool:
    """Whether the elements fill the start of the storage, each once."""
    packed = 1
    for axis in reversed(memory_order(tensor)):
        length = _typical(tensor.shape[axis])
        if length > 1 and _typical(tensor.stride(axis)) != packed:
            return False
        packed *= length
    return _typical(tensor.storage_offset()) == 0
