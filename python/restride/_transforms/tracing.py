"""Questions about MLX's transforms that its Python API answers only by how it behaves."""

import functools
import itertools
import shutil
import threading
from collections.abc import Callable
from typing import Any

import mlx.core as mx

from .capture.outline import outline

mlx_compile = mx.compile
"""MLX's own, also while `mx.compile` stands for restride's."""

_serials = itertools.count()


def under_mlx(
    fun: Callable[..., Any], inputs: object = None, outputs: object = None, shapeless: bool = False
) -> Callable[..., Any]:
    """`mx.compile`, with a cache that no other function has had or can clear.

    MLX keys it by a function's address, and clears it in only one thread when the function goes.
    """
    compiled = mlx_compile(lambda _, /, *a, **k: fun(*a, **k), inputs, outputs, shapeless)
    return functools.partial(compiled, next(_serials))


def placeholder() -> mx.array:
    """An array that cannot be evaluated. It counts as a tracer until a vjp comes across it."""
    found = []

    def keep(x: mx.array) -> mx.array:
        found.append(x)
        return x

    mx.export_function(lambda record: None, keep, mx.array(0.0))
    return found[0]


_PROBE = placeholder()
_token = mlx_compile(lambda *probe: object())


class _Thread(threading.local):
    may_trace = False
    """Set when `would_compile` is true, which makes the thread ready."""


thread = _Thread()


def would_compile() -> bool:
    """Whether compilation is enabled and no transform is tracing.

    Only then does a compiled function of a tracer return what it has cached.
    """
    if _token(_PROBE) is not _token(_PROBE):
        return False
    if not thread.may_trace:
        # In MLX 0.31.2 a thread's first `mx.compile` clears its cache. Within a trace that crashes.
        mlx_compile(object)
        thread.may_trace = True
    return True


class NotCompiling(BaseException):
    """No handler of a function's own errors is to catch this."""


def only_under_mlx(
    fun: Callable[..., Any], inputs: object, outputs: object, shapeless: bool = False
) -> Callable[..., Any]:
    """As `under_mlx`, but it raises `NotCompiling` unless `would_compile()`.

    To ask that before each call would double what restride adds to it.
    """

    def traced(probe: mx.array, /, *args: Any, **kwargs: Any) -> Any:
        # MLX passes a placeholder of its own if it is compiling.
        if len(set(outline({"sum": probe + _PROBE})["sum"].inputs)) == 1:
            raise NotCompiling
        return fun(*args, **kwargs)

    return functools.partial(under_mlx(traced, inputs, outputs, shapeless), _PROBE)


NO_COMPILER = (
    "MLX compiles nothing on the CPU unless `g++` is on the PATH",
    "Install a C++ compiler",
)


def lacks_compiler() -> bool:
    """Whether MLX cannot compile, which on the CPU it does not tell."""
    return mx.default_device().type == mx.cpu and not _has_compiler()


@functools.cache
def _has_compiler() -> bool:
    return shutil.which("g++") is not None


def is_compile_enabled() -> bool:
    return _token() is _token()


def is_tracing() -> bool:
    """Whether a transform is tracing, on this thread."""
    try:
        mx.async_eval(_PROBE)
    except ValueError:  # It is a tracer.
        return True
    except RuntimeError:  # It has no primitive.
        pass
    return False


def is_shapeless() -> bool:
    """Whether the graph that is being traced will run on other shapes too."""
    # A broadcast then takes its shape from a further operand.
    boxes = outline({"sum": mx.array([0]) + mx.array([0, 0])})
    return any(box.label == "Broadcast" and len(box.inputs) > 1 for box in boxes.values())


def view(x: mx.array) -> mx.array:
    """The same elements, still to be evaluated."""
    return mx.expand_dims(x, 0).squeeze(0)


def is_pending(x: mx.array) -> bool:
    """Whether `x` is a tracer that has not been evaluated. Any other array is evaluated."""
    try:
        mx.async_eval(x)
    except ValueError:
        return True
    return False


def has_elements(x: mx.array) -> bool:
    """Whether `x` can be evaluated, which it then is. Under `mx.compile` and `mx.vmap` few can."""
    try:
        mx.eval(x)
    except (ValueError, RuntimeError):
        return False
    return True
