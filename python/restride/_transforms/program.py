"""The program that `restride.compile` would optimize, without running it."""

from typing import Any

from .._loader import Module
from .._native import Program
from .capture.graph import Graph
from .fallback import CaptureError, Fallback, Unsupported
from .options import Options
from .tracer import Tracer
from .tracing import NO_COMPILER, lacks_compiler, would_compile
from .translate.program import translate


class _Translator(Tracer):
    program: Program | None = None
    written: Program | None = None
    """The program with none of MLX's primitives opened, if that is another one."""

    def rewrite(self, graph: Graph, options: Options) -> Module:
        self.options, exact, kernels = options, options.exact, options.kernels
        if kernels and not exact:
            self.written, _ = translate(graph, exact=False, differentiable=False, generates=False)
        self.program, _ = translate(graph, exact=exact, differentiable=False, generates=kernels)
        # A strict tracer that fails puts the state back.
        raise RuntimeError("only its program is wanted")


def program_of(
    tracer: Tracer, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[Program, Program | None, Options]:
    """The program and its `written` form, and the options that hold for it.

    The function's state is left as it was.
    """
    fun = tracer.fun
    if not would_compile():
        if lacks_compiler():
            raise Fallback("compile", fun, strict=True).error(Unsupported(*NO_COMPILER))
        raise CaptureError("restride cannot trace while compilation is off, or inside a transform")
    tracer = _Translator(fun, tracer.inputs, tracer.outputs, tracer.options, strict=True)
    tracer.compiled(tracer)(*args, **kwargs)
    if tracer.program is not None:
        return tracer.program, tracer.written, tracer.options
    cause = next(iter(tracer.failures.values()), Unsupported("it computes no array", "Return one"))
    if not isinstance(cause, Exception):
        raise cause
    raise Fallback("compile", fun, strict=True).error(cause) from cause
