"""The program that `restride.compile` would optimize, without running it."""

from collections.abc import Callable
from typing import Any

import mlx.core as mx

from .._loader import Module
from .._native import Program
from .capture.graph import Graph
from .compile import Tracer
from .fallback import CaptureError, Unsupported
from .tracing import would_compile
from .translate.program import translate


class _Translator(Tracer):
    program: Program | None = None

    def rewrite(self, graph: Graph) -> Module:
        self.program, _ = translate(graph, differentiable=False)
        # A strict tracer that fails puts the state back.
        raise Unsupported("only its program is wanted")


def program_of(
    fun: Callable[..., Any], args: tuple[Any, ...], inputs: object, outputs: object
) -> Program:
    """Traces the function, and leaves its state as it was."""
    if not would_compile():
        raise CaptureError("restride cannot trace while compilation is off, or inside a transform")
    tracer = _Translator(fun, inputs, outputs, strict=True, exact=False)
    mx.compile(lambda *args: tracer(*args), inputs, outputs)(*args)
    if tracer.program is not None:
        return tracer.program
    cause = next(iter(tracer.failures.values()), Unsupported("it computes no array"))
    raise CaptureError(f"restride cannot optimize the function: {cause}") from cause
