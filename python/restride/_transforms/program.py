"""The program that `restride.compile` would optimize, without running it."""

from collections.abc import Callable
from typing import Any

from .._kernels import are_generated_for
from .._loader import Module
from .._native import Program
from .capture.graph import Graph
from .compile import tracer_of
from .fallback import CaptureError, Fallback, Unsupported
from .tracer import Tracer
from .tracing import NO_COMPILER, lacks_compiler, would_compile
from .translate.program import translate


class _Translator(Tracer):
    program: Program | None = None
    written: Program | None = None
    """The program with none of MLX's primitives opened, if that is another one."""

    def rewrite(self, graph: Graph, exact: bool, kernels: bool) -> Module:
        self.exact, self.kernels = exact, kernels
        if kernels and not exact:
            self.written, _ = translate(graph, exact=False, differentiable=False, generates=False)
        self.program, _ = translate(graph, exact=exact, differentiable=False, generates=kernels)
        # A strict tracer that fails puts the state back.
        raise RuntimeError("only its program is wanted")


def program_of(
    fun: Callable[..., Any],
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
    *,
    inputs: object,
    outputs: object,
    exact: bool,
    kernels: bool | None,
    device: str,
) -> tuple[Program, Program | None, bool, bool]:
    """The program and its `written` form, and whether it is exact and may have generated kernels.

    The function's state is left as it was.
    """
    if not would_compile():
        if lacks_compiler():
            raise Fallback("compile", fun, strict=True).error(Unsupported(*NO_COMPILER))
        raise CaptureError("restride cannot trace while compilation is off, or inside a transform")
    generates = kernels is not False and are_generated_for(device)
    if own := tracer_of(fun):
        fun, exact = own.fun, exact or own.exact
        generates &= bool(kernels) or own.kernels
        inputs = own.inputs if inputs is None else inputs
        outputs = own.outputs if outputs is None else outputs
    tracer = _Translator(fun, inputs, outputs, strict=True, exact=exact, kernels=generates)
    tracer.compiled(tracer)(*args, **kwargs)
    if tracer.program is not None:
        return tracer.program, tracer.written, tracer.exact, tracer.kernels
    cause = next(iter(tracer.failures.values()), Unsupported("it computes no array", "Return one"))
    if not isinstance(cause, Exception):
        raise cause
    raise Fallback("compile", fun, strict=True).error(cause) from cause
