"""Where the mode plugs into PyTensor."""

from collections.abc import Callable, Sequence
from typing import Any

import mlx.core as mx
import numpy as np
from pytensor.compile.executor import Function
from pytensor.graph.fg import FunctionGraph
from pytensor.link.mlx.linker import MLXLinker
from pytensor.tensor.random.type import RandomType

from . import _arithmetic, _indexing, _shapes, _stock  # noqa: F401 (they register translations)
from ._path import Path
from ._region import Settings
from ._registry import translation_of
from ._rewrites import prepared
from ._schedule import Schedule
from ._trace import Trace

# Shapes that depend on data could otherwise fill the memory with programs.
_MAX_TRACES = 1024

_CPU = mx.Device(mx.cpu)
_UNRECORDED = Path()


class RestrideLinker(MLXLinker):
    """Runs a graph as restride programs, made for the shapes that its calls have.

    With `kernels=False` it generates no kernels, and only MLX's own ops run.
    """

    def __init__(self, use_compile: bool = True, *args: Any, kernels: bool = True, **kwargs: Any):
        super().__init__(use_compile, *args, **kwargs)
        self.kernels = kernels

    def accept(self, *args: Any, **kwargs: Any) -> "RestrideLinker":
        # For a second graph PyTensor makes a new linker, with the default options.
        linker: RestrideLinker = super().accept(*args, **kwargs)
        linker.use_compile, linker.kernels = self.use_compile, self.kernels
        return linker

    def fgraph_convert(
        self, fgraph: FunctionGraph, input_storage: Any, storage_map: Any, **kwargs: Any
    ) -> "Runner":
        if any(isinstance(variable.type, RandomType) for variable in fgraph.inputs):
            # For its side effect: it gives the function its own copy of each shared generator.
            super().fgraph_convert(
                fgraph, input_storage, storage_map, conversion_func=lambda op, **_: None, **kwargs
            )
        return Runner(prepared(fgraph), Settings(self.use_compile, self.kernels))

    def jit_compile(self, fn: Callable[..., Any]) -> Callable[..., Any]:
        return fn


class Runner:
    """Calls a graph: by a path that an earlier call recorded, or by tracing a new one."""

    def __init__(self, graph: FunctionGraph, settings: Settings) -> None:
        self.schedule = Schedule(graph)
        self.inputs = graph.inputs
        self.settings = settings
        self.stock = {
            node: _stock.convert(node)
            for node in self.schedule.nodes
            if translation_of(node) is None
        }
        self.paths: dict[tuple[Any, ...], Path] = {}
        self.traces = 0

    def __call__(self, *arguments: Any) -> Sequence[mx.array] | None:
        try:
            shapes = [x.shape for x in arguments]
        except AttributeError:
            shapes = [np.shape(x) for x in arguments]
        key = (mx.default_device() == _CPU, *shapes)
        path: Path | None = self.paths.get(key, _UNRECORDED)
        values = arguments
        while path is not None:
            path, values = path.run(*values)
        return (self._trace(key, arguments) if values is None else values) or None

    def _trace(self, key: tuple[Any, ...], arguments: Sequence[Any]) -> list[mx.array]:
        if self.traces == _MAX_TRACES:
            self.paths.clear()
            self.traces = 0
        self.traces += 1
        stored = dict(zip(self.inputs, arguments, strict=True))
        trace = Trace(self.schedule, self.paths.setdefault(key, Path()), stored, self.settings)
        for node in trace.device_nodes():
            translation = translation_of(node)
            if translation is None:
                _stock.call(trace, node, self.stock[node])
            else:
                trace.fetch(translation.sizes(node))
                trace.define(node, translation.translate(trace, node))
        return trace.finish()


def sources(function: Function) -> list[str]:
    """The Python source of each program that the calls of a function have needed so far."""
    runner = getattr(function.vm, "jit_fn", None)
    if not isinstance(runner, Runner):
        raise ValueError('the function was not compiled with mode="RESTRIDE"')
    steps = (step for path in runner.paths.values() for step in path.all_steps())
    return [step.source for step in steps if step.source]
