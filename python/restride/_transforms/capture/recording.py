"""Calls that MLX cannot export, recorded while `restride.compile` traces a function.

Each leaves a stand-in in the graph: an `mx.depends` on its operands, whose results have the right
types. A graph with stand-ins must be rewritten or thrown away, and never run.
"""

from __future__ import annotations

import contextlib
import copy
import functools
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import mlx.core as mx

from ..tracing import placeholder

_GUARD = placeholder()


class StandIn(NamedTuple):
    name: str
    arguments: tuple[Any, ...]
    function: Callable[[mx.array], mx.array] | None
    anchor: mx.array
    """The first result of the `mx.depends`, whose last inputs are the operands."""
    operand_count: int


@dataclass
class Recording:
    """The stand-ins of one trace, in the order of the calls."""

    stand_ins: list[StandIn] = field(default_factory=list)
    changes_stream: bool = False

    def _add(
        self,
        name: str,
        models: list[mx.array],
        operands: list[mx.array],
        arguments: tuple[Any, ...] = (),
        function: Callable[[mx.array], mx.array] | None = None,
    ) -> list[mx.array]:
        """Results with the types of `models`, to which MLX's vjp hands on their cotangents."""
        # Any other stand-in has the wrong elements, so evaluating it must fail.
        guard = [] if name == "Contiguous" else [_GUARD]
        results: list[mx.array] = mx.depends(models, [*guard, *operands])
        anchor = copy.copy(results[0])
        self.stand_ins.append(StandIn(name, arguments, function, anchor, len(operands)))
        return results

    def gradient(self, loss: mx.array, variables: list[mx.array]) -> list[mx.array]:
        """The gradients of the loss, which the builder will work out."""
        return self._add("Gradient", _without_vjp(variables, loss), [loss, *variables])


def _without_vjp(models: list[mx.array], origin: mx.array) -> list[mx.array]:
    """Arrays of the models' types, through which MLX refuses to differentiate."""
    (pair,) = mx.depends([mx.zeros(2, mx.float16)], [origin])
    number = pair.view(mx.float32).squeeze()
    return [mx.broadcast_to(number.astype(model.dtype), model.shape) for model in models]


def _contiguous(recording: Recording, real: Any, x: Any, *args: Any, **options: Any) -> Any:
    result = real(x, *args, **options)
    if not isinstance(x, mx.array):
        return result
    arguments = (*args, *options.items())
    return recording._add("Contiguous", [x], [x], arguments, lambda x: real(x, *args, **options))[0]


def _collective(recording: Recording, real: Any, x: Any, **options: Any) -> Any:
    result = real(x, **options)
    group = options.get("group") or mx.distributed.init()
    if group.size() == 1:
        return result
    x = x if isinstance(x, mx.array) else mx.array(x)
    if result.shape == x.shape:
        model = x
    elif result.size > x.size:
        parts = [x if rank == group.rank() else mx.stop_gradient(x) for rank in range(group.size())]
        model = mx.stack(parts).reshape(result.shape)
    else:
        (model,) = _without_vjp([result], x)
    order = (len(recording.stand_ins),)
    return recording._add("Collective", [model], [x], order, lambda x: real(x, **options))[0]


def _stream(recording: Recording, real: Any, stream: Any) -> Any:
    device = mx.default_device()
    usual = mx.default_stream(device) if isinstance(stream, mx.Stream) else device
    recording.changes_stream |= stream != usual
    return real(stream)


_COLLECTIVES = ("all_sum", "all_max", "all_min", "all_gather", "sum_scatter")
_HOOKS: list[tuple[Any, str, Callable[..., Any]]] = [
    (mx, "contiguous", _contiguous),
    (mx, "stream", _stream),
    *((mx.distributed, name, _collective) for name in _COLLECTIVES),
]

_thread = threading.local()
_lock = threading.RLock()


def current() -> Recording | None:
    """This thread's recording, if there is one."""
    return getattr(_thread, "recording", None)


def _hooked(real: Any, hook: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(real)
    def call(*args: Any, **options: Any) -> Any:
        recording = current()
        return hook(recording, real, *args, **options) if recording else real(*args, **options)

    return call


@contextlib.contextmanager
def record(recording: Recording) -> Iterator[None]:
    """Hooks MLX's functions for the time being. Other threads' calls go straight through."""
    with _lock, contextlib.ExitStack() as undo:
        for module, name, hook in _HOOKS:
            real = getattr(module, name)
            undo.callback(setattr, module, name, real)
            setattr(module, name, _hooked(real, hook))
        undo.callback(setattr, _thread, "recording", current())
        _thread.recording = recording
        yield
