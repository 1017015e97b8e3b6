"""Puts a recording between the traced function and MLX, for what a graph does not show."""

import contextlib
import functools
import threading
from collections.abc import Callable, Iterator
from typing import Any

import mlx.core as mx

from .. import trees
from ..fallback import CallSite
from ..options import Options
from ..tracing import is_pending
from .internals import address_of_primitive
from .recording import Recording, blanks, without_elements


def _collective(recording: Recording, real: Any, x: Any, /, **options: Any) -> Any:
    result = real(x, **options)
    group = options.get("group") or mx.distributed.init()
    if group.size() == 1:
        return result
    recording.sites.setdefault("collective", CallSite.of(f"mx.distributed.{real.__name__}"))
    if not recording.is_compiling:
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


def _transfer(recording: Recording, real: Any, /, *args: Any, **options: Any) -> Any:
    recording.sites.setdefault("transfer", CallSite.of(f"mx.distributed.{real.__name__}"))
    return real(*args, **options)


def _evaluation(recording: Recording, real: Any, /, *args: Any, **options: Any) -> Any:
    if not recording.is_compiling and any(map(is_pending, trees.arrays(args))):
        recording.sites.setdefault("evaluation", CallSite.of(real.__name__.strip("_")))
    return real(*args, **options)


def _custom_function(recording: Recording, real: Any, /, *args: Any, **options: Any) -> Any:
    """Tells its primitive from that of `mx.checkpoint`, which has the same name."""
    result = real(*args, **options)
    recording.custom |= {address_of_primitive(y): y for y in trees.arrays(result)}
    return result


_COLLECTIVES = ("all_sum", "all_max", "all_min", "all_gather", "sum_scatter")
_EVALUATIONS = ("item", "tolist", "__bool__", "__float__", "__int__", "__repr__", "__format__")
_HOOKS: list[tuple[Any, str, Callable[..., Any]]] = [
    (mx.custom_function, "__call__", _custom_function),
    (mx, "eval", _evaluation),
    *((mx.array, name, _evaluation) for name in _EVALUATIONS),
    *((mx.distributed, name, _collective) for name in _COLLECTIVES),
    *((mx.distributed, name, _transfer) for name in ("send", "recv", "recv_like")),
]

_thread = threading.local()
lock = threading.RLock()
"""Held while a function is traced."""


def current() -> Recording | None:
    """This thread's recording, if there is one."""
    return getattr(_thread, "recording", None)


def pass_on(options: Options) -> None:
    """Tells the trace that this call is part of, if any, what its options forbid."""
    if recording := current():
        recording.called.add(options)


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
