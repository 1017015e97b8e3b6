"""Times several forms of one computation against each other."""

import time
from collections.abc import Callable, Sequence

import mlx.core as mx

_ENOUGH_TURNS, _ENOUGH_SECONDS = 9, 0.03
"""It takes both, since a call of microseconds is the noisiest."""


def best_seconds(forms: Sequence[Callable[[], object]], budget: float) -> list[float]:
    """The least time of a call of each form, after one that builds what it needs.

    They take turns for up to `budget` seconds, but twice at least. Other work on the machine
    only ever adds time, so the least is the steadiest figure.
    """
    for form in forms:
        seconds(form)
    start = time.perf_counter()
    turns: list[list[float]] = []
    while True:
        turns.append([seconds(form) for form in forms])
        spent = time.perf_counter() - start
        has_enough = len(turns) >= _ENOUGH_TURNS and spent >= _ENOUGH_SECONDS
        if has_enough or (len(turns) >= 2 and spent >= budget):
            return [min(times) for times in zip(*turns, strict=True)]


def seconds(form: Callable[[], object]) -> float:
    start = time.perf_counter()
    mx.eval(form())
    return time.perf_counter() - start
