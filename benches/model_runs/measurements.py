"""What a worker process does with one case."""

import contextlib
import gc
import time
import warnings
from collections.abc import Iterator

import mlx.core as mx
import timing
from measure import describe

import restride

from . import agreement, profile, steps
from .results import Figures, Result
from .steps import Case, Step

# The steps that `check` made, which stay in its process until they are timed.
ready: dict[str, Step] = {}


@contextlib.contextmanager
def sharing_the_device() -> Iterator[None]:
    """Keeps no pool of freed memory, which other workers may need."""
    limit = mx.set_cache_limit(0)
    yield
    gc.collect()
    mx.synchronize()
    mx.set_cache_limit(limit)


@contextlib.contextmanager
def noting_problems(figures: Figures) -> Iterator[None]:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", restride.FallbackWarning)
        try:
            yield
        # A panic in Rust is no Exception.
        except BaseException as error:
            if isinstance(error, KeyboardInterrupt):
                raise
            figures.failure = describe(error)
    fallbacks = [each.message for each in caught if each.category is restride.FallbackWarning]
    figures.complaints += dict.fromkeys(f"falls back: {message}" for message in fallbacks)


def first_call(case: Case, form: str) -> float:
    """The seconds to trace, optimize, build and run a step whose network is ready."""
    # `check` reports a fallback.
    with sharing_the_device(), warnings.catch_warnings(action="ignore"):
        step = steps.make(case, form)
        start = time.perf_counter()
        mx.eval(step())
        return time.perf_counter() - start


def compile_and_compare(result: Result) -> None:
    wanted = None
    for form in result.running():
        figures = result.forms[form]
        with noting_problems(figures):
            step = steps.make(result.case, form)
            answers = step.answers()
            mx.eval(answers, step.state)
            if form == steps.REFERENCE:
                wanted = answers
            elif wanted:
                figures.errors, complaints = agreement.compare(result.case, wanted, answers)
                figures.complaints += complaints
            ready[form] = step


def check(result: Result, with_profile: bool) -> Result:
    """All that may run beside other workers."""
    with sharing_the_device():
        result.ops = steps.count_ops(result.case)
        compile_and_compare(result)
    if with_profile:
        profile.import_profiler()
    return result


def peak_bytes(step: Step, waits: bool) -> int:
    """With this form's weights, optimizer and batch, and without those of the other forms."""
    own = sum(x.nbytes for x in steps.named_arrays([step.state, step.batch]).values())
    mx.synchronize()
    others = mx.get_active_memory() - own
    mx.reset_peak_memory()
    limit = mx.set_memory_limit(1)
    mx.set_memory_limit(1 if waits else limit)
    mx.eval(step())
    mx.set_memory_limit(limit)
    return mx.get_peak_memory() - others


def time_in_turns(result: Result, turns: int) -> Result:
    # The compilers leave many objects behind, which would slow each later collection.
    gc.freeze()
    medians = timing.median_seconds(list(ready.values()), 0, turns)
    for (form, step), seconds in zip(ready.items(), medians, strict=True):
        result.forms[form].seconds = seconds
        result.forms[form].peak_bytes = peak_bytes(step, result.case.waits)
    return result


def list_kernels(result: Result) -> Result:
    for form, step in ready.items():
        result.forms[form].kernels = profile.kernels(step)
    return result
