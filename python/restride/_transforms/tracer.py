"""One trace of a compiled function."""

import functools
import threading
from collections.abc import Callable
from typing import Any

from .. import _progress
from .._loader import Module
from . import trees
from .capture import hooks
from .capture.graph import Graph
from .capture.trace import Trace
from .rewrite import rewrite
from .tracing import under_mlx, without_collections

_Rewrite = Callable[[Graph, bool, bool], Module]


class Tracer:
    """What `mx.compile` traces: the function, with optimized results in place of its own."""

    def __init__(
        self,
        fun: Callable[..., Any],
        inputs: object,
        outputs: object,
        *,
        strict: bool,
        exact: bool,
        kernels: bool,
        tune: bool = False,
        assume_finite: bool = False,
    ) -> None:
        self.fun, self.inputs, self.outputs = fun, inputs, outputs
        self.strict, self.exact, self.kernels, self.tune = strict, exact, kernels, tune
        self.assume_finite = assume_finite
        # By thread. An exception that crossed `mx.compile` would leave placeholders in the state.
        self.failures: dict[int, BaseException] = {}
        self.needs_shapes = False
        """Whether the function has made a call that MLX's shapeless trace would not serve."""

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._trace(args, kwargs, self.rewrite)

    def in_haste(self, /, *args: Any, **kwargs: Any) -> Any:
        """For shapes that may not come again: it builds and times nothing."""
        plain = functools.partial(rewrite, kernels=False, assume_finite=self.assume_finite)
        return self._trace(args, kwargs, lambda graph, exact, _: plain(graph, exact=exact))

    def _trace(self, args: Any, kwargs: Any, rewrite: _Rewrite) -> Any:
        # MLX 0.31.1 takes every thread to be tracing until this returns.
        with hooks.lock, _progress.stage("tracing"):
            trace = Trace(self.fun, args, kwargs, [self.inputs, self.outputs], is_compiling=True)
            self.needs_shapes |= trace.has_stand_ins
            try:
                with without_collections():
                    return self.optimize(trace, rewrite)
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

    def optimize(self, trace: Trace, rewrite: _Rewrite) -> Any:
        arrays = trees.arrays([trace.result, self.outputs])
        outputs = trace.graph(arrays).outputs
        # State that did not change must stay the very array that `mx.compile` put there.
        changed = [k for k, output in enumerate(outputs) if output.source]
        if changed:
            graph = Graph([outputs[k] for k in changed])
            operands = graph.operands()
            exact, kernels = self.exact or trace.is_exact, self.kernels and trace.allows_kernels
            results = rewrite(graph, exact, kernels).traced(*operands)
            for k, array in zip(changed, results, strict=True):
                arrays[k] = array
        values = iter(arrays)
        result = trees.rebuilt(trace.result, values)
        trees.fill(self.outputs, values)
        return result

    def rewrite(self, graph: Graph, exact: bool, kernels: bool) -> Module:
        return rewrite(
            graph, exact=exact, kernels=kernels, tune=self.tune, assume_finite=self.assume_finite
        )
