"""Generated kernels as lazy MLX ops."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import mlx.core as mx

from . import _native
from ._native import Error

Op = Callable[..., list[mx.array]]


class Kernel(NamedTuple):
    """A generated kernel. Its buffers are its operands and then its results, in row-major order."""

    name: str
    """The entry point. Old releases of MLX tell CUDA kernels apart by this alone."""
    source: str
    results: Sequence[tuple[Sequence[int], mx.Dtype]]
    blocks: int
    threads: int
    needs_zeros: bool = False
    """Whether it adds into its results."""


def build(device: str, kernels: Sequence[Kernel]) -> list[Op]:
    """A function for each kernel, from its operands to its lazy results.

    `device` is "cpu" or "cuda". The operands may have any strides, but nothing checks that they
    have the shapes and dtypes that the source was written for. Raises `restride.Error` if a kernel
    cannot be built or loaded.
    """
    if device not in ("cpu", "cuda"):
        raise Error(f"kernels are generated only for the CPU and for CUDA, not for {device!r}")
    if not kernels:
        return []
    if device == "cpu":
        return list(_native.build_for_cpu(kernels))
    images = _native.build_for_cuda(kernels, _capability())
    return [_cuda_op(kernel, image) for kernel, image in zip(kernels, images, strict=True)]


def _gpu() -> mx.Device:
    default = mx.default_device()
    return default if default.type == mx.gpu else mx.Device(mx.gpu)


def _capability() -> int:
    """The compute capability of the GPU: 90 for `sm_90`."""
    if not mx.cuda.is_available():
        raise Error("this MLX has no CUDA device")
    architecture = str(mx.device_info(_gpu()).get("architecture"))
    digits = architecture.removeprefix("sm_")
    if not digits.isdecimal():
        raise Error(f"the GPU has the unknown architecture {architecture!r}")
    return int(digits)


def _cuda_op(kernel: Kernel, image: bytes) -> Op:
    shapes = [tuple(shape) for shape, _ in kernel.results]
    dtypes = [dtype for _, dtype in kernel.results]

    def op(*operands: mx.array) -> list[mx.array]:
        return mx.fast.precompiled_cuda_kernel(
            name=kernel.name,
            compiled_source=image,
            inputs=operands,
            output_shapes=shapes,
            output_dtypes=dtypes,
            scalars=[],
            grid=(kernel.blocks * kernel.threads, 1, 1),  # MLX counts threads here.
            threadgroup=(kernel.threads, 1, 1),
            init_value=0.0 if kernel.needs_zeros else None,
            ensure_row_contiguous=True,
            stream=_gpu(),
        )

    return op
