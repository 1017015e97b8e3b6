"""How MLX, JAX and PyTorch each make arrays, queue calls and wait for them."""

import ctypes
import functools
import math
import os
import platform
from pathlib import Path
from typing import Any

import mlx.core as mx
import numpy as np
from workloads import Operand, Workload
from workloads.base import Array, Function, Namespace, Shape

# An argument repeats this many random values, so that it is made on the device at little cost.
# The count is prime, so that no two rows are alike.
PERIOD = 262147

MLX_VERSION: str = vars(mx)["__version__"]


def configure(device: str, cache: Path) -> None:
    """Sets what the libraries read when they start. Worker processes inherit it."""
    defaults = {
        "MLX_CPU_CACHE_DIR": cache / f"mlx-cpu-{MLX_VERSION}",
        "MLX_PTX_CACHE_DIR": cache / f"mlx-ptx-{MLX_VERSION}",
        "JAX_PLATFORMS": "cuda" if device == "gpu" else "cpu",
        "JAX_COMPILATION_CACHE_DIR": cache / "jax",
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": 0,
        "JAX_PERSISTENT_CACHE_MIN_ENTRY_SIZE_BYTES": -1,
        "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
        "TORCHINDUCTOR_CACHE_DIR": cache / "inductor",
        # Otherwise each process starts a compiler process for each core.
        "TORCHINDUCTOR_COMPILE_THREADS": 1,
        # OpenMP's idle threads spin for this many ms: between calls, but not into the next turn.
        "KMP_BLOCKTIME": 5,
    }
    for name, value in defaults.items():
        os.environ.setdefault(name, str(value))
    if device == "cpu" and platform.libc_ver()[0] == "glibc":
        # Freed memory stays mapped, or a library without a pool would be timed on page faults.
        trim_threshold, mmap_max, arena_max = -1, -4, -8
        for option, setting in ((trim_threshold, 2**31 - 1), (mmap_max, 0), (arena_max, 1)):
            ctypes.CDLL(None).mallopt(option, setting)


def random_values(operand: Operand, seed: int) -> np.ndarray:
    random = np.random.default_rng(seed)
    if operand.indices_below:
        return random.integers(operand.indices_below, size=PERIOD, dtype=np.int32)
    if operand.between:
        return random.uniform(*operand.between, size=PERIOD).astype(np.float32)
    return random.standard_normal(PERIOD, dtype=np.float32)


class Library:
    version: str
    namespace: Namespace

    def arguments(self, workload: Workload, scale: int) -> list[Array]:
        """The same values in every library."""
        arrays = [
            self.repeat(
                random_values(operand, seed),
                operand.shape,
                "int32" if operand.indices_below else workload.dtype,
            )
            for seed, operand in enumerate(workload.operands(scale))
        ]
        self.wait(self.queue(arrays))
        return arrays

    def repeat(self, values: np.ndarray, shape: Shape, dtype: str) -> Array:
        """An array on the device, filled with the values over and over."""
        raise NotImplementedError

    def queue(self, result: Any) -> Any:
        """Starts the work that a call's result stands for, and returns the result."""
        return result

    def wait(self, result: Any) -> None:
        """Waits for the result, and for all that was queued before it."""
        raise NotImplementedError

    def sample(self, array: Array, step: int) -> mx.array:
        """Elements that are `step` apart, in float32."""
        raise NotImplementedError

    def release(self) -> None:
        """Gives unused memory back to the device."""


class Mlx(Library):
    def __init__(self, device: str) -> None:
        from workloads.namespaces import mlx

        self.version, self.namespace = MLX_VERSION, mlx
        mx.set_default_device(mx.Device(getattr(mx, device)))
        if device == "gpu":
            # Queued calls hold their temporaries, and MLX takes the whole device to be its own.
            mx.set_memory_limit(mx.set_memory_limit(0) // 2)

    def repeat(self, values: np.ndarray, shape: Shape, dtype: str) -> Array:
        # CUDA keeps an array from the host in managed memory. Two tiles or more force a copy.
        size = math.prod(shape)
        tiled = mx.tile(mx.array(values).astype(getattr(mx, dtype)), size // PERIOD + 2)
        return tiled[:size].reshape(shape)

    def queue(self, result: Any) -> Any:
        mx.async_eval(result)
        return result

    def wait(self, result: Any) -> None:
        mx.synchronize()

    def sample(self, array: Array, step: int) -> mx.array:
        return array.reshape(-1)[::step].astype(mx.float32)

    def release(self) -> None:
        mx.synchronize()
        mx.clear_cache()


class Jax(Library):
    def __init__(self, device: str) -> None:
        import jax
        from workloads.namespaces import jax as namespace

        def repeat(values: Array, shape: Shape, dtype: str) -> Array:
            return jax.numpy.resize(values.astype(dtype), shape)

        def sample(array: Array, step: int) -> Array:
            return jax.lax.slice(array.ravel(), [0], [array.size], [step]).astype("float32")

        # Starts the device, or raises if there is none.
        jax.devices(device)
        self.version, self.namespace, self.jax = jax.__version__, namespace, jax
        self._repeat = jax.jit(repeat, static_argnums=(1, 2))
        self._sample = jax.jit(sample, static_argnums=1)

    def compile(self, function: Function) -> Function:
        return self.jax.jit(functools.partial(function, self.namespace))

    def repeat(self, values: np.ndarray, shape: Shape, dtype: str) -> Array:
        return self._repeat(values, shape, dtype)

    def wait(self, result: Any) -> None:
        self.jax.block_until_ready(result)

    def sample(self, array: Array, step: int) -> mx.array:
        return mx.array(np.array(self._sample(array, step)))


class Torch(Library):
    def __init__(self, device: str) -> None:
        import torch
        import torch._inductor.compile_fx
        from workloads.namespaces import torch as namespace

        self.version, self.namespace, self.torch = str(torch.__version__), namespace, torch
        self.device = namespace.device = "cuda" if device == "gpu" else "cpu"
        if device == "gpu":
            # MLX and JAX multiply float32 matrices in TF32 unless they are told otherwise.
            torch.set_float32_matmul_precision("high")

    def compile(self, function: Function) -> Function:
        # Dynamo limits the compilations of one code object, so workloads cannot share a wrapper.
        compiled = self.torch.compile(function, fullgraph=True, dynamic=False)
        return functools.partial(compiled, self.namespace)

    def repeat(self, values: np.ndarray, shape: Shape, dtype: str) -> Array:
        size = math.prod(shape)
        period = self.torch.from_numpy(values).to(self.device, getattr(self.torch, dtype))
        return period.repeat(size // PERIOD + 1)[:size].reshape(shape).clone()

    def wait(self, result: Any) -> None:
        if self.device == "cuda":
            self.torch.cuda.synchronize()

    def sample(self, array: Array, step: int) -> mx.array:
        return mx.array(array.reshape(-1)[::step].float().contiguous().cpu().numpy())

    def release(self) -> None:
        if self.device == "cuda":
            self.torch.cuda.empty_cache()


@functools.cache
def load(name: str, device: str) -> Any:
    """The library of that name, which is imported on first use."""
    return {"mlx": Mlx, "jax": Jax, "torch": Torch}[name](device)
