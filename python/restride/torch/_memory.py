"""Views across the two libraries, where both can reach one memory."""

import functools
import struct
import threading
import time
from collections.abc import Sequence

import mlx.core as mx
import numpy as np
import torch

from .._borrow import view_at, works_on_cpu
from .._launch import evaluate
from ._tensors import DTYPES, mlx_dtype

_CUDA = torch.device("cuda", 0)
_MLX_DTYPES = {dtype: mlx_dtype(dtype) for dtype in DTYPES}
_TORCH_DTYPES = {mlx: dtype for dtype, mlx in _MLX_DTYPES.items()}
_MOST_ADDRESSES = 256  # CUDA allows a kernel 4 KiB of parameters
_WATCH_SECONDS = 2e-3
"""A thread that sleeps until the device is done loses over 100 µs, so a short wait does not."""


def shared_device() -> torch.device | None:
    """The device whose tensors `view_of` can give to MLX's default device."""
    if mx.default_device() == mx.cpu:
        return torch.device("cpu") if works_on_cpu() else None
    is_cuda = mx.default_device() == mx.Device(mx.gpu, 0) and torch.cuda.is_available()
    return _CUDA if is_cuda and _works_on_cuda() else None


@functools.cache
def _works_on_cuda() -> bool:
    """Whether this release of MLX puts a view where it is asked to. Nothing is read through it."""
    tensor = torch.empty(4, dtype=torch.float32, device=_CUDA)
    try:
        [back] = on_cuda([view_of(tensor, [0])])
    except (RuntimeError, TypeError, ValueError):
        return False
    return back.data_ptr() == tensor.data_ptr()


def view_of(tensor: torch.Tensor, order: Sequence[int]) -> mx.array:
    """`tensor.permute(order)` in the tensor's own memory, which must be aligned and stay alive."""
    shape, strides = ([each[k] for k in order] for each in (tensor.shape, tensor.stride()))
    return view_at(tensor.data_ptr(), _MLX_DTYPES[tensor.dtype], shape, strides)


def on_cpu(arrays: Sequence[mx.array]) -> list[torch.Tensor]:
    """Evaluates the arrays, and gives tensors in their memory, with their strides.

    MLX is several times slower than PyTorch at laying out a view, so that is left to the caller.
    """
    # NumPy has no bfloat16.
    plain = [array.view(mx.int16) if array.dtype == mx.bfloat16 else array for array in arrays]
    evaluate(plain)
    tensors = map(_from_numpy, map(np.asarray, plain))
    pairs = zip(tensors, arrays, strict=True)
    return [x.view(torch.bfloat16) if array.dtype == mx.bfloat16 else x for x, array in pairs]


def _from_numpy(array: np.ndarray) -> torch.Tensor:
    """PyTorch has no negative strides, so an array with one is copied."""
    array = array.view(array.dtype.name)  # it knows only one of C's two types for uint64
    if min(array.strides, default=0) >= 0:
        return torch.from_numpy(array)
    flipped = tuple(axis for axis, stride in enumerate(array.strides) if stride < 0)
    return torch.from_numpy(np.flip(array, flipped)).flip(flipped)


def on_cuda(arrays: Sequence[mx.array]) -> list[torch.Tensor]:
    """Evaluates arrays that are not empty, and gives contiguous tensors in MLX's memory."""
    if not arrays:
        return []
    arrays = [mx.contiguous(array) for array in arrays]
    tensors = []
    for array, address in zip(arrays, _addresses(arrays), strict=True):
        memory = torch.as_tensor(_CudaBytes(array, address), device=_CUDA)
        tensors.append(memory.view(_TORCH_DTYPES[array.dtype]).view(array.shape))
    return tensors


class _CudaBytes:
    """What PyTorch holds for as long as the tensor lives."""

    def __init__(self, array: mx.array, address: int) -> None:
        self._array = array
        self.__cuda_array_interface__ = {
            "shape": (array.nbytes,),
            "typestr": "|u1",
            "data": (address, False),
            "version": 2,
        }


def _addresses(arrays: Sequence[mx.array]) -> list[int]:
    """Evaluates the arrays, and gives their addresses on the device.

    MLX moves an array to managed memory when the host asks for its address or its elements, which
    is slow. So a kernel writes the addresses straight into pinned memory.
    """
    slots = _slots(threading.get_ident(), len(arrays))
    slots.fill(0)
    written = []
    for start in range(0, len(arrays), _MOST_ADDRESSES):
        group = arrays[start : start + _MOST_ADDRESSES]
        name, source = _address_kernel(len(group))
        written += mx.fast.precompiled_cuda_kernel(
            name=name,
            compiled_source=source,
            inputs=group,
            output_shapes=[(4,)],
            output_dtypes=[mx.int32],
            scalars=list(struct.unpack("<ii", struct.pack("<Q", slots.ctypes.data + 8 * start))),
            grid=(1, 1, 1),
            threadgroup=(1, 1, 1),
        )
    mx.async_eval(written)
    # An address is written only once its array is ready.
    deadline = time.perf_counter() + _WATCH_SECONDS
    while not slots.all():
        if time.perf_counter() > deadline:
            mx.eval(written)
            break
    return slots.tolist()


@functools.lru_cache(256)
def _slots(thread: int, count: int) -> np.ndarray:
    return torch.empty(count, dtype=torch.int64, pin_memory=True).numpy()


@functools.cache
def _address_kernel(count: int) -> tuple[str, bytes]:
    """Its name and its PTX, which takes arrays of any dtype and needs no compiler.

    The address of the slots comes in halves, since MLX passes no wider scalar.
    """
    name, operands = f"restride_addresses_{count}", [f"x{k}" for k in range(count)]
    parameters = "".join(f".param .u64 {x}, " for x in [*operands, "unused"])
    lines = [
        ".version 7.0",
        ".target sm_70",
        ".address_size 64",
        f".visible .entry {name}({parameters}.param .b32 low, .param .b32 high) {{",
        ".reg .b32 a, b; .reg .b64 start, address;",
        "ld.param.b32 a, [low]; ld.param.b32 b, [high]; mov.b64 start, {a, b};",
        *(
            f"ld.param.u64 address, [{x}]; st.u64 [start+{8 * k}], address;"
            for k, x in enumerate(operands)
        ),
        "ret;",
        "}\n\0",
    ]
    return name, "\n".join(lines).encode()
