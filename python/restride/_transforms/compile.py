"""`restride.compile`."""

import functools
import threading
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar, overload

from .. import _progress
from .._loader import Module
from . import trees
from .capture import hooks
from .capture.graph import Graph
from .capture.trace import Trace
from .fallback import Fallback, Unsupported
from .rewrite import rewrite
from .tracing import NO_COMPILER, is_tracing, lacks_compiler, mlx_compile, would_compile

P = ParamSpec("P")
R = TypeVar("R")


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
) -> Callable[..., Any]:
    """`mx.compile`, with the function's graph optimized first.

    The function is traced once for each set of shapes, dtypes and constant arguments. Inside
    another transform, and while compilation is disabled, it does just what `mx.compile` does.

    Args:
        fun: a function of trees of arrays and constants. Without it, the result is a decorator.
        inputs: lists and dicts of arrays that the function reads, besides its arguments.
        outputs: lists and dicts of arrays that the function updates.
        shapeless: used where the function is left to `mx.compile`. Otherwise each new shape is
            still traced and optimized.
        strict: raise `CaptureError` where the function cannot be optimized. By default it runs
            under `mx.compile`, with one `FallbackWarning`.
        exact: use only rewrites that keep every bit.
        kernels: generate kernels. Without them only MLX's own ops run.
        tune: where the cost model is unsure, time the forms of the function on this device, and
            keep the fastest. Without it, the model alone chooses.
    """
    if fun is None:
        return lambda fun: compile(
            fun, inputs, outputs, shapeless, strict=strict, exact=exact, kernels=kernels, tune=tune
        )
    if not callable(fun):
        raise TypeError(f"restride.compile needs a function, not {type(fun).__name__}")
    if _is_emitted(fun):
        return mlx_compile(fun, inputs, outputs, shapeless)
    tracer = Tracer(fun, inputs, outputs, strict=strict, exact=exact, kernels=kernels, tune=tune)
    return Compiled(tracer, shapeless)


def _is_emitted(fun: Callable[..., Any]) -> bool:
    """Whether `restride.load` made it. Its module calls `mx.compile`, which may be this one."""
    return str(getattr(fun, "__module__", "")).startswith("<restride-")


class Compiled:
    """What `compile` returns. As with MLX's, a class that holds one does not pass it `self`."""

    def __init__(self, tracer: "Tracer", shapeless: bool) -> None:
        functools.update_wrapper(self, tracer.fun, updated=())
        self._tracer, self._shapeless = tracer, shapeless
        self._fallback = Fallback("compile", tracer.fun, tracer.strict)
        self._plain = tracer.compiled(tracer.fun, shapeless)
        self._optimized = tracer.compiled(tracer)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        tracer = self._tracer
        if not (would_compile() or _would_compile_after_other_traces()):
            hooks.pass_on(exact=tracer.exact, kernels=tracer.kernels)
            if lacks_compiler() and not is_tracing():
                self._fallback.report(Unsupported(*NO_COMPILER))
            return self._plain(*args, **kwargs)
        result = self._optimized(*args, **kwargs)
        if tracer.failures and (cause := tracer.failures.pop(threading.get_ident(), None)):
            if tracer.gives_up_at(cause):
                self._optimized = tracer.compiled(tracer)
            elif self._shapeless:
                self._optimized = self._plain
            if not isinstance(cause, Exception):
                raise cause
            self._fallback.report(cause)
        return result

    def __reduce__(self) -> str:
        """It is copied and pickled as a function is."""
        return str(getattr(self, "__qualname__", ""))


def _would_compile_after_other_traces() -> bool:
    """A trace on any thread switches compilation off for them all."""
    with hooks.lock:
        return would_compile()


def tracer_of(function: Callable[..., Any]) -> "Tracer | None":
    """The tracer of a function that `compile` returned."""
    return function._tracer if isinstance(function, Compiled) else None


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
    ) -> None:
        self.fun, self.inputs, self.outputs = fun, inputs, outputs
        self.strict, self.exact, self.kernels, self.tune = strict, exact, kernels, tune
        # By thread. An exception that crossed `mx.compile` would leave placeholders in the state.
        self.failures: dict[int, BaseException] = {}

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        # MLX 0.31.1 takes every thread to be tracing until this returns.
        with hooks.lock, _progress.stage("tracing"):
            trace = Trace(self.fun, args, kwargs, [self.inputs, self.outputs], is_compiling=True)
            try:
                return self.optimize(trace)
            except BaseException as cause:
                self.failures[threading.get_ident()] = cause
                if self.gives_up_at(cause):
                    trace.undo()
                    return None
            return trace.as_written()

    def compiled(self, fun: Callable[..., Any], shapeless: bool = False) -> Callable[..., Any]:
        """`fun` under `mx.compile`, with this function's state."""
        # MLX keys its cache by the function object, and clears it with any one compiled function.
        return mlx_compile(lambda *a, **k: fun(*a, **k), self.inputs, self.outputs, shapeless)

    def gives_up_at(self, cause: BaseException) -> bool:
        """Whether the call is to raise. An interrupt is no reason to fall back."""
        return self.strict or not isinstance(cause, Exception)

    def optimize(self, trace: Trace) -> Any:
        arrays = trees.arrays([trace.result, self.outputs])
        outputs = trace.graph(arrays).outputs
        # State that did not change must stay the very array that `mx.compile` put there.
        changed = [k for k, output in enumerate(outputs) if output.source]
        if changed:
            graph = Graph([outputs[k] for k in changed])
            operands = graph.operands()
            exact, kernels = self.exact or trace.is_exact, self.kernels and trace.allows_kernels
            results = self.rewrite(graph, exact, kernels).traced(*operands)
            for k, array in zip(changed, results, strict=True):
                arrays[k] = array
        values = iter(arrays)
        result = trees.rebuilt(trace.result, values)
        trees.fill(self.outputs, values)
        return result

    def rewrite(self, graph: Graph, exact: bool, kernels: bool) -> Module:
        return rewrite(graph, exact=exact, kernels=kernels, tune=self.tune)
