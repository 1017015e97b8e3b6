"""MLX arrays in another library's memory.

MLX imports no foreign buffer on Linux. But `mx.as_strided` takes any offset, so a view of one small
array can start at any address. Such a view does not keep the memory alive.
"""

import functools
from collections.abc import Sequence

import mlx.core as mx
import numpy as np


def view_at(
    address: int, dtype: mx.Dtype, shape: Sequence[int], strides: Sequence[int]
) -> mx.array:
    """The address must be aligned, and the strides count elements."""
    anchor, start = _anchor(dtype)
    return mx.as_strided(anchor, shape, strides, (address - start) % 2**64 // dtype.size)


@functools.cache
def works_on_cpu() -> bool:
    """Whether this MLX puts a view where it is asked to. Nothing is read through it."""
    if mx.metal.is_available():  # its buffers are objects, and not addresses
        return False
    address = np.empty(4, np.float32).ctypes.data
    try:
        with mx.stream(mx.Device(mx.cpu)):
            view = view_at(address, mx.float32, [4], [1])
            mx.eval(view)
    except (RuntimeError, TypeError, ValueError):
        return False
    return np.asarray(view).ctypes.data == address


@functools.cache
def _anchor(dtype: mx.Dtype) -> tuple[mx.array, int]:
    """An array and its address, which CUDA shares with the host.

    MLX reuses the memory of an operand only if no other array has it, and this one always does.
    """
    memory = mx.array(np.zeros(16, np.uint8))
    anchor = memory.view(dtype)
    mx.eval(anchor)
    return anchor, np.asarray(memory).ctypes.data
