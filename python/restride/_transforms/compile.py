"""`restride.compile`."""

import contextlib
import functools
import threading
from collections.abc import Callable
from dataclasses import replace
from typing import Any, ParamSpec, TypeVar, overload

from . import trees
from .capture import hooks
from .fallback import Fallback, Unsupported
from .options import Options
from .shapes import AnyShapes, Shapes
from .tracer import Tracer
from .tracing import (
    NO_COMPILER,
    NotCompiling,
    is_tracing,
    lacks_compiler,
    mlx_compile,
    only_under_mlx,
    thread,
    would_compile,
)

__all__ = ["Tracer", "compile", "tracer_of"]

P = ParamSpec("P")
R = TypeVar("R")

_NOT_CALLED = object()


@overload
def compile(
    fun: Callable[P, R],
    inputs: object = None,
    outputs: object = None,
    shapeless: bool = False,
    *,
    strict: bool = False,
    exact: bool = False,
    kernels: bool = True,
    tune: bool = True,
    assume_finite: bool = False,
) -> Callable[P, R]: ...


@overload
def compile(
    *,
    inputs: object = None,
    outputs: object = None,
    shapeless: bool = False,
    strict: bool = False,
    exact: bool = False,
    kernels: bool = True,
    tune: bool = True,
    assume_finite: bool = False,
) -> Callable[[Callable[P, R]], Callable[P, R]]: ...


def compile(
    fun: Callable[..., Any] | None = None,
    inputs: object = None,
    outputs: object = None,
    shapeless: bool = False,
    *,
    strict: bool = False,
    exact: bool = False,
    kernels: bool = True,
    tune: bool = True,
    assume_finite: bool = False,
) -> Callable[..., Any]:
    """`mx.compile`, with the function's graph optimized first.

    The function is traced once for each set of shapes, dtypes and constant arguments. Inside
    another transform, and while compilation is disabled, it does just what `mx.compile` does.

    Args:
        fun: a function of trees of arrays and constants. Without it, the result is a decorator.
        inputs: lists and dicts of arrays that the function reads, besides its arguments.
        outputs: lists and dicts of arrays that the function updates.
        shapeless: optimize only for the first shapes and for those that repeat, and leave the
            others to `mx.compile(shapeless=True)`.
        strict: raise `CaptureError` where the function cannot be optimized. By default it runs
            under `mx.compile`, with one `FallbackWarning`.
        exact: use only rewrites that keep every bit.
        assume_finite: also use rewrites that are right only if no value is NaN or infinite.
        kernels: generate kernels. Without them only MLX's own ops run.
        tune: where the cost model is unsure, time the forms of the function on this device, and
            keep the fastest. Without it, the model alone chooses.
    """
    if fun is None:
        return lambda fun: compile(
            fun,
            inputs,
            outputs,
            shapeless,
            strict=strict,
            exact=exact,
            kernels=kernels,
            tune=tune,
            assume_finite=assume_finite,
        )
    if not callable(fun):
        raise TypeError(f"restride.compile needs a function, not {type(fun).__name__}")
    if _is_emitted(fun):
        return mlx_compile(fun, inputs, outputs, shapeless)
    options = Options(exact=exact, kernels=kernels, tune=tune, assume_finite=assume_finite)
    return Compiled(Tracer(fun, inputs, outputs, options, strict=strict), shapeless)


def _is_emitted(fun: Callable[..., Any]) -> bool:
    """Whether `restride.load` made it. Its module calls `mx.compile`, which may be this one."""
    return str(getattr(fun, "__module__", "")).startswith("<restride-")


class Compiled:
    """What `compile` returns. As with MLX's, a class that holds one does not pass it `self`."""

    def __init__(self, tracer: Tracer, shapeless: bool) -> None:
        functools.update_wrapper(self, tracer.fun, updated=())
        self._tracer, self._shapeless = tracer, shapeless
        self._fallback = Fallback("compile", tracer.fun, tracer.strict)
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._call = (AnyShapes if self._shapeless else Shapes)(self._tracer).call

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        tracer = self._tracer
        try:
            result = self._call(args, kwargs) if thread.may_trace else _NOT_CALLED
        except NotCompiling:
            result, thread.may_trace = _NOT_CALLED, False  # To ask first is quicker than to fail.
        if result is _NOT_CALLED:
            # A trace on any thread switches compilation off for them all.
            with hooks.lock, contextlib.suppress(NotCompiling):
                result = self._call(args, kwargs) if would_compile() else _NOT_CALLED
        if result is _NOT_CALLED:
            hooks.pass_on(tracer.options)
            if lacks_compiler() and not is_tracing():
                self._fallback.report(Unsupported(*NO_COMPILER))
            # Not through `mx.compile`, which by now may be compiling again, hazards and all.
            args, kwargs = trees.rebuilt((args, kwargs), iter(trees.arrays((args, kwargs))))
            return tracer.fun(*args, **kwargs)
        if tracer.failures and (cause := tracer.failures.pop(threading.get_ident(), None)):
            if tracer.gives_up_at(cause):
                self._start_afresh()
            elif self._shapeless:
                plain = only_under_mlx(tracer.fun, tracer.inputs, tracer.outputs, shapeless=True)
                self._call = lambda args, kwargs: plain(*args, **kwargs)
            if not isinstance(cause, Exception):
                raise cause
            self._fallback.report(cause)
        return result

    def __reduce__(self) -> str:
        """It is copied and pickled as a function is."""
        return str(getattr(self, "__qualname__", ""))


def tracer_of(
    fun: Callable[..., Any],
    inputs: object,
    outputs: object,
    *,
    exact: bool,
    kernels: bool | None,
    assume_finite: bool,
) -> Tracer:
    """A strict one for `explain` and `compare`. What they are given overrides a function's own."""
    options = Options(tune=True)
    if isinstance(fun, Compiled):
        own = fun._tracer
        fun, options = own.fun, own.options
        inputs = own.inputs if inputs is None else inputs
        outputs = own.outputs if outputs is None else outputs
    options = replace(
        options,
        exact=exact or options.exact,
        kernels=options.kernels if kernels is None else kernels,
        assume_finite=assume_finite or options.assume_finite,
    )
    return Tracer(fun, inputs, outputs, options, strict=True)
