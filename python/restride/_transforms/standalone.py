"""A gradient outside `restride.compile`, which is a program of its own."""

from __future__ import annotations

import contextlib
import functools
import threading
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any

import mlx.core as mx

from .._loader import Module, current_target
from . import trees
from .capture.graph import Graph, Node
from .capture.outline import downstream, outline, positions_in
from .capture.outside import opaque_results
from .capture.trace import Trace
from .fallback import Unsupported
from .rewrite import rewrite
from .tracing import has_elements, is_pending, is_tracing, view

_MAX_PROGRAMS = 64
"""How many optimized programs one function keeps."""

_thread = threading.local()


class Scope:
    """One call of a differentiated function. Make it before MLX starts to trace the call."""

    def __init__(self, arguments: list[mx.array]) -> None:
        self.enclosing: Scope | None = getattr(_thread, "scope", None)
        self.is_nested = is_tracing()
        self.is_under_mlx: bool = self.enclosing.is_under_mlx if self.enclosing else self.is_nested
        self.tracers: list[mx.array] = []
        # Cuts off the arguments' own graphs, which the exporter might refuse.
        if not self.is_nested:
            mx.async_eval(arguments)
        elif not self.enclosing:
            named = {f"argument{k}": x for k, x in enumerate(arguments)}
            boxes = outline(named)
            for name in downstream(boxes, opaque_results(boxes)).intersection(named):
                has_elements(named[name])

    @contextlib.contextmanager
    def watching(self, tree: Any) -> Iterator[Any]:
        """Takes the traced arguments, and gives ones that will show if they get evaluated."""
        originals = trees.arrays(tree)
        self.tracers = [x if is_pending(x) else view(x) for x in originals]
        yield trees.fill(tree, iter(trees.arrays(self.tracers)))
        # MLX gives the caller's arrays back to the places that still hold its own tracers.
        if any(x is not y for x, y in zip(originals, self.tracers, strict=True)):
            held = trees.arrays(tree)
            positions = positions_in(held, self.tracers)
            pairs = zip(held, positions, strict=True)
            trees.fill(tree, (x if k is None else originals[k] for x, k in pairs))

    @contextlib.contextmanager
    def entered(self) -> Iterator[None]:
        _thread.scope = self
        try:
            yield
        finally:
            _thread.scope = self.enclosing

    def inputs(self) -> list[mx.array]:
        """The tracers of this call and of those around it."""
        return self.tracers + (self.enclosing.inputs() if self.enclosing else [])


class Programs:
    """The optimized gradients of one function, by its graph. Closures may change between calls."""

    def __init__(self, exact: bool, kernels: bool, tune: bool) -> None:
        self.exact, self.kernels, self.tune = exact, kernels, tune
        self.modules: dict[Hashable, Module] = {}

    def prepare(
        self,
        scope: Scope,
        trace: Trace,
        loss: mx.array,
        variables: list[mx.array],
        values: list[mx.array],
    ) -> Callable[[], Sequence[mx.array]]:
        """A function that gives the values, then the gradients. Call it once MLX stops tracing."""
        # The exporter would take evaluated scalars that happen to be equal for one and the same.
        if not all(map(is_pending, scope.tracers)):
            raise Unsupported("it evaluates arrays that depend on its arguments")
        inputs = scope.inputs()
        traced = trace.graph([*values, loss, *variables], inputs=inputs, tables=False)
        if scope.is_under_mlx and _may_bypass_a_tracer(traced, inputs):
            raise Unsupported(
                "it may close over an array that a transform of MLX's is differentiating; "
                "use restride.grad for that too"
            )
        gradient = Node("Gradient", (), traced.outputs[len(values) :])
        gradients = [gradient.result(variable.type) for variable in gradient.inputs[1:]]
        graph = Graph([*traced.outputs[: len(values)], *gradients])

        operands = graph.operands()
        exact, kernels = self.exact or trace.is_exact, self.kernels and trace.allows_kernels
        key = (graph.fingerprint(), exact, kernels, scope.is_nested, current_target()["device"])
        module = self.modules.pop(key, None)
        if module is None:
            module = rewrite(
                graph, exact=exact, kernels=kernels, tune=self.tune, differentiable=scope.is_nested
            )
            module.traced(*operands)  # If a call fails, it must fail while MLX can take over.
        self.modules[key] = module
        if len(self.modules) > _MAX_PROGRAMS:
            del self.modules[next(iter(self.modules))]
        return functools.partial(module.traced if scope.is_nested else module.main, *operands)


def _may_bypass_a_tracer(graph: Graph, inputs: list[mx.array]) -> bool:
    """Whether the program would lose its link to the argument of an outer `mx.grad`.

    That argument is a copy, which the program skips, or a leaf, which as a scalar it builds in.
    """
    handles = {id(x) for x in inputs}
    derived = {x for x in graph.leaves if id(x.leaf) in handles}
    for node in graph.nodes:
        if not derived.isdisjoint(node.inputs):
            derived.update(node.outputs)
        elif node.name == "Copy":
            return True
    constants = (x.leaf for x in graph.leaves if x.leaf is not None and x.elements is not None)
    scalars = [x for x in constants if mx.issubdtype(x.dtype, mx.inexact)]
    if any(is_pending(view(x)) for x in scalars):
        return True
    # Of equal scalars, the exporter shows only the first.
    return len(set(map(id, scalars))) < len(scalars)
