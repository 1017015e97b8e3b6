"""What a workload is."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import mlx.core as mx

Function = Callable[..., Any]
Shape = tuple[int, ...]


@dataclass(frozen=True)
class Indices:
    """An argument of random indices below `bound`."""

    shape: Shape
    bound: int


# The arguments for a scale: 1 on a CPU, and more on a GPU, where launches would hide small arrays.
Arguments = Callable[[int], list[Shape | Indices]]


@dataclass(frozen=True)
class Workload:
    family: str
    written: Function
    # None where nothing is known to beat the program as written.
    fastest: Function | None
    shapes: Arguments

    def arguments(self, scale: int) -> list[mx.array]:
        mx.random.seed(0)
        return [
            mx.random.randint(0, x.bound, x.shape)
            if isinstance(x, Indices)
            else mx.random.normal(x)
            for x in self.shapes(scale)
        ]


REGISTRY: dict[str, Workload] = {}


def workload(shapes: Arguments, fastest: Function | None = None) -> Callable[[Function], Function]:
    """Registers a function under its name, in the family of its module."""

    def register(written: Function) -> Function:
        family = written.__module__.rpartition(".")[2]
        REGISTRY[written.__name__] = Workload(family, written, fastest, shapes)
        return written

    return register


def pull_back(f: Function, x: mx.array, cotangent: mx.array) -> mx.array:
    return mx.vjp(f, [x], [cotangent])[1][0]


def interleave(*columns: mx.array, axis: int = -1) -> mx.array:
    axis %= columns[0].ndim
    return mx.stack(list(columns), axis + 1).flatten(axis, axis + 1)
