"""Checks that the forms of one workload agree, and times them."""

import contextlib
import gc
import random
import statistics
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import mlx.core as mx
from forms import LIBRARY, Setup
from libraries import Library
from report import Result
from workloads import Workload
from workloads.base import Array, Function

# The largest difference allowed, as a share of the largest value. MLX rounds to bfloat16 after each
# op, and the peers only when they store. CUDA multiplies matrices with ten bits of mantissa.
TOLERANCE = {"float32": 1e-4, "bfloat16": 3e-2}
MATMUL_TOLERANCE = 2e-2


@dataclass(frozen=True)
class Method:
    # Calls that are queued before one wait.
    burst: int
    # Seconds of rest before a turn, in which the last form's idle threads stop spinning.
    pause: float
    # A turn repeats its burst until this many seconds have passed.
    turn: float
    # A peer's results cross the host to be checked, so only elements this far apart do.
    peer_step: int


METHODS = {
    "cpu": Method(burst=1, pause=0.02, turn=0.03, peer_step=1),
    "gpu": Method(burst=20, pause=0, turn=0, peer_step=101),
}


@dataclass(frozen=True)
class Call:
    library: Library
    function: Function
    arguments: list[Array]

    def run(self, count: int = 1) -> list[Array]:
        """Queues that many calls, waits, and returns the arrays of the last."""
        for _ in range(count - 1):
            self.library.queue(self.function(*self.arguments))
        result = self.library.queue(self.function(*self.arguments))
        self.library.wait(result)
        return list(result) if isinstance(result, tuple | list) else [result]

    def turn(self, method: Method) -> list[float]:
        """The seconds per call in each burst of one turn."""
        time.sleep(method.pause)
        times: list[float] = []
        while not times or sum(times) * method.burst < method.turn:
            start = time.perf_counter()
            self.run(method.burst)
            times.append((time.perf_counter() - start) / method.burst)
        return times


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())[:400]}"


@contextlib.contextmanager
def noting_failure(result: Result, form: str) -> Iterator[None]:
    try:
        yield
    # A panic in Rust is no Exception.
    except BaseException as error:
        if isinstance(error, KeyboardInterrupt):
            raise
        result.failures[form] = describe(error)


def signature(arrays: list[Array]) -> list[tuple[Any, ...]]:
    return [(str(x.dtype).rpartition(".")[2], *x.shape) for x in arrays]


def check(workload: Workload, wanted: list[mx.array], got: list[mx.array]) -> None:
    tolerance = max(TOLERANCE[workload.dtype], MATMUL_TOLERANCE * (workload.needs == "matmul"))
    for place, (want, have) in enumerate(zip(wanted, got, strict=True)):
        difference, largest = mx.abs(have - want), mx.abs(want).max()
        if not (difference <= tolerance * largest).all():
            share = float(difference.max() / largest)
            raise ValueError(f"result {place} is off by {share:.2g} of its largest value")


def first_calls(
    workload: Workload, forms: list[str], setup: Setup, result: Result
) -> dict[str, Call]:
    """Compiles each form, and returns those that agree with the first one that runs."""
    calls: dict[str, Call] = {}
    arguments: dict[str, list[Array]] = {}
    reference: tuple[Library, list[Array]] | None = None
    for form in forms:
        with noting_failure(result, form):
            library = setup.library(form)
            if LIBRARY[form] not in arguments:
                arguments[LIBRARY[form]] = library.arguments(workload, setup.scale)
            call = Call(library, setup.compiler(form)(workload.function), arguments[LIBRARY[form]])
            got = call.run()
            if reference is None:
                reference = library, got
                operands = zip(call.arguments, workload.operands(setup.scale), strict=True)
                read = [array for array, operand in operands if operand.is_read]
                result.bytes = sum(array.nbytes for array in read + got)
            else:
                source, wanted = reference
                if signature(got) != signature(wanted):
                    raise ValueError(f"the results are {signature(got)}, not {signature(wanted)}")
                step = 1 if LIBRARY[form] == "mlx" else METHODS[setup.device].peer_step
                check(
                    workload,
                    [source.sample(x, step) for x in wanted],
                    [library.sample(x, step) for x in got],
                )
            calls[form] = call
    return calls


def time_in_turns(calls: dict[str, Call], method: Method, turns: int, result: Result) -> None:
    times: dict[str, list[float]] = {form: [] for form in calls}
    order, shuffler = list(calls), random.Random(result.name)
    # The extra first turn fills the libraries' pools of memory, and does not count.
    for turn in range(1 + turns):
        shuffler.shuffle(order)
        for form in order:
            if form not in result.failures:
                with noting_failure(result, form):
                    seconds = calls[form].turn(method)
                    times[form] += seconds if turn else []
    for form in calls:
        if form not in result.failures:
            result.seconds[form] = statistics.median(times[form])


def release(libraries: list[Library]) -> None:
    gc.collect()
    # The compilers leave many objects behind, which would slow each later collection.
    gc.freeze()
    for library in libraries:
        library.release()


def measure(
    workload: Workload, forms: list[str], setup: Setup, turns: int, failures: dict[str, str]
) -> Result:
    """Forms that are in `failures` are not tried again. With no turns, nothing is timed."""
    result = Result(workload.name, workload.needs, failures=dict(failures))
    calls = first_calls(workload, [form for form in forms if form not in failures], setup, result)
    libraries = [call.library for call in calls.values()]
    # The check leaves buffers of CUDA's managed memory in MLX's pool, where timed calls must not
    # find them.
    release(libraries)
    if turns:
        time_in_turns(calls, METHODS[setup.device], turns, result)
    calls.clear()
    release(libraries)
    return result
