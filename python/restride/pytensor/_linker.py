"""Where the mode plugs into PyTensor."""

import inspect
from collections.abc import Callable
from copy import copy
from typing import Any

import mlx.core as mx
from pytensor.compile.executor import Function
from pytensor.graph.fg import FunctionGraph
from pytensor.link.mlx.linker import MLXLinker

from ._region import Settings
from ._rewrites import WRONG_FOR_REPEATS, prepared
from ._runner import Runner


class RestrideLinker(MLXLinker):
    """Runs a graph as restride programs, made for the shapes that its calls have.

    With `kernels=False` it generates no kernels, and only MLX's own ops run. With `numpy=True`
    results are NumPy arrays, as they always are for a function that PyMC compiles.
    """

    incompatible_rewrites = (*MLXLinker.incompatible_rewrites, *WRONG_FOR_REPEATS)

    # The defaults of a linker that an earlier release pickled.
    kernels, numpy, stays_on_cpu = True, False, False

    def __init__(
        self,
        use_compile: bool = True,
        *args: Any,
        kernels: bool = True,
        numpy: bool = False,
        **kwargs: Any,
    ):
        super().__init__(use_compile, *args, **kwargs)
        self.kernels, self.numpy = kernels, numpy

    def accept(self, *args: Any, **kwargs: Any) -> "RestrideLinker":
        """A linker for one function. This one belongs to the mode, and stays as it is."""
        linker = copy(self)
        linker.fgraph = None
        if _calling_package() == "pymc":
            # A chain's process may be a new one, whose default device is the GPU again.
            linker.numpy, linker.stays_on_cpu = True, mx.default_device() == mx.cpu
        MLXLinker.accept(linker, *args, **kwargs)
        return linker

    def fgraph_convert(self, fgraph: FunctionGraph, **kwargs: Any) -> Runner:
        settings = Settings(self.use_compile, self.kernels, self.numpy)
        return Runner(prepared(fgraph), settings, self.stays_on_cpu)

    def jit_compile(self, fn: Callable[..., Any]) -> Callable[..., Any]:
        return fn

    def create_thunk_inputs(self, storage_map: dict[Any, list[Any]]) -> list[Any]:
        """Unlike the stock mode, this leaves random generators as they are."""
        return [storage_map[x] for x in self.fgraph.inputs]


def _calling_package() -> str | None:
    """The package that has asked PyTensor for a function."""
    frame = inspect.currentframe()
    while frame is not None:
        package = frame.f_globals.get("__name__", "").partition(".")[0]
        if package not in ("pytensor", "restride"):
            return package
        frame = frame.f_back
    return None


def sources(function: Function) -> list[str]:
    """The Python source of each program that the calls of a function have needed so far."""
    runner = getattr(function.vm, "jit_fn", None)
    if not isinstance(runner, Runner):
        raise ValueError('the function was not compiled with mode="RESTRIDE"')
    steps = (step for path in runner.paths.values() for step in path.all_steps())
    return [step.source for step in steps if step.source]
