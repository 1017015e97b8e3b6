"""Runs a region's kernels on PyTorch's own memory and stream, so that nothing is handed to MLX."""

import functools
import threading
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch.fx import Node

from .._direct import Direct
from .._native import Launcher
from ._layout import inverse, memory_order
from ._translate import example

View = tuple[int, int, list[int], list[int]]
Arrays = list[Any]


class _Step(NamedTuple):
    made: list[tuple[int, Callable[[], torch.Tensor]]]
    run: Callable[[Arrays, int], None]
    dead: list[int]
    ends_checks: bool


class DirectRegion:
    """As a `Region`, for one set of sizes. On CUDA a call waits only for its checks of indices."""

    def __init__(
        self, direct: Direct, device: torch.device, inputs: Sequence[Node], outputs: Sequence[Node]
    ) -> None:
        launches, kernels = direct
        arrays, steps = launches.arrays, launches.steps
        self._device, self._is_cuda = device, device.type == "cuda"
        self._outputs = [array for array, *_ in launches.outputs]
        self._assertions = launches.assertions
        dtypes = [getattr(torch, dtype) for dtype, *_ in arrays]

        self._constants: Arrays = [None] * len(arrays)
        self._inputs: list[tuple[int, int, list[int] | None]] = []
        layouts: dict[int, tuple[list[int], list[int]]] = {}
        for array, (_, elements, position, constant) in enumerate(arrays):
            if position is not None:
                order = memory_order(example(inputs[position]))
                self._inputs.append((array, position, None if order == sorted(order) else order))
            elif constant is not None:
                tensor = torch.frombuffer(bytearray(constant), dtype=dtypes[array])
                self._constants[array] = tensor.to(device)
            else:
                layouts[array] = [elements], [1]
        for (array, _, shape, _), node in zip(launches.outputs, outputs, strict=True):
            order = inverse(memory_order(example(node)))
            traced = torch.empty(shape, device="meta").permute(order)
            layouts[array] = list(traced.shape), list(traced.stride())
        flags = {array for array, _ in self._assertions}
        makers = {
            array: functools.partial(
                torch.empty_strided, *layout, dtype=dtypes[array], device=device
            )
            for array, layout in layouts.items()
            if not (self._is_cuda and array in flags)
        }

        last_uses = {
            view[0]: k for k, (_, *views) in enumerate(steps) for view in views[0] + views[1]
        }
        last_check = max((last_uses[flag] for flag in flags), default=None)
        dead: list[list[int]] = [[] for _ in steps]
        for array in last_uses.keys() - flags - set(self._outputs):
            dead[last_uses[array]].append(array)
        self._steps = []
        for k, (kernel, operands, results) in enumerate(steps):
            made = [(array, makers.pop(array)) for array, *_ in results if array in makers]
            views = operands + results
            run = _product(*views) if kernel is None else _launch(kernels[kernel], views, dtypes)
            self._steps.append(_Step(made, run, dead[k], self._is_cuda and k == last_check))
        self._empty = list(makers.items())

    def run(self, *args: Any) -> list[torch.Tensor]:
        arrays, stream, checked = self._constants.copy(), 0, None
        for array, position, order in self._inputs:
            x = args[position] if order is None else args[position].permute(order)
            if not x.is_contiguous() or x.is_neg() or x.data_ptr() % x.itemsize:
                x = x.clone(memory_format=torch.contiguous_format)
            arrays[array] = x
        for array, make in self._empty:
            arrays[array] = make()
        if self._is_cuda:
            stream = torch._C._cuda_getCurrentRawStream(self._device.index)
            if self._assertions:
                checked, flags = _pinned(threading.get_ident(), self._device, len(self._assertions))
                for (array, _), flag in zip(self._assertions, flags, strict=True):
                    arrays[array] = flag
        for made, run, dead, ends_checks in self._steps:
            for array, make in made:
                arrays[array] = make()
            run(arrays, stream)
            for array in dead:
                arrays[array] = None
            if ends_checks:
                checked.record(torch.accelerator.current_stream(self._device.index))
        if checked is not None:
            checked.synchronize()
        for array, message in self._assertions:
            if not arrays[array].item():
                raise IndexError(message)
        return [arrays[array] for array in self._outputs]


def _launch(
    kernel: Launcher, views: list[View], dtypes: list[torch.dtype]
) -> Callable[[Arrays, int], None]:
    places = [(array, offset * dtypes[array].itemsize) for array, offset, *_ in views]
    return lambda arrays, stream: kernel([arrays[x].data_ptr() + at for x, at in places], stream)


def _product(*views: View) -> Callable[[Arrays, int], None]:
    def run(arrays: Arrays, _stream: int) -> None:
        left, right, result = (
            arrays[array].as_strided(shape, strides, arrays[array].storage_offset() + offset)
            for array, offset, shape, strides in views
        )
        torch.matmul(left, right, out=result)

    return run


@functools.cache
def _pinned(thread: int, device: torch.device, count: int) -> tuple[Any, Sequence[torch.Tensor]]:
    """An event, and flags that the GPU writes and the host reads. A thread's calls take turns."""
    flags = torch.empty(count, dtype=torch.bool, device="cpu", pin_memory=True)
    return torch.Event(device), flags.unbind()
