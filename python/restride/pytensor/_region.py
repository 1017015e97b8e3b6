"""A stretch of the graph that runs as one restride program."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any

import mlx.core as mx
import numpy as np
from pytensor.link.mlx.dispatch.basic import convert_dtype_to_mlx, mlx_typify

from .. import Builder, Value, current_target, load, optimize
from ._path import Slots, Step

# Larger constants are arguments, so that the program's text stays small. The optimizer learns
# more from integers, which may be indices, than from floats.
_MAX_INLINE_INTEGERS = 512
_MAX_INLINE_FLOATS = 16


def device_dtype(dtype: str) -> str:
    """The dtype that stands for PyTensor's on the default device, as in the stock mode."""
    return str(convert_dtype_to_mlx(dtype)).removeprefix("mlx.core.")


def upload(array: Any, dtype: mx.Dtype | None = None) -> mx.array:
    if type(array) is np.ndarray and dtype is not None and array.flags.c_contiguous:
        return mx.array(array, dtype)
    if isinstance(array, mx.array):
        return array if dtype is None or array.dtype == dtype else array.astype(dtype)
    if dtype is None:
        return mlx_typify(array)
    return mx.array(np.asarray(array, order="C"), dtype)


class Region:
    """A program under construction, with where its arguments come from."""

    def __init__(self) -> None:
        self.builder = Builder()
        self.rows: dict[Value, list[Value]] = {}
        """The arrays that have been split into their rows."""
        self._arguments: list[tuple[Hashable, mx.Dtype]] = []
        self._constants: Slots = {}
        self._checks: list[tuple[Value, type[Exception], str]] = []
        self._host: dict[str, Callable[..., Any]] = {}

    def argument(self, slot: Hashable, dtype: str, shape: tuple[int, ...]) -> Value:
        """An input that each call takes from a slot."""
        self._arguments.append((slot, getattr(mx, "bool_" if dtype == "bool" else dtype)))
        return self.builder.input(f"in{len(self._arguments) - 1}", dtype, shape)

    def constant(self, array: np.ndarray) -> Value:
        dtype = device_dtype(array.dtype.name)
        limit = _MAX_INLINE_INTEGERS if array.dtype.kind in "biu" else _MAX_INLINE_FLOATS
        if array.size <= limit:
            return self.builder.array(array, dtype)
        bits = np.ascontiguousarray(array).view(np.uint8).reshape(array.size, -1)
        if (bits == bits[0]).all():
            return self.builder.full(array.shape, array.flat[0], dtype)
        slot = object()
        self._constants[slot] = upload(array)
        return self.argument(slot, dtype, array.shape)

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

    def step(self, results: Mapping[Hashable, Value], use_compile: bool) -> Step:
        """Optimizes the program that puts these values in their slots."""
        program = self.builder.finish([*results.values(), *(check[0] for check in self._checks)])
        module = load(optimize(program, **current_target()), self._host)
        function = module.main if use_compile else module.traced
        arguments, constants, targets = self._arguments, self._constants, list(results)
        failures = [check[1:] for check in self._checks]

        def run(slots: Slots) -> None:
            slots |= constants
            arrays = function(*[upload(slots[slot], dtype) for slot, dtype in arguments])
            if failures:
                mx.eval(arrays)
                for holds, (error, message) in zip(arrays[len(targets) :], failures, strict=True):
                    if not holds.item():
                        raise error(message)
            slots.update(zip(targets, arrays))  # noqa: B905 (a keyword is slow)

        run.source = module.source  # type: ignore[attr-defined]
        return run
