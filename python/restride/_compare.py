"""`restride.compare`."""

import dataclasses
import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import mlx.core as mx

from . import _kernels
from ._loader import MLX_ARITHMETIC, Module, Target, current_target, load
from ._native import Program, optimize
from ._transforms import trees
from ._transforms.capture.graph import Graph
from ._transforms.compile import Tracer, tracer_of
from ._transforms.fallback import CaptureError, Fallback
from ._transforms.options import Options
from ._transforms.rewrite import rewrite
from ._transforms.tracing import would_compile
from ._trial import data

_TIMING_SECONDS = 1.0
_LEAST_TURNS, _MOST_TURNS = 3, 200


@dataclass(frozen=True, kw_only=True, repr=False)
class Comparison:
    """What `restride.compare` measured. The figures that start with `mlx_` are `mx.compile`'s."""

    __module__ = "restride"

    seconds: float
    """The median time of a call, until its results are ready."""
    mlx_seconds: float
    first_call_seconds: float
    """With the caches on disk as they were."""
    mlx_first_call_seconds: float
    peak_bytes: int
    """The most memory that a call took, beyond what was held before it."""
    mlx_peak_bytes: int
    difference: float
    """The largest absolute difference, in the results and in the state that a call updates."""
    kernels: int
    """The number of different generated kernels."""

    @property
    def speedup(self) -> float:
        """Above 1 if restride is faster."""
        return self.mlx_seconds / self.seconds

    def __repr__(self) -> str:
        def row(title: str, theirs: float, ours: float, unit: float) -> str:
            return f"{title:16}{theirs / unit:12,.3f}{ours / unit:12,.3f}"

        return "\n".join(
            [
                f"restride runs at {self.speedup:.2f} times the speed of mx.compile.",
                f"{'':16}{'mx.compile':>12}{'restride':>12}",
                row("a call, ms", self.mlx_seconds, self.seconds, 1e-3),
                row("the first, s", self.mlx_first_call_seconds, self.first_call_seconds, 1),
                row("peak, MiB", self.mlx_peak_bytes, self.peak_bytes, 2**20),
                f"Largest difference: {self.difference:.3g}. Generated kernels: {self.kernels}.",
            ]
        )


def compare(
    fun: Callable[..., Any] | Program,
    /,
    *args: Any,
    kwargs: Mapping[str, Any] | None = None,
    inputs: object = None,
    outputs: object = None,
    mlx: str | None = None,
    device: str | None = None,
    avoid: Sequence[str] = (),
    exact: bool = False,
    kernels: bool | None = None,
    **options: Any,
) -> Comparison:
    """Runs `fun(*args)` under `mx.compile` and under `restride.compile`, and measures both.

    It takes what `restride.explain` takes, but the target must be the current one. Every call
    starts from the same state and random key, which are left as they were. It resets MLX's record
    of peak memory. A `Program` is compared with itself as written, on made-up arguments if it is
    given none.

    Raises:
        CaptureError: if the function cannot be optimized.
    """
    target = current_target()
    if (mlx or target["mlx"], device or target["device"]) != (target["mlx"], target["device"]):
        raise ValueError(f"restride.compare runs here: MLX {target['mlx']} on {target['device']}")
    if not would_compile():
        raise CaptureError("restride cannot compare while compilation is off, or in a transform")
    target["avoid"] += avoid
    if isinstance(fun, Program):
        if kwargs or inputs is not None or outputs is not None:
            raise TypeError("restride.compare takes no keywords or state with a Program")
        generates = kernels is not False and _kernels.are_generated_for(target["device"])
        return _compare_program(fun, args, target, exact=exact, kernels=generates, **options)
    if not callable(fun):
        raise TypeError(f"restride.compare needs a function or a Program, not {type(fun).__name__}")

    finite = options.pop("assume_finite", False)
    own = tracer_of(fun, inputs, outputs, exact=exact, kernels=kernels, assume_finite=finite)
    function, inputs, outputs, kwargs = own.fun, own.inputs, own.outputs, dict(kwargs or {})
    tracer = _Keeper(function, inputs, outputs, own.options, strict=True)
    tracer.more = {**options, "avoid": [*target["avoid"], *MLX_ARITHMETIC]}

    def form(traced: Callable[..., Any]) -> Callable[[], Any]:
        # MLX keys its cache by the function object.
        compiled = mx.compile(lambda *a, **k: traced(*a, **k), inputs, outputs)

        def call() -> Any:
            result = compiled(*args, **kwargs)
            for cause in tracer.failures.values():
                if not isinstance(cause, Exception):
                    raise cause
                raise Fallback("compile", function, strict=True).error(cause) from cause
            return [result, outputs]

        return call

    state = [inputs, outputs]
    put_back, restore = trees.contents(state), trees.snapshot(state)
    try:
        return _measure(form(function), form(tracer), restore, lambda: tracer.module)
    finally:
        restore()
        put_back()


class _Keeper(Tracer):
    """Keeps the module that it makes."""

    more: dict[str, Any]
    """For `optimize`."""
    module: Module | None = None

    def rewrite(self, graph: Graph, options: Options) -> Module:
        count = len(graph.outputs)
        module = rewrite(graph, options, **self.more)
        self.module = module
        return dataclasses.replace(module, traced=lambda *x: module.traced(*x)[:count])


def _compare_program(
    program: Program, args: Sequence[Any], target: Target, **options: Any
) -> Comparison:
    args = args or data.arguments_in_bounds(program, {}, target) or args
    written = load(optimize(program, budget=0, **target))
    modules: list[Module] = []

    def optimized() -> Any:
        if not modules:
            modules.append(load(optimize(program, **target, **options)))
        return modules[0].main(*args)

    return _measure(partial(written.main, *args), optimized, lambda: None, lambda: modules[0])


def _measure(
    theirs: Callable[[], Any],
    ours: Callable[[], Any],
    restore: Callable[[], Any],
    module: Callable[[], Module | None],
) -> Comparison:
    def run(form: Callable[[], Any]) -> tuple[float, list[mx.array]]:
        mx.eval(restore())
        start = time.perf_counter()
        results = form()
        mx.eval(results)
        return time.perf_counter() - start, trees.arrays(results)

    def peak(form: Callable[[], Any]) -> int:
        mx.eval(restore())
        mx.synchronize()
        mx.reset_peak_memory()
        held = mx.get_active_memory()
        run(form)
        return max(0, mx.get_peak_memory() - held)

    (our_first, got), (their_first, wanted) = run(ours), run(theirs)
    difference = max(map(_difference, got, wanted), default=0.0)
    del got, wanted
    turns: list[list[float]] = []
    deadline = time.perf_counter() + _TIMING_SECONDS
    while len(turns) < _LEAST_TURNS or (
        len(turns) < _MOST_TURNS and time.perf_counter() < deadline
    ):
        turns.append([run(form)[0] for form in (theirs, ours)])
    their_seconds, our_seconds = map(statistics.median, zip(*turns, strict=True))
    made = module()
    return Comparison(
        seconds=our_seconds,
        mlx_seconds=their_seconds,
        first_call_seconds=our_first,
        mlx_first_call_seconds=their_first,
        peak_bytes=peak(ours),
        mlx_peak_bytes=peak(theirs),
        difference=difference,
        kernels=len(made.traced.__globals__.get("_KERNELS", ())) if made else 0,
    )


def _difference(a: mx.array, b: mx.array) -> float:
    """Infinite where only one of them is NaN."""
    if a.size == 0:
        return 0.0
    if mx.issubdtype(a.dtype, mx.integer):  # A float may not tell them apart.
        gaps = mx.maximum(a, b).astype(mx.uint64) - mx.minimum(a, b).astype(mx.uint64)
        return float(gaps.astype(mx.float32).max())
    is_same = (a == b) | ((a != a) & (b != b))
    if a.dtype not in (mx.float64, mx.complex64):
        a, b = a.astype(mx.float32), b.astype(mx.float32)
    gap = mx.abs(a - b)
    return float(mx.where(is_same, 0, mx.where(mx.isnan(gap), mx.inf, gap)).max())
