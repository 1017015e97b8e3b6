"""Tensors to MLX arrays and back."""

import mlx.core as mx
import numpy as np
import torch

from .. import _launch
from ._errors import NotCovered

_INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
_FLOATS = ["float16", "bfloat16", "float32", "float64"]
DTYPES = {getattr(torch, name): name for name in ["bool", *_INTEGERS, *_FLOATS]}


def dtype_name(dtype: torch.dtype) -> str:
    """The builder's name for a dtype."""
    if dtype not in DTYPES:
        raise NotCovered(f"it uses {dtype}")
    return DTYPES[dtype]


def mlx_dtype(dtype: torch.dtype) -> mx.Dtype:
    return _launch.mlx_dtype(dtype_name(dtype))


def is_plain(tensor: torch.Tensor) -> bool:
    """Whether it has memory, which is aligned and holds the values themselves."""
    address = tensor.data_ptr()
    return bool(address) and not address % tensor.itemsize and not tensor.is_neg()


def to_mlx(tensor: torch.Tensor) -> mx.array:
    """A copy of a tensor, from any device, with the same dtype."""
    tensor = tensor.detach().cpu()
    if tensor.dtype == torch.bfloat16:  # NumPy has no such dtype
        return to_mlx(tensor.view(torch.int16)).view(mx.bfloat16)
    # Without the dtype, MLX narrows float64.
    dtype = mx.float64 if tensor.dtype == torch.float64 else None
    return mx.array(tensor.contiguous().numpy(force=True), dtype=dtype)


def to_torch(array: mx.array) -> torch.Tensor:
    """A contiguous copy of an array, on the CPU, with the same dtype."""
    if array.dtype == mx.bfloat16:
        return to_torch(array.view(mx.int16)).view(torch.bfloat16)
    # Evaluated first: an error inside the buffer protocol would end the process.
    mx.eval(array)
    source = np.asarray(array)
    tensor = torch.empty(source.shape, dtype=getattr(torch, source.dtype.name), device="cpu")
    np.copyto(tensor.numpy(), source)
    return tensor
