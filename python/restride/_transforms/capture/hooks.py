"""Puts a recording between the traced function and those of MLX's that it cannot export."""

import contextlib
import functools
import itertools
import threading
from collections.abc import Callable, Iterator
from typing import Any

import mlx.core as mx

from .. import trees
from .outline import outline
from .recording import Recording, blanks, without_elements, without_vjp

_HIDDEN = frozenset(["Contiguous", "CrossEntropy"])
"""What an `mx.fast` call may make on a GPU, and the exporter refuses."""


def _contiguous(recording: Recording, real: Any, x: Any, /, *args: Any, **options: Any) -> Any:
    result = real(x, *args, **options)
    if not isinstance(x, mx.array):
        return result
    arguments = (*args, *options.items())
    return recording.add("Contiguous", x, [x], arguments, lambda x: real(x, *args, **options))


def _as_function(
    real: Any, args: Any, options: Any
) -> tuple[list[mx.array], Any, Callable[..., Any]]:
    """A call's arrays, its arguments without them, and the call as a function of the arrays."""
    operands = trees.arrays((args, options))
    template = trees.rebuilt((args, options), iter([mx.array(0) for _ in operands]))

    def call(*operands: mx.array, **more: Any) -> Any:
        args, options = trees.rebuilt(template, iter(operands))
        return real(*args, **options | more)

    return operands, template, call


def _fast(recording: Recording, real: Any, /, *args: Any, **options: Any) -> Any:
    operands, template, call = _as_function(real, args, options)
    trial = call(*(mx.zeros(x.shape, x.dtype) for x in operands))
    if _HIDDEN.isdisjoint(box.label for box in outline({"trial": trial}).values()):
        return call(*operands)
    unfused = without_vjp(call(*operands, stream=mx.cpu))
    return recording.add("Fast", unfused, operands, (real.__name__, repr(template)), call)


def _collective(recording: Recording, real: Any, x: Any, /, **options: Any) -> Any:
    result = real(x, **options)
    group = options.get("group") or mx.distributed.init()
    if group.size() == 1 or not recording.is_compiling:
        return result
    x = x if isinstance(x, mx.array) else mx.array(x)
    # Each model has the gradient that MLX gives the collective.
    if result.shape == x.shape:
        model = without_elements(x)
    elif result.size > x.size:
        parts = [x if rank == group.rank() else mx.stop_gradient(x) for rank in range(group.size())]
        model = without_elements(mx.stack(parts).reshape(result.shape))
    else:
        (model,) = blanks([result], x)
    order = (len(recording.stand_ins),)
    return recording.add("Collective", model, [x], order, lambda x: real(x, **options))


def _invert(recording: Recording, real: Any, x: Any, /, **options: Any) -> Any:
    if not isinstance(x, mx.array) or not mx.issubdtype(x.dtype, mx.integer):
        return real(x, **options)
    return mx.bitwise_xor(x, mx.array(-1).astype(x.dtype), **options)


def _is_usual(stream: Any) -> bool:
    device = mx.default_device()
    return bool(stream == (mx.default_stream(device) if isinstance(stream, mx.Stream) else device))


def _stream(recording: Recording, real: Any, /, *args: Any, **options: Any) -> Any:
    recording.changes_stream |= not all(map(_is_usual, (*args, *options.values())))
    return real(*args, **options)


def _op(recording: Recording, real: Any, /, *args: Any, **options: Any) -> Any:
    """Keeps an op on the stream that it was given, which MLX does not export."""
    result = real(*args, **options)
    if options.get("stream") is None or _is_usual(options["stream"]):
        return result
    operands, template, call = _as_function(real, args, options)
    if not operands:
        return result
    # Calls are told apart by their text, which for a NumPy array is cut short.
    recording.changes_stream |= any(
        hasattr(each, "__array_interface__") for each in trees.walk(template)
    )

    def stand_in(k: int, model: mx.array) -> mx.array:
        arguments = (real.__name__, repr(template), k)
        return recording.add(
            "OnStream", model, operands, arguments, lambda *x: trees.arrays(call(*x))[k]
        )

    return trees.rebuilt(result, itertools.starmap(stand_in, enumerate(trees.arrays(result))))


_COLLECTIVES = ("all_sum", "all_max", "all_min", "all_gather", "sum_scatter")
_FAST = ("cross_entropy", "scaled_dot_product_attention")
_STREAMS = ("stream", "set_default_device", "set_default_stream")
_HOOKS: list[tuple[Any, str, Callable[..., Any]]] = [
    (mx, "bitwise_invert", _invert),
    (mx.array, "__invert__", _invert),
    (mx, "contiguous", _contiguous),
]
_HOOKS += [(mx, name, _stream) for name in _STREAMS]
_HOOKS += [(mx.distributed, name, _collective) for name in _COLLECTIVES]
_HOOKS += [(mx.fast, name, _fast) for name in _FAST if hasattr(mx.fast, name)]
# `mx.linalg` is always replayed on the CPU, and a second call of `mx.random` would draw anew.
_HOOKS += [
    (module, name, _op)
    for module in (mx, mx.fft)
    for name, function in vars(module).items()
    if "stream: " in (function.__doc__ or "").partition("\n")[0]
    and name not in ("bitwise_invert", "contiguous", "load")
]

_thread = threading.local()
lock = threading.RLock()
"""Held while a function is traced."""


def current() -> Recording | None:
    """This thread's recording, if there is one."""
    return getattr(_thread, "recording", None)


def pass_on(*, exact: bool, kernels: bool) -> None:
    """Tells the trace that this call is part of, if any, what its options forbid."""
    if recording := current():
        recording.is_exact |= exact
        recording.allows_kernels &= kernels


@functools.cache
def _hooked(real: Any, hook: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(real)
    def call(*args: Any, **options: Any) -> Any:
        recording = current()
        return hook(recording, real, *args, **options) if recording else real(*args, **options)

    return call


@contextlib.contextmanager
def record(recording: Recording | None) -> Iterator[None]:
    """Hooks MLX's functions for the time being. Other threads' calls go straight through."""
    with lock, contextlib.ExitStack() as undo:
        depth = getattr(_thread, "depth", 0)
        for module, name, hook in _HOOKS if depth == 0 else ():
            real = getattr(module, name)
            undo.callback(setattr, module, name, real)
            setattr(module, name, _hooked(real, hook))
        undo.callback(vars(_thread).update, depth=depth, recording=current())
        vars(_thread).update(depth=depth + 1, recording=recording)
        yield
