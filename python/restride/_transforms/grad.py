"""`restride.grad` and `restride.value_and_grad`."""

import functools
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import mlx.core as mx

from .._loader import Module, current_target
from . import trees
from .capture import recording
from .capture.graph import Array, Graph, Node
from .capture.read import read
from .fallback import Fallback, Unsupported
from .rewrite import rewrite
from .tracing import start_evaluation

_MAX_PROGRAMS = 64
"""How many optimized programs one function keeps."""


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
    programs = _Programs(exact)
    fallback = Fallback(name, fun, strict)

    @functools.wraps(fun, updated=())
    def differentiated(*args: Any, **kwargs: Any) -> Any:
        outer = recording.current()
        is_traced = outer is not None or not start_evaluation(trees.arrays((args, kwargs)))
        value: Any = None
        results: Callable[[], Sequence[mx.array]] | None = None
        failure = None

        def forward(*args: Any, **kwargs: Any) -> Any:
            nonlocal value, results, failure
            inputs = trees.arrays((args, kwargs))
            variables = trees.arrays(
                [[args[k] for k in positions], [kwargs[key] for key in kwargs if key in names]]
            )
            value = fun(*args, **kwargs)
            loss = value[0] if with_value and isinstance(value, tuple) and value else value
            if not isinstance(loss, mx.array) or loss.ndim > 0 or not variables:
                return value
            values = trees.arrays(value) if with_value else []
            try:
                if not all(mx.issubdtype(x.dtype, mx.inexact) for x in (loss, *variables)):
                    raise Unsupported("it is differentiated in integers")
                if outer:
                    arrays = [*values, *outer.gradient(loss, variables)]
                    results = arrays.copy
                else:
                    results = programs.prepare(loss, variables, values, inputs, is_traced)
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


class _Programs:
    """The optimized gradients of one function, by its graph. Closures may change between calls."""

    def __init__(self, exact: bool) -> None:
        self.exact = exact
        self.modules: dict[Hashable, Module] = {}

    def prepare(
        self,
        loss: mx.array,
        variables: list[mx.array],
        values: list[mx.array],
        inputs: list[mx.array],
        is_traced: bool,
    ) -> Callable[[], Sequence[mx.array]]:
        """A function that gives the values, then the gradients. Call it once MLX stops tracing."""
        # The exporter would take evaluated scalars that happen to be equal for one and the same.
        if any(start_evaluation([x]) for x in inputs):
            raise Unsupported("it evaluates arrays that depend on its arguments")
        traced = read([*values, loss, *variables], inputs=inputs, tables=False)
        _refuse_foreign_tracers(traced, inputs)
        gradient = Node("Gradient", (), traced.outputs[len(values) :])
        gradients = [gradient.result(variable.type) for variable in gradient.inputs[1:]]
        graph = Graph([*traced.outputs[: len(values)], *gradients])

        operands = graph.operands()
        key = (graph.fingerprint(), is_traced, current_target()["device"])
        module = self.modules.pop(key, None)
        if module is None:
            module = rewrite(graph, exact=self.exact, differentiable=is_traced)
            module.traced(*operands)  # If a call fails, it must fail while MLX can take over.
        self.modules[key] = module
        if len(self.modules) > _MAX_PROGRAMS:
            del self.modules[next(iter(self.modules))]
        return functools.partial(module.main, *operands)


def _refuse_foreign_tracers(graph: Graph, inputs: list[mx.array]) -> None:
    """An outer `mx.grad` follows a copy of its argument, and the program would bypass that copy."""
    handles = {id(x) for x in inputs}
    derived: set[Array] = {x for x in graph.leaves if id(x.leaf) in handles}
    for node in graph.nodes:
        if not derived.isdisjoint(node.inputs):
            derived.update(node.outputs)
        elif node.name == "Copy":
            raise Unsupported(
                "it closes over an array that another transform has traced; make it an argument"
            )
