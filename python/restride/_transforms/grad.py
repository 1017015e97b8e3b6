"""`restride.grad` and `restride.value_and_grad`."""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import mlx.core as mx

from . import trees
from .capture import hooks
from .capture.recording import Recording
from .capture.trace import Trace
from .fallback import Fallback, Unsupported
from .integers import is_cast_into, is_integer
from .options import Options
from .standalone import Programs, Scope
from .tracing import is_shapeless


def grad(
    fun: Callable[..., Any],
    argnums: int | Sequence[int] | None = None,
    argnames: str | Sequence[str] = (),
    *,
    strict: bool = False,
    exact: bool = False,
    kernels: bool = True,
    tune: bool = True,
    assume_finite: bool = False,
) -> Callable[..., Any]:
    """`mx.grad`, with the gradient worked out and optimized here. See `value_and_grad`."""
    options = Options(exact=exact, kernels=kernels, tune=tune, assume_finite=assume_finite)
    return _differentiated("grad", fun, argnums, argnames, options, strict)


def value_and_grad(
    fun: Callable[..., Any],
    argnums: int | Sequence[int] | None = None,
    argnames: str | Sequence[str] = (),
    *,
    strict: bool = False,
    exact: bool = False,
    kernels: bool = True,
    tune: bool = True,
    assume_finite: bool = False,
) -> Callable[..., Any]:
    """`mx.value_and_grad`, with the gradient worked out and optimized here.

    Ops that the optimizer does not know get MLX's own vjp. As with MLX, each call runs the
    function, so use it under `restride.compile` for speed: the whole step is then one program.

    Args:
        fun: returns a scalar array, or a tuple that starts with one.
        argnums: the positions of the arguments, which may be trees, whose gradients are wanted.
        argnames: the same for keyword arguments. With neither, it is the first argument.
        strict: raise `CaptureError` where the function cannot be optimized. By default MLX
            differentiates it, with one `FallbackWarning`.
        exact: use only rewrites that keep every bit.
        kernels: generate kernels, as `restride.compile` does.
        tune: time the forms of the gradient where the cost model is unsure, as it does too.
        assume_finite: also use rewrites that are right only if no value is NaN or infinite.
    """
    options = Options(exact=exact, kernels=kernels, tune=tune, assume_finite=assume_finite)
    return _differentiated("value_and_grad", fun, argnums, argnames, options, strict)


def _differentiated(
    name: str,
    fun: Callable[..., Any],
    argnums: int | Sequence[int] | None,
    argnames: str | Sequence[str],
    options: Options,
    strict: bool,
) -> Callable[..., Any]:
    names = [argnames] if isinstance(argnames, str) else list(argnames)
    transform = functools.partial(getattr(mx, name), argnums=argnums, argnames=names)
    transform(fun)  # MLX checks the arguments.
    if argnums is None:
        argnums = [] if names else [0]
    positions = [argnums] if isinstance(argnums, int) else sorted(argnums)
    programs = Programs(options)
    fallback = Fallback(name, fun, strict)

    def variables_of(args: Any, kwargs: Any) -> list[mx.array]:
        named = [kwargs[key] for key in kwargs if key in names]
        return trees.arrays([[args[k] for k in positions], named])

    @functools.wraps(fun, updated=())
    def differentiated(*args: Any, **kwargs: Any) -> Any:
        hooks.pass_on(options)
        call = _Call(fun, variables_of, programs, with_value=name == "value_and_grad")
        answer = call.under(transform, args, kwargs)
        if call.failure:
            fallback.report(call.failure)
        return answer

    return differentiated


class _Call:
    """One call. MLX's transform sorts out the arguments, and takes over if this fails."""

    def __init__(
        self,
        fun: Callable[..., Any],
        variables_of: Callable[[Any, Any], list[mx.array]],
        programs: Programs,
        *,
        with_value: bool,
    ) -> None:
        self.fun, self.variables_of = fun, variables_of
        self.programs, self.with_value = programs, with_value
        self.value: Any = None
        self.results: Callable[[], Sequence[mx.array]] | None = None
        self.failure: Exception | None = None

    def under(self, transform: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        recording = hooks.current()
        forward: Callable[..., Any]
        if recording and recording.is_compiling:
            forward = functools.partial(self.as_part, recording)
        elif is_shapeless():
            self.failure = Unsupported(
                "it is part of a shapeless function of MLX's, whose sizes may change",
                "Use restride.compile for that function",
            )
            forward = self.fun
        else:
            forward = functools.partial(self.alone, Scope(trees.arrays((args, kwargs))))
        put_back = trees.contents((args, kwargs))
        try:
            answer = transform(forward)(*args, **kwargs)
        except BaseException:
            put_back()  # MLX leaves its tracers there.
            raise
        if self.results is None:
            return answer
        structure = (self.value, answer[1]) if self.with_value else answer
        results = iter(trees.arrays(self.results()))
        values = [next(results) for _ in self.values()]
        zeros = trees.arrays(answer[1] if self.with_value else answer)
        gradients = (zero if is_integer(zero) else next(results) for zero in zeros)
        return trees.rebuilt(structure, itertools.chain(values, gradients))

    def as_part(self, recording: Recording, /, *args: Any, **kwargs: Any) -> Any:
        """Leaves the gradient to the program that `restride.compile` will build."""
        variables = self.variables_of(args, kwargs)
        self.value = self.fun(*args, **kwargs)
        if (loss := self.loss(variables)) is None:
            return self.value
        self.results = [*self.values(), *recording.gradient(loss, _floats(variables))].copy
        return _constant([])

    def alone(self, scope: Scope, /, *args: Any, **kwargs: Any) -> Any:
        with scope.watching((args, kwargs)) as (args, kwargs):
            variables = self.variables_of(args, kwargs)
            with scope.entered():
                trace = Trace(self.fun, args, kwargs, None, is_compiling=False)
            self.value = trace.result
            try:
                if (loss := self.loss(variables)) is not None:
                    self.results = self.programs.prepare(
                        scope, trace, loss, _floats(variables), self.values()
                    )
                    return _constant([] if scope.is_nested else scope.tracers)
            except Exception as cause:
                self.failure = cause
            return trace.as_written()

    def values(self) -> list[mx.array]:
        return trees.arrays(self.value) if self.with_value else []

    def loss(self, variables: list[mx.array]) -> mx.array | None:
        """What to differentiate. With None it is left to MLX, which will mostly raise."""
        is_pair = self.with_value and isinstance(self.value, tuple) and self.value
        loss = self.value[0] if is_pair else self.value
        if not isinstance(loss, mx.array) or loss.ndim > 0 or not variables:
            return None
        integers = [*filter(is_integer, variables)]
        if is_integer(loss) or is_cast_into(loss, integers):
            self.failure = Unsupported(
                "its gradient flows through integers",
                "Cast them to floats before the call, or freeze them if they belong to a module",
            )
            return None
        return loss if len(integers) < len(variables) else None


def _floats(arrays: list[mx.array]) -> list[mx.array]:
    return [x for x in arrays if not is_integer(x)]


def _constant(tracers: list[mx.array]) -> mx.array:
    """A loss of which MLX makes zeros, in the structure that the gradient must have.

    MLX comes across these tracers on its way, and stops taking what is made of them for tracers.
    """
    return mx.stop_gradient(mx.depends([mx.array(0.0)], tracers)[0])
