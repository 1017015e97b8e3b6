"""Generated kernels as lazy MLX ops."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import mlx.core as mx

from . import _native
from ._native import Error

Op = Callable[..., list[mx.array]]

DEVICES = ("cpu", "cuda", "metal")

_END_BATCH = b""".version 7.0
.target sm_70
.address_size 64
.visible .entry restride_end_batch(.param .u64 x, .param .u64 view, .param .u64 done) { ret; }
\0"""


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
    body: str = ""
    """On Metal, the statements of the function whose parameters MLX writes."""


def build(device: str, kernels: Sequence[Kernel]) -> list[Op]:
    """A function for each kernel, from its operands to its lazy results.

    `device` is one of `DEVICES`. The operands may have any strides, but nothing checks that they
    have the shapes and dtypes that the source was written for. Raises `restride.Error` if a kernel
    cannot be built or loaded. On Metal, MLX builds a kernel only when a result is evaluated.
    """
    if device not in DEVICES:
        raise Error(f"kernels are generated for {', '.join(DEVICES)}, and not for {device!r}")
    if not kernels:
        return []
    if device == "cpu":
        return list(_native.build_for_cpu(kernels))
    if device == "metal":
        if not mx.metal.is_available():
            raise Error("this MLX has no Metal device")
        return [metal_op(kernel) for kernel in kernels]
    images = _native.build_for_cuda(kernels, capability())
    return [_cuda_op(kernel, image) for kernel, image in zip(kernels, images, strict=True)]


def evaluate(arrays: Sequence[mx.array]) -> None:
    """`mx.eval`, for a caller that needs the results at once. Short CPU kernels skip its thread."""
    _native.run_here(arrays)
    mx.eval(arrays)


def mlx_dtype(name: str) -> mx.Dtype:
    return getattr(mx, "bool_" if name == "bool" else name)


def gpu() -> mx.Device:
    default = mx.default_device()
    return default if default.type == mx.gpu else mx.Device(mx.gpu)


def capability() -> int:
    """The compute capability of the GPU: 90 for `sm_90`."""
    if not mx.cuda.is_available():
        raise Error("this MLX has no CUDA device")
    architecture = str(mx.device_info(gpu()).get("architecture"))
    digits = architecture.removeprefix("sm_")
    if not digits.isdecimal():
        raise Error(f"the GPU has the unknown architecture {architecture!r}")
    return int(digits)


def _launch_of(kernel: Kernel) -> dict[str, Any]:
    """The arguments that a call takes on either kind of GPU."""
    return {
        "output_shapes": [tuple(shape) for shape, _ in kernel.results],
        "output_dtypes": [dtype for _, dtype in kernel.results],
        "grid": (kernel.blocks * kernel.threads, 1, 1),  # MLX counts threads here.
        "threadgroup": (kernel.threads, 1, 1),
        "init_value": 0.0 if kernel.needs_zeros else None,
    }


def _cuda_op(kernel: Kernel, image: bytes) -> Op:
    launch = _launch_of(kernel)

    def op(*operands: mx.array) -> list[mx.array]:
        return mx.fast.precompiled_cuda_kernel(
            name=kernel.name,
            compiled_source=image,
            inputs=operands,
            scalars=[],
            ensure_row_contiguous=True,
            stream=gpu(),
            **launch,
        )

    return op


def end_batch(x: mx.array) -> mx.array:
    """`x`, once MLX has started the CUDA launches that it has gathered so far.

    MLX does that when their operands have enough elements. So a kernel that does nothing gets a
    view with more than enough, which no memory stands behind.
    """
    done = mx.fast.precompiled_cuda_kernel(
        name="restride_end_batch",
        compiled_source=_END_BATCH,
        inputs=[x, mx.as_strided(mx.array([0]), [2**31 - 1], [1], stream=gpu())],
        scalars=[],
        output_shapes=[(4,)],  # A smaller array would be in managed memory.
        output_dtypes=[mx.int32],
        grid=(1, 1, 1),
        threadgroup=(1, 1, 1),
        stream=gpu(),
    )
    return mx.depends([x], done)[0]


def metal_op(kernel: Kernel) -> Op:
    launch = _launch_of(kernel)

    def op(*operands: mx.array) -> list[mx.array]:
        function: Any = mx.fast.metal_kernel(
            name=kernel.name,
            input_names=[f"x{k}" for k in range(len(operands))],
            output_names=[f"y{k}" for k in range(len(kernel.results))],
            source=kernel.body,
            header=kernel.source,
            atomic_outputs=kernel.needs_zeros,
        )
        return list(function(inputs=list(operands), stream=gpu(), **launch))

    return op
