"""`restride.grad` and `restride.value_and_grad`."""

import contextlib
import functools
from collections.abc import Callable, Sequence
from typing import Any

import mlx.core as mx

from . import trees
from .capture import recording
from .fallback import Fallback, Unsupported
from .standalone import Programs, Scope


def grad(
    fun: Callable[..., Any],
    argnums: int | Sequence[int] | None = None,
    argnames: str | Sequence[str] = (),
    *,
    strict: bool = False,
    exact: bool = False,
) -> Callable[..., Any]:
    """`mx.grad`, with the gradient worked out and optimized here. See `value_and_grad`."""
    return _differentiated("grad", fun, argnums, argnames, strict, exact)


def value_and_grad(
    fun: Callable[..., Any],
    argnums: int | Sequence[int] | None = None,
    argnames: str | Sequence[str] = (),
    *,
    strict: bool = False,
    exact: bool = False,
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
    """
    return _differentiated("value_and_grad", fun, argnums, argnames, strict, exact)


def _differentiated(
    name: str,
    fun: Callable[..., Any],
    argnums: int | Sequence[int] | None,
    argnames: str | Sequence[str],
    strict: bool,
    exact: bool,
) -> Callable[..., Any]:
    names = [argnames] if isinstance(argnames, str) else list(argnames)
    transform = functools.partial(getattr(mx, name), argnums=argnums, argnames=names)
    transform(fun)  # MLX checks the arguments.
    if argnums is None:
        argnums = [] if names else [0]
    positions = [argnums] if isinstance(argnums, int) else sorted(argnums)
    with_value = name == "value_and_grad"
    programs = Programs(exact)
    fallback = Fallback(name, fun, strict)

    @functools.wraps(fun, updated=())
    def differentiated(*args: Any, **kwargs: Any) -> Any:
        outer = recording.current()
        scope = None if outer else Scope(trees.arrays((args, kwargs)))
        value: Any = None
        results: Callable[[], Sequence[mx.array]] | None = None
        failure = None

        def forward(*args: Any, **kwargs: Any) -> Any:
            nonlocal value, results, failure
            if scope:
                args, kwargs = scope.watch((args, kwargs))
            variables = trees.arrays(
                [[args[k] for k in positions], [kwargs[key] for key in kwargs if key in names]]
            )
            with scope.entered() if scope else contextlib.nullcontext():
                value = fun(*args, **kwargs)
            loss = value[0] if with_value and isinstance(value, tuple) and value else value
            if not isinstance(loss, mx.array) or loss.ndim > 0 or not variables:
                return value
            values = trees.arrays(value) if with_value else []
            try:
                if not all(mx.issubdtype(x.dtype, mx.inexact) for x in (loss, *variables)):
                    raise Unsupported("it is differentiated in integers")
                if outer:
                    results = [*values, *outer.gradient(loss, variables)].copy
                elif scope:
                    results = programs.prepare(scope, loss, variables, values)
            except Exception as cause:
                failure = cause
                return value
            # Of a constant, MLX makes zeros in the structure that its gradient would have.
            return mx.array(0.0)

        answer = transform(forward)(*args, **kwargs)
        if failure:
            fallback.report(failure)
        if results is None:
            return answer
        return trees.rebuilt((value, answer[1]) if with_value else answer, iter(results()))

    return differentiated
