"""Tries each kernel against MLX's own ops, on a kind of device that restride was not tested on."""

import functools
import logging
import re
import time
from collections.abc import Callable, Sequence

import mlx.core as mx

from .. import _progress
from .._launch import Kernel, Op, gpu
from .._loader import Target, load
from .._native import Error, Program, keep_verdict, optimize, verdict
from .._transforms.fallback import warn_once
from . import data, machine, timing

_log = logging.getLogger("restride")

GOOD, SLOW, UNTRIED = "good", "slower than MLX's ops", "not tried"
"""Any other verdict says what is wrong."""

_MOST_SECONDS = 60.0
"""For the kernels of one program. The others wait for the next process."""

_LEAST_TIMED_BYTES = 1 << 20
"""A kernel with less data saves launches, whatever the device."""

_SLOWER = 1.25

_CAST = re.compile(r"\b[iu](32|64)_from_f(32|64)\(")
"""That of a float to an integer. Out of range, its result is unspecified and may differ."""

_REPORT = (
    "Please report this to restride's maintainers, with the output of `restride probe --kernels`"
)


def tried(
    kernels: Sequence[Kernel],
    ops: Sequence[Op],
    programs: Callable[[], list[tuple[str, Program]]],
    target: Target,
    *,
    exact: bool,
    tune: bool,
) -> list[Op]:
    """The ops, with MLX's own in place of each kernel that has not passed.

    `programs` gives the name of each kernel, with what it computes.
    """

    @functools.cache
    def trials() -> list[Trial]:
        named = programs()
        if [name for name, _ in named] != [kernel.name for kernel in kernels]:
            raise Error("they come from another release of restride, and cannot be tried here")
        return [Trial(program, target, exact=exact) for _, program in named]

    deadline, place = time.monotonic() + _MOST_SECONDS, machine.description(target["device"])
    usable = []
    for k, (kernel, op) in enumerate(zip(kernels, ops, strict=True)):
        question = f"kernel {kernel}, {'timed' if tune else 'checked'} on {place}"
        answer = verdict(question) or UNTRIED
        if answer == UNTRIED and time.monotonic() < deadline:
            with _progress.stage(f"trying kernel {k + 1} of {len(kernels)}"):
                answer = trials()[k].verdict(kernel, op, tune=tune)
            keep_verdict(question, answer)
        _log.debug("%s is %s", kernel.name, answer)
        if answer not in (GOOD, SLOW, UNTRIED):
            cause = f"{kernel.name} {answer}, on {place}. {_REPORT}."
            warn_once("A generated kernel failed its trial, so MLX's own ops run for it", cause)
        usable.append(op if answer == GOOD else trials()[k].stand_in)
    return usable


class Trial:
    """What one kernel must compute."""

    def __init__(self, program: Program, target: Target, *, exact: bool = False) -> None:
        self._program, self._target, self._exact = program, target, exact
        self._device = target["device"]

    @functools.cached_property
    def stand_in(self) -> Op:
        """MLX's ops. Like a kernel, they fuse with nothing else and give row-major results."""
        traced = load(optimize(self._program, exact=self._exact, **self._target)).traced
        return lambda *operands: [*map(mx.contiguous, traced(*map(mx.contiguous, operands)))]

    def verdict(self, kernel: Kernel, op: Op, *, tune: bool) -> str:
        # The oracle takes no short cut, such as MLX's own long sums.
        careful: Target = {**self._target, "avoid": []}
        plain = optimize(self._program, check_bounds=True, budget=0, **careful)
        _, peak_bytes, _ = plain._forecast()
        # Uncompiled, MLX stores each value. The comparison has temporaries too.
        if 4 * peak_bytes > machine.spare_bytes(self._device):
            return UNTRIED
        # Negative numbers reach more branches, but make many functions NaN.
        spreads = (data.UNIT,) if _CAST.search(kernel.source) else (data.POSITIVE, data.SIGNED)
        try:
            with mx.stream(mx.cpu if self._device == "cpu" else gpu()):
                if fault := self._fault(op, load(plain).traced, spreads):
                    return fault
                return SLOW if tune and self._is_slow(op) else GOOD
        except RuntimeError as cause:
            if machine.is_out_of_memory(cause):
                return UNTRIED
            raise

    def _fault(
        self, op: Op, reference: Callable[..., Sequence[mx.array]], spreads: Sequence[range]
    ) -> str | None:
        # A last digit may tip the rounding to 16 bits, wherever in the kernel that is.
        share = 2**-6 if "float16" in str(self._program) else 2**-10
        for spread in spreads:
            operands = data.arguments(self._program, spread)
            try:
                results = op(*operands)
                mx.eval(results)
            except (RuntimeError, ValueError) as cause:
                if machine.is_out_of_memory(cause):
                    raise
                return f"does not build or run ({' '.join(str(cause).split())[:300]})"
            for k, (got, wanted) in enumerate(zip(results, reference(*operands), strict=False)):
                if wrong := _disagreements(got, wanted, share):
                    return f"gives {wrong} wrong elements of {got.size} in result {k}"
        return None

    def _is_slow(self, op: Op) -> bool:
        operands = data.arguments_in_bounds(self._program, {}, self._target)
        if operands is None or sum(x.nbytes for x in operands) < _LEAST_TIMED_BYTES:
            return False
        # Elsewhere MLX takes seconds to build a fused kernel.
        plain = mx.compile(self.stand_in) if self._device == "metal" else self.stand_in
        own, other = timing.best_seconds([lambda: op(*operands), lambda: plain(*operands)], 0.1)
        return own > _SLOWER * other


def _disagreements(got: mx.array, wanted: mx.array, share: float) -> int:
    """How many elements differ, if they are floats, by more than this share of their size."""
    if not mx.issubdtype(got.dtype, mx.inexact):
        return int((got != wanted).sum())
    if got.dtype.size == 2:
        got, wanted = got.astype(mx.float32), wanted.astype(mx.float32)
    size = mx.where(mx.isfinite(mx.abs(wanted)), mx.abs(wanted), 0)
    # A sum whose terms cancel is as uncertain as a typical element.
    is_near = mx.abs(got - wanted) <= share * (size + size.mean()) + 1e-5
    return int((~(is_near | (got == wanted) | ((got != got) & (wanted != wanted)))).sum())
