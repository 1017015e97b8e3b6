"""Runs a region's kernels on PyTorch's own memory and stream, so that nothing is handed to MLX."""

import functools
import threading
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch.fx import Node

from .._direct import Direct
from .._native import Launcher, Launches
from ._layout import inverse, memory_order
from ._tensors import is_plain
from ._translate import example

View = tuple[int, int, list[int], list[int]]
Arrays = list[Any]
"""The tensor of each array of the launches, while it is needed."""
Allocate = Callable[[], torch.Tensor]
Work = Callable[[Arrays, int], object]


class _Input(NamedTuple):
    array: int
    position: int
    order: list[int] | None
    """Its axes in memory, if they are not in their own order."""
    kind: tuple[torch.dtype, torch.Size, torch.device]


class _Step(NamedTuple):
    made: list[tuple[int, Allocate]]
    work: Work
    dead: list[int]


class DirectRegion:
    """As a `Region`, for one set of sizes. On CUDA a call waits only for its checks of indices."""

    def __init__(
        self, direct: Direct, device: torch.device, inputs: Sequence[Node], outputs: Sequence[Node]
    ) -> None:
        launches = direct.launches
        self._device, self._is_cuda = device, device.type == "cuda"
        self._outputs = [array for array, *_ in launches.outputs]
        self._assertions = launches.assertions
        self._constants: Arrays = []
        self._inputs: list[_Input] = []
        for array, (dtype, shape, position, constant) in enumerate(launches.arrays):
            self._constants.append(constant and _uploaded(constant, dtype, device))
            if position is not None:
                order = memory_order(example(inputs[position]))
                kind = getattr(torch, dtype), torch.Size(shape), device
                is_permuted = order != sorted(order)
                self._inputs.append(_Input(array, position, order if is_permuted else None, kind))

        flags = {array for array, _ in self._assertions}
        allocators = _allocators(launches, device, outputs)
        if self._is_cuda:  # Its flags are in the host's memory.
            allocators = {array: each for array, each in allocators.items() if array not in flags}
        self._steps = _steps(direct, allocators, kept={*flags, *self._outputs})
        made = [{array for array, *_ in results} for *_, results in launches.steps]
        self._empty = [(x, allocators[x]) for x in allocators.keys() - set().union(*made)]
        if self._is_cuda and flags:
            last = max(k for k, arrays in enumerate(made) if arrays & flags)
            self._steps.insert(last + 1, _Step([], self._mark_checked, []))

    def run(self, *args: Any) -> list[torch.Tensor]:
        arrays, stream = self._constants.copy(), 0
        for array, position, order, kind in self._inputs:
            x = args[position] if order is None else args[position].permute(order)
            arrays[array] = _readable(x, kind)
        for array, allocate in self._empty:
            arrays[array] = allocate()
        if self._is_cuda:
            stream = torch._C._cuda_getCurrentRawStream(self._device.index)
            if self._assertions:
                for (array, _), flag in zip(self._assertions, self._checks().flags, strict=True):
                    arrays[array] = flag
        for made, work, dead in self._steps:
            for array, allocate in made:
                arrays[array] = allocate()
            work(arrays, stream)
            for array in dead:
                arrays[array] = None
        if self._is_cuda and self._assertions:
            self._checks().written.synchronize()
        for array, message in self._assertions:
            if not arrays[array].item():
                raise IndexError(message)
        return [arrays[array] for array in self._outputs]

    def _checks(self) -> "_Checks":
        return _checks(threading.get_ident(), self._device.index, len(self._assertions))

    def _mark_checked(self, _arrays: Arrays, _stream: int) -> None:
        self._checks().written.record(torch.accelerator.current_stream(self._device.index))


def _readable(x: torch.Tensor, kind: tuple[torch.dtype, torch.Size, torch.device]) -> torch.Tensor:
    """The tensor as a kernel can read it. No guard of PyTorch's covers a backward graph."""
    if (found := (x.dtype, x.shape, x.device)) != kind:
        raise TypeError(f"a tensor was traced as {kind}, and now is {found}")
    if is_plain(x) and x.is_contiguous():
        return x
    if x._is_zerotensor():  # Autograd has zeros with no memory.
        return torch.zeros(x.shape, dtype=x.dtype, device=x.device)
    if not x.data_ptr():
        raise RuntimeError("a tensor has no memory: its storage may have been freed")
    return x.clone(memory_format=torch.contiguous_format)


class _Checks(NamedTuple):
    """Flags that the GPU writes and the host reads, with no copy. A thread's calls take turns."""

    flags: Sequence[torch.Tensor]
    written: torch.Event


@functools.cache
def _checks(thread: int, gpu: int, count: int) -> _Checks:
    flags = torch.empty(count, dtype=torch.bool, device="cpu", pin_memory=True)
    return _Checks(flags.unbind(), torch.Event(torch.device("cuda", gpu)))


def _uploaded(constant: bytes, dtype: str, device: torch.device) -> torch.Tensor:
    return torch.frombuffer(bytearray(constant), dtype=getattr(torch, dtype)).to(device)


def _allocators(
    launches: Launches, device: torch.device, outputs: Sequence[Node]
) -> dict[int, Allocate]:
    """One for each array that a call makes. An output gets the order of axes that was traced."""
    steps = launches.steps
    layouts = {array: (shape, strides) for *_, made in steps for array, _, shape, strides in made}
    for (array, _, shape, _), node in zip(launches.outputs, outputs, strict=True):
        traced = torch.empty(shape, device="meta").permute(inverse(memory_order(example(node))))
        layouts[array] = traced.shape, traced.stride()
    return {
        array: functools.partial(
            torch.empty_strided,
            *layouts.get(array, ([0], [1])),
            dtype=getattr(torch, dtype),
            device=device,
        )
        for array, (dtype, _, position, constant) in enumerate(launches.arrays)
        if position is None and constant is None
    }


def _steps(direct: Direct, allocators: dict[int, Allocate], kept: set[int]) -> list[_Step]:
    widths = [getattr(torch, dtype).itemsize for dtype, *_ in direct.launches.arrays]
    steps, needed = [], set(kept)
    for kernel, operands, results in reversed(direct.launches.steps):
        views = operands + results
        made = [(array, allocators[array]) for array, *_ in results if array in allocators]
        work = _product(views) if kernel is None else _launch(direct.kernels[kernel], views, widths)
        dead = {array for array, *_ in views} - needed
        needed |= dead
        steps.append(_Step(made, work, sorted(dead)))
    return steps[::-1]


def _launch(kernel: Launcher, views: list[View], widths: list[int]) -> Work:
    places = [(array, offset * widths[array]) for array, offset, *_ in views]
    return lambda arrays, stream: kernel([arrays[x].data_ptr() + at for x, at in places], stream)


def _product(views: list[View]) -> Work:
    left, right, result = map(_viewer, views)
    multiply = torch.mm if len(views[0][2]) == 2 else torch.matmul
    return lambda arrays, _: multiply(left(arrays), right(arrays), out=result(arrays))


def _viewer(view: View) -> Callable[[Arrays], torch.Tensor]:
    array, offset, shape, strides = view
    layout = (torch.Size(shape), tuple(strides)) if offset == 0 else None

    def of(arrays: Arrays) -> torch.Tensor:
        x = arrays[array]
        # To make a view takes longer than to see that none is needed.
        if (x.shape, x.stride()) == layout:
            return x
        return x.as_strided(shape, strides, x.storage_offset() + offset)

    return of
