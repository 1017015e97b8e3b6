"""One trace of a compiled function."""

import threading
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import mlx.core as mx

from .. import _progress
from .._loader import Module
from . import trees
from .capture import hooks
from .capture.graph import Array, Graph
from .capture.trace import Trace
from .options import Options
from .rewrite import rewrite
from .switches import without_collections
from .tracing import under_mlx

_Test = Callable[[list[mx.array]], bool]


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

    def in_haste(self, args: Any, kwargs: Any, leaves_alone: _Test | None = None) -> Any:
        """For shapes that may not come again: it builds, times and keeps nothing.

        Nor does it rewrite, if `leaves_alone` says so of the results.
        """
        options = replace(self.options, kernels=False, tune=False, is_kept=False)
        return self._trace(args, kwargs, options, leaves_alone)

    def _trace(
        self, args: Any, kwargs: Any, options: Options, leaves_alone: _Test | None = None
    ) -> Any:
        # MLX 0.31.1 takes every thread to be tracing until this returns.
        with hooks.lock, _progress.stage("tracing"):
            trace = Trace(self.fun, args, kwargs, [self.inputs, self.outputs], is_compiling=True)
            self.needs_shapes |= trace.has_stand_ins
            try:
                with without_collections():
                    arrays = trees.arrays([trace.result, self.outputs])
                    if trace.has_stand_ins or not (leaves_alone and leaves_alone(arrays)):
                        return self._optimize(trace, arrays, trace.limit(options))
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

    def _optimize(self, trace: Trace, arrays: list[mx.array], options: Options) -> Any:
        outputs = trace.graph(arrays).outputs
        # State that did not change must stay the very array that `mx.compile` put there.
        changed = [k for k, output in enumerate(outputs) if output.source or _is_number(output)]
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


def _is_number(x: Array) -> bool:
    """As an output, such a constant can meet the hazard `scalar_output`."""
    return x.elements is not None and not x.type.shape
