"""One trace of a compiled function."""

import threading
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from .. import _progress
from .._loader import Module
from . import trees
from .capture import hooks
from .capture.graph import Graph
from .capture.trace import Trace
from .options import Options
from .rewrite import rewrite
from .tracing import under_mlx, without_collections


class Tracer:
    """What `mx.compile` traces: the function, with optimized results in place of its own."""

    def __init__(
        self,
        fun: Callable[..., Any],
        inputs: object,
        outputs: object,
        options: Options,
        *,
        strict: bool,
    ) -> None:
        self.fun, self.inputs, self.outputs = fun, inputs, outputs
        self.options, self.strict = options, strict
        # By thread. An exception that crossed `mx.compile` would leave placeholders in the state.
        self.failures: dict[int, BaseException] = {}
        self.needs_shapes = False
        """Whether the function has made a call that MLX's shapeless trace would not serve."""

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._trace(args, kwargs, self.options)

    def in_haste(self, /, *args: Any, **kwargs: Any) -> Any:
        """For shapes that may not come again: it builds and times nothing."""
        return self._trace(args, kwargs, replace(self.options, kernels=False, tune=False))

    def _trace(self, args: Any, kwargs: Any, options: Options) -> Any:
        # MLX 0.31.1 takes every thread to be tracing until this returns.
        with hooks.lock, _progress.stage("tracing"):
            trace = Trace(self.fun, args, kwargs, [self.inputs, self.outputs], is_compiling=True)
            self.needs_shapes |= trace.has_stand_ins
            try:
                with without_collections():
                    return self.optimize(trace, trace.limit(options))
            except BaseException as cause:
                self.failures[threading.get_ident()] = cause
                if self.gives_up_at(cause):
                    trace.undo()
                    return None
            return trace.as_written()

    def compiled(self, fun: Callable[..., Any], shapeless: bool = False) -> Callable[..., Any]:
        """`fun` under `mx.compile`, with this function's state."""
        return under_mlx(fun, self.inputs, self.outputs, shapeless)

    def gives_up_at(self, cause: BaseException) -> bool:
        """Whether the call is to raise. An interrupt is no reason to fall back."""
        return self.strict or not isinstance(cause, Exception)

    def optimize(self, trace: Trace, options: Options) -> Any:
        arrays = trees.arrays([trace.result, self.outputs])
        outputs = trace.graph(arrays).outputs
        # State that did not change must stay the very array that `mx.compile` put there.
        changed = [k for k, output in enumerate(outputs) if output.source]
        if changed:
            graph = Graph([outputs[k] for k in changed])
            operands = graph.operands()
            results = self.rewrite(graph, options).traced(*operands)
            for k, array in zip(changed, results, strict=True):
                arrays[k] = array
        values = iter(arrays)
        result = trees.rebuilt(trace.result, values)
        trees.fill(self.outputs, values)
        return result

    def rewrite(self, graph: Graph, options: Options) -> Module:
        return rewrite(graph, options)
