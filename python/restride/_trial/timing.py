"""Times several forms of one computation against each other."""

import time
from collections.abc import Callable, Sequence

import mlx.core as mx

_MOST_TURNS = 9


def best_seconds(forms: Sequence[Callable[[], object]], budget: float) -> list[float]:
    """The least time of a call of each form, after one that builds what it needs.

    They take turns until `budget` seconds have passed, but twice at least. Other work on the
    machine only ever adds time, so the least is the steadiest figure.
    """
    for form in forms:
        seconds(form)
    deadline = time.perf_counter() + budget
    turns: list[list[float]] = []
    while len(turns) < 2 or (len(turns) < _MOST_TURNS and time.perf_counter() < deadline):
        turns.append([seconds(form) for form in forms])
    return [min(times) for times in zip(*turns, strict=True)]


def seconds(form: Callable[[], object]) -> float:
    start = time.perf_counter()
    mx.eval(form())
    return time.perf_counter() - start
