"""A stretch of the graph that runs as one restride program."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import mlx.core as mx
import numpy as np
from pytensor.link.mlx.dispatch.basic import convert_dtype_to_mlx, mlx_typify

from .. import Builder, Value, current_target, load, optimize
from .._borrow import view_at, works_on_cpu
from .._launch import evaluate, mlx_dtype
from ._path import Fixed, Key, Step

# Larger constants are arguments, so that the program's text stays small. The optimizer learns
# more from integers, which may be indices, than from floats.
MAX_INLINE_INTEGERS = 512
_MAX_INLINE_FLOATS = 16
# To copy fewer elements takes less time than to make a view.
_MIN_BORROWED = 1 << 14


def device_dtype(dtype: str) -> str:
    """The dtype that stands for PyTensor's on the default device, as in the stock mode."""
    return str(convert_dtype_to_mlx(dtype)).removeprefix("mlx.core.")


def upload(array: Any, dtype: mx.Dtype | None = None) -> mx.array:
    if type(array) is np.ndarray and dtype is not None and array.flags.c_contiguous:
        # MLX takes a buffer faster than an array.
        return mx.array(array.data, dtype)  # type: ignore[arg-type]
    if isinstance(array, mx.array):
        return array if dtype is None or array.dtype == dtype else array.astype(dtype)
    if dtype is None:
        return mlx_typify(array)
    return mx.array(np.asarray(array, order="C"), dtype)


def borrow(array: Any, dtype: mx.Dtype) -> mx.array:
    """As `upload`, but with no copy if it can. The array must outlive all that MLX does with it."""
    is_plain = type(array) is np.ndarray and array.flags.c_contiguous and array.flags.aligned
    if not (is_plain and array.dtype.isnative and mlx_dtype(array.dtype.name) == dtype):
        return upload(array, dtype)
    strides = [stride // array.itemsize for stride in array.strides]
    return view_at(array.ctypes.data, dtype, array.shape, strides)


def uploader(shape: tuple[int, ...], settings: "Settings") -> Callable[[Any, mx.Dtype], mx.array]:
    """A call that gives NumPy's arrays leaves nothing lazy behind, and so can borrow."""
    is_large = math.prod(shape) >= _MIN_BORROWED
    is_shared = mx.default_device() == mx.cpu and works_on_cpu()
    return borrow if settings.numpy and is_large and is_shared else upload


class Settings(NamedTuple):
    """The options of the linker."""

    use_compile: bool
    kernels: bool
    numpy: bool


class Region:
    """A program under construction, with where its arguments come from."""

    def __init__(self) -> None:
        self.builder = Builder()
        self.arguments: list[Key | Fixed] = []
        self._checks: list[tuple[Value, type[Exception], str]] = []
        self._host: dict[str, Callable[..., Any]] = {}

    def argument(self, source: Key | Fixed, dtype: str, shape: tuple[int, ...]) -> Value:
        """An input, for an MLX array of this dtype and shape."""
        self.arguments.append(source)
        return self.builder.input(f"in{len(self.arguments) - 1}", dtype, shape)

    def constant(self, array: np.ndarray) -> Value:
        dtype = device_dtype(array.dtype.name)
        limit = MAX_INLINE_INTEGERS if array.dtype.kind in "biu" else _MAX_INLINE_FLOATS
        # A kernel has one number in its text, but gets even the smallest array as an operand.
        if array.size and array.tobytes() == array.flat[0].tobytes() * array.size:
            return self.builder.full(array.shape, array.flat[0], dtype)
        if array.size <= limit:
            return self.builder.array(array, dtype)
        return self.argument(Fixed(upload(array, mlx_dtype(dtype))), dtype, array.shape)

    def call(
        self, name: str, function: Callable[..., Any], operands: list[Value], results: list[Any]
    ) -> list[Value]:
        """An opaque call of a function on MLX arrays."""
        name = f"{name} #{len(self._host)}"
        self._host[name] = function
        return self.builder.call_host(name, operands, results)

    def check(self, holds: Value, error: type[Exception], message: str) -> None:
        """Makes each call raise the error unless this `bool` of rank 0 is true."""
        self._checks.append((holds, error, message))

    def is_idle(self) -> bool:
        return not self._checks

    def step(self, results: Mapping[Key, Value], settings: Settings) -> Step:
        """Optimizes the program that computes these values."""
        program = self.builder.finish([*results.values(), *(check[0] for check in self._checks)])
        module = load(optimize(program, kernels=settings.kernels, **current_target()), self._host)
        function = mx.compile(module.traced) if settings.use_compile else module.traced
        if self._checks:
            function = partial(_checked, function, [check[1:] for check in self._checks])
        return Step(function, self.arguments, list(results), module.source)


def _checked(
    function: Callable[..., Any], failures: list[tuple[type[Exception], str]], *arguments: mx.array
) -> Any:
    """Calls a program whose last results tell whether its checks hold."""
    arrays = function(*arguments)
    evaluate(arrays)
    for holds, (error, message) in zip(arrays[-len(failures) :], failures, strict=True):
        if not holds.item():
            raise error(message)
    return arrays[: -len(failures)]
