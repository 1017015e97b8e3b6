"""What a call of a compiled function does."""

from collections.abc import Sequence
from typing import Any

import mlx.core as mx
import numpy as np
from pytensor.graph.basic import Apply
from pytensor.graph.fg import FunctionGraph
from pytensor.scan.op import Scan

from .. import _fork
from . import _arithmetic, _indexing, _shapes, _stock  # noqa: F401 (they register)
from ._host import has_foreign_value, is_array
from ._path import Path
from ._region import Settings
from ._registry import translation_of
from ._scan import Loop
from ._schedule import Schedule
from ._trace import RUN_BY_THE_TRACE, Trace

# Shapes that depend on data could otherwise fill the memory with programs.
_MAX_TRACES = 1024

_CPU = mx.Device(mx.cpu)
_UNRECORDED = Path()


class Runner:
    """Calls a graph: by a path that an earlier call recorded, or by tracing a new one."""

    def __init__(self, graph: FunctionGraph, settings: Settings, stays_on_cpu: bool) -> None:
        self._graph, self._settings, self._stays_on_cpu = graph, settings, stays_on_cpu
        self._plans: dict[bool, tuple[Schedule, dict[Apply, _stock.Function]]] = {}
        self.paths: dict[tuple[Any, ...], Path] = {}
        self._traces = 0

    def __call__(self, *arguments: Any) -> Sequence[Any] | None:
        _fork.check()
        is_cpu = mx.default_device() == _CPU
        if self._stays_on_cpu and not is_cpu:
            with mx.stream(_CPU):
                return self(*arguments)
        try:
            shapes = [x.shape for x in arguments]
        except AttributeError:
            pairs = zip(self._graph.inputs, arguments, strict=True)
            shapes = [np.shape(x) if is_array(v) else getattr(x, "shape", ()) for v, x in pairs]
        key = (is_cpu, *shapes)
        path: Path | None = self.paths.get(key, _UNRECORDED)
        values = arguments
        while path is not None:
            path, values = path.run(*values)
        return (self._trace(key, arguments) if values is None else values) or None

    def _trace(self, key: tuple[Any, ...], arguments: Sequence[Any]) -> list[Any]:
        if self._traces == _MAX_TRACES:
            self.paths.clear()
            self._traces = 0
        self._traces += 1
        is_cpu = key[0]
        if is_cpu not in self._plans:
            self._plans[is_cpu] = self._plan()
        schedule, stock = self._plans[is_cpu]
        stored = dict(zip(self._graph.inputs, arguments, strict=True))
        trace = Trace(schedule, self.paths.setdefault(key, Path()), stored, self._settings)
        for node in trace.device_nodes():
            if not trace.translate(node):
                _stock.call(trace, node, stock[node])
        return trace.finish()

    def _plan(self) -> tuple[Schedule, dict[Apply, _stock.Function]]:
        """Decides where each node runs on the default device. Also gives the stock functions."""
        stock, for_host = {}, set()
        for node in self._graph.apply_nodes:
            if isinstance(node.op, RUN_BY_THE_TRACE):
                continue
            if has_foreign_value(node):
                for_host.add(node)
            elif translation_of(node) is None:
                if function := _stock.convert(node):
                    stock[node] = function
                else:
                    for_host.add(node)
        schedule = Schedule(self._graph, for_host)
        for node in for_host:
            if isinstance(node.op, Scan) and self._settings.kernels and not has_foreign_value(node):
                schedule.implementations[node] = Loop(node, self._settings)
        return schedule, stock
