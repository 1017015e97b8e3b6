"""`restride.compile`."""

import functools
import threading
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar, overload

import mlx.core as mx

from .. import _progress
from .._loader import Module
from . import trees
from .capture import hooks
from .capture.graph import Graph
from .capture.trace import Trace
from .fallback import Fallback
from .rewrite import rewrite
from .tracing import would_compile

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
    function = fun
    tracer = Tracer(
        function, inputs, outputs, strict=strict, exact=exact, kernels=kernels, tune=tune
    )
    fallback = Fallback("compile", function, strict)

    def fresh(traced: Callable[..., Any], shapeless: bool = False) -> Callable[..., Any]:
        # MLX keys its cache by the function object, and clears it with any one compiled function.
        return mx.compile(lambda *a, **k: traced(*a, **k), inputs, outputs, shapeless)

    plain, optimized, failures = fresh(function, shapeless), fresh(tracer), tracer.failures

    @functools.wraps(function, updated=())
    def compiled(*args: Any, **kwargs: Any) -> Any:
        nonlocal optimized
        if not (would_compile() or _would_compile_after_other_traces()):
            hooks.pass_on(exact=exact, kernels=kernels)
            return plain(*args, **kwargs)
        result = optimized(*args, **kwargs)
        if failures and (cause := failures.pop(threading.get_ident(), None)):
            if tracer.gives_up_at(cause):
                optimized = fresh(tracer)
            elif shapeless:
                optimized = plain
            if not isinstance(cause, Exception):
                raise cause
            fallback.report(cause)
        return result

    vars(compiled)["_tracer"] = tracer
    return compiled


def _would_compile_after_other_traces() -> bool:
    """A trace on any thread switches compilation off for them all."""
    with hooks.lock:
        return would_compile()


def tracer_of(function: Callable[..., Any]) -> "Tracer | None":
    """The tracer of a function that `compile` returned."""
    tracer = getattr(function, "_tracer", None)
    # `functools.wraps` copies the attribute to whatever wraps that function.
    is_own = isinstance(tracer, Tracer) and tracer.fun is getattr(function, "__wrapped__", None)
    return tracer if is_own else None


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
