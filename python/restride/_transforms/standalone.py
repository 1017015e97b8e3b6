"""A gradient outside `restride.compile`, which is a program of its own."""

from __future__ import annotations

import contextlib
import copy
import functools
import threading
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, NamedTuple

import mlx.core as mx

from .._loader import Module
from . import trees
from .capture import hooks
from .capture.graph import OPAQUE, Array, Graph, Node
from .capture.internals import Primitive, default_stream, identity
from .capture.trace import Trace
from .fallback import Unsupported
from .options import Options
from .rewrite import rewrite
from .tracing import is_pending, is_tracing, under_mlx, view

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
        if not self.is_nested:
            mx.async_eval(arguments)  # Their own graphs would be read on each call.

    @contextlib.contextmanager
    def watching(self, tree: Any) -> Iterator[Any]:
        """Takes the traced arguments, and gives ones that will show if they get evaluated."""
        originals = trees.arrays(tree)
        self.tracers = [x if is_pending(x) else view(x) for x in originals]
        yield trees.fill(tree, iter(trees.arrays(self.tracers)))
        # MLX gives the caller's arrays back to the places that still hold its own tracers.
        if any(x is not y for x, y in zip(originals, self.tracers, strict=True)):
            sources = dict(zip(map(identity, self.tracers), originals, strict=True))
            trees.fill(tree, (sources.get(identity(x), x) for x in trees.arrays(tree)))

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


class _Program(NamedTuple):
    module: Module
    constants: dict[int, str]
    """The text of each number that is built in, by its position among the graph's leaves."""
    primitives: list[Primitive]
    """What the opaque nodes call. Each use of the program brings its own."""


class Programs:
    """The optimized gradients of one function, by its graph. Closures may change between calls."""

    def __init__(self, options: Options) -> None:
        self.options = options
        self.modules: dict[Hashable, _Program] = {}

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
            raise Unsupported(
                "it evaluates arrays that depend on its arguments",
                "Return them beside the loss, and choose between values with `mx.where`",
                trace.site("evaluation"),
            )
        inputs = scope.inputs()
        traced = trace.graph([*values, loss, *variables], inputs=inputs, tables=False)
        if scope.is_under_mlx and _may_bypass_a_tracer(traced, inputs):
            raise Unsupported(
                "it may close over an array that a transform of MLX's is differentiating",
                "Use restride.grad for that too",
            )
        gradient = Node("Gradient", (), traced.outputs[len(values) :])
        gradients = [gradient.result(variable.type) for variable in gradient.inputs[1:]]
        graph = Graph([*traced.outputs[: len(values)], *gradients])

        options = trace.limit(self.options)
        opaque = [node for node in graph.nodes if node.name in OPAQUE]
        primitives = [*map(_primitive_of, opaque)]
        # A custom vjp may close over an operand, which `mx.compile` refuses.
        compiles = not scope.is_nested and all(node.name == "Opaque" for node in opaque)
        key = (graph.fingerprint(), options, scope.is_nested, default_stream())
        program = self.modules.pop(key, None)
        constants = _keep_steady_constants(graph.leaves, program)
        operands = graph.operands()
        if program is None or constants != program.constants:
            own = [*map(copy.copy, primitives)]
            for node, primitive in zip(opaque, own, strict=True):
                node.function = primitive
            module = rewrite(graph, options, differentiable=scope.is_nested)
            module.traced(*operands)  # If a call fails, it must fail while MLX can take over.
            program = _Program(module, constants, own)
        self.modules[key] = program
        if len(self.modules) > _MAX_PROGRAMS:
            del self.modules[next(iter(self.modules))]
        return functools.partial(_run, program, primitives, operands, compiles)


def _primitive_of(node: Node) -> Primitive:
    assert node.origin is not None
    return Primitive(node.origin(), [y.type for y in node.outputs])


def _keep_steady_constants(leaves: list[Array], earlier: _Program | None) -> dict[int, str]:
    """Makes each number that has ever changed an operand, and gives the rest."""
    # `repr` tells 0.0 from -0.0, and has NaN equal to itself.
    constants = {k: repr(x.elements) for k, x in enumerate(leaves) if x.elements is not None}
    if earlier:
        for k, _ in constants.items() - earlier.constants.items():
            leaves[k].elements = None
            del constants[k]
    return constants


def _run(
    program: _Program, primitives: list[Primitive], operands: list[mx.array], compiles: bool
) -> Sequence[mx.array]:
    module = program.module
    if not primitives:
        return (module.main if compiles else module.traced)(*operands)
    with hooks.lock:
        for own, primitive in zip(program.primitives, primitives, strict=True):
            own.become(primitive)
        # The cache of `main` would keep the primitives of its first call.
        return (under_mlx(module.traced) if compiles else module.traced)(*operands)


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
