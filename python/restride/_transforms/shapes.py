"""How much a compiled function spends on each set of shapes."""

from __future__ import annotations

import contextlib
import math
import threading
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import mlx.core as mx

from .._loader import current_target
from . import trees
from .as_written import make_safe
from .capture import hooks
from .capture.read import read
from .capture.survey import Survey
from .fallback import Unsupported
from .switches import can_leave_unfused, unfused
from .tracer import Tracer
from .tracing import only_under_mlx

T = TypeVar("T")

_FREE_SHAPES = 4
"""So many get kernels without question, as for a first step, a last batch and an evaluation."""

_CALLS_FOR_KERNELS = 64
"""Fewer calls seldom repay a build."""

_FEW_PRIMITIVES = 200
"""Fewer are rewritten in a few hundredths of a second."""

_BYTES_IN_A_REWRITE = {"cpu": 1 << 20, "metal": 1 << 24, "cuda": 1 << 27}
"""About what a device writes in the tenth of a millisecond that rewriting one primitive takes."""

_LAUNCHES_IN_A_REWRITE = 16
"""About how many small ops MLX runs in that time."""

_CALLS_FOR_A_TRACE = 16
"""A shapeless function is optimized for shapes that come so often."""


@dataclass
class _Family:
    """The calls that MLX would serve with one shapeless trace."""

    is_shape_bound: bool = False
    structure: str | None = None
    general: Callable[..., Any] | None = None
    """MLX's shapeless function, once two traces have had the same structure."""
    has_shapes: bool = False


@dataclass
class _Visits:
    """The calls with one set of shapes, dtypes and constants."""

    count: int = 0
    is_traced: bool = False
    is_rare: bool = False
    calls_as_written: int | None = None
    """How many are served by the first trace, if that was left as it was written."""
    family: _Family | None = None
    """None where the shapes are optimized from their first call."""
    general: Callable[..., Any] | None = None


def _table(tracer: Tracer, make: Callable[[], T], shapeless: bool = False) -> Callable[..., T]:
    """Gives one object for all the calls that share an entry in MLX's cache."""
    # MLX aborts if it drops a compiled function while it clears a cache, so that holds only keys.
    key = only_under_mlx(lambda *a, **k: object(), tracer.inputs, None, shapeless)
    values: dict[object, T] = defaultdict(make)
    return lambda args, kwargs: values[key(*args, **kwargs)]


def _calls_as_written(outputs: list[mx.array]) -> int:
    """How many calls MLX's own graph should serve. If any, the graph is made ready for that."""
    try:
        survey = Survey(outputs)
    except Unsupported:
        return 0
    if survey.count < _FEW_PRIMITIVES or not (can_leave_unfused() and make_safe(survey)):
        return 0
    # Once the calls have taken as long as a rewrite would, that is no great loss.
    rewrite = survey.count * _BYTES_IN_A_REWRITE[current_target()["device"]]
    return math.ceil(1 / (survey.bytes / rewrite + 1 / _LAUNCHES_IN_A_REWRITE))


class _Ledger:
    """Traces with kernels, unless the earlier shapes were too seldom used to repay theirs."""

    def __init__(self, tracer: Tracer) -> None:
        self.tracer, self.calls, self.traces = tracer, 0, 0
        self.thread = threading.local()

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        is_rare = self.traces >= _FREE_SHAPES and self.calls < _CALLS_FOR_KERNELS * self.traces
        self.traces += 1
        if not (is_rare and (first_call := vars(self.thread).pop("first_call", None))):
            return self.tracer(*args, **kwargs)
        visits, until_compiled = first_call
        visits.is_rare = True

        def leaves_alone(outputs: list[mx.array]) -> bool:
            # Under `shapeless=True`, MLX's own function has served the earlier calls.
            if calls := _calls_as_written(outputs) if visits.count == 1 else 0:
                until_compiled.enter_context(hooks.lock)  # Another trace would set the mode back.
                until_compiled.enter_context(unfused())
                visits.calls_as_written = calls
            return calls > 0

        return self.tracer.in_haste(args, kwargs, leaves_alone)


class Shapes:
    """Optimizes for each set of shapes. A rare one gets more of that as it comes again."""

    def __init__(self, tracer: Tracer) -> None:
        self._tracer, self._ledger = tracer, _Ledger(tracer)
        self._first = only_under_mlx(self._ledger, tracer.inputs, tracer.outputs)
        self._with_kernels = tracer.compiled(tracer)
        self._rewritten = tracer.compiled(lambda *args, **kwargs: tracer.in_haste(args, kwargs))
        self._visits = _table(tracer, _Visits)

    def call(self, args: Any, kwargs: Any) -> Any:
        """Raises `NotCompiling`, before it does anything, where MLX would not compile."""
        if self._ledger.traces < _FREE_SHAPES:
            result = self._first(*args, **kwargs)
            self._ledger.calls += 1
            return result
        return self._optimized(self._visit(args, kwargs), args, kwargs)

    def _visit(self, args: Any, kwargs: Any) -> _Visits:
        visits = self._visits(args, kwargs)
        visits.count += 1
        return visits

    def _optimized(self, visits: _Visits, args: Any, kwargs: Any) -> Any:
        self._ledger.calls += 1
        if not visits.is_traced:
            result = self._trace(visits, args, kwargs)
            visits.is_traced = True
            return result
        if visits.is_rare and visits.count >= _CALLS_FOR_KERNELS:
            return self._with_kernels(*args, **kwargs)
        if visits.calls_as_written is not None and visits.count > visits.calls_as_written:
            return self._rewritten(*args, **kwargs)
        return self._first(*args, **kwargs)

    def _trace(self, visits: _Visits, args: Any, kwargs: Any) -> Any:
        restore = trees.snapshot([self._tracer.inputs, self._tracer.outputs])
        with contextlib.ExitStack() as until_compiled:
            self._ledger.thread.first_call = visits, until_compiled
            until_compiled.callback(vars(self._ledger.thread).clear)
            try:
                return self._first(*args, **kwargs)
            except Exception:
                if not visits.calls_as_written:
                    raise
        # MLX refuses some graphs that it takes once they are rewritten.
        visits.calls_as_written = 0
        restore()
        return self._rewritten(*args, **kwargs)


class AnyShapes(Shapes):
    """Optimizes for the first shapes and for those that repeat, and leaves the rest to MLX."""

    def __init__(self, tracer: Tracer) -> None:
        super().__init__(tracer)
        self._families = _table(tracer, _Family, shapeless=True)

    def call(self, args: Any, kwargs: Any) -> Any:
        visits = self._visit(args, kwargs)
        if visits.count == 1:
            joined = self._families(args, kwargs)
            visits.family, joined.has_shapes = joined if joined.has_shapes else None, True
        family = visits.family
        if family and visits.count < _CALLS_FOR_A_TRACE and not self._tracer.needs_shapes:
            if general := visits.general or family.general:
                return general(*args, **kwargs)
            if not family.is_shape_bound:
                restore = trees.snapshot([self._tracer.inputs, self._tracer.outputs])
                try:
                    return self._try_shapeless(visits, family, args, kwargs)
                except Exception:  # Such as a slice, whose shape MLX cannot work out.
                    family.is_shape_bound = True
                    restore()
        return self._optimized(visits, args, kwargs)

    def _try_shapeless(self, visits: _Visits, family: _Family, args: Any, kwargs: Any) -> Any:
        """A new trace, which is right for these shapes even if the function looks at them."""
        tracer, structures = self._tracer, []

        def traced(*args: Any, **kwargs: Any) -> Any:
            inputs = trees.arrays((args, kwargs, tracer.inputs))
            result = tracer.fun(*args, **kwargs)
            structures.append(_structure(trees.arrays([result, tracer.outputs]), inputs))
            return result

        general = tracer.compiled(traced, shapeless=True)
        result = general(*args, **kwargs)
        visits.general = general
        if family.structure is None:
            family.structure = structures[0]
        elif family.structure == structures[0]:
            family.general = general
        else:
            family.is_shape_bound = True
        return result


def _structure(outputs: list[Any], inputs: list[Any]) -> str:
    """All of a graph but the shapes that follow from those of its inputs."""
    graph = read(outputs, inputs=inputs)
    positions = {id(x): k for k, x in enumerate(inputs)}
    leaves = [positions.get(id(x.leaf), (x.type, x.elements)) for x in graph.leaves]
    return repr([leaves, graph.wiring()])
