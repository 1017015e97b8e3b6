"""Makes first calls in worker processes, to fill the compilers' disk caches or to time them."""

import contextlib
import multiprocessing
import os
import shutil
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

import measure
from forms import LIBRARY, Setup
from workloads import COPY, REGISTRY

T = TypeVar("T")

# A workload's name and a form.
Task = tuple[str, str]
# The seconds that each task's first call took, or why it failed.
Outcomes = dict[Task, float | str]

# A peer is slow to import, so each worker keeps to one library while that has tasks left.
PREFERENCES = ["mlx", "torch", "mlx", "jax", "mlx", "torch", "mlx", "mlx"]

CACHE_VARIABLES = [
    "CUDA_CACHE_PATH",
    "MLX_CPU_CACHE_DIR",
    "MLX_PTX_CACHE_DIR",
    "RESTRIDE_CACHE_DIR",
    "TMPDIR",
]
# Two threads may have built the same kernel, and must not write its file at once.
COPYING = threading.Lock()


def first_call(task: Task, setup: Setup) -> float | str:
    name, form = task
    workload = COPY if name == COPY.name else REGISTRY[name]
    try:
        library, compiler = setup.library(form), setup.compiler(form)
        arguments = library.arguments(workload, setup.scale)
        start = time.perf_counter()
        results = measure.Call(library, compiler(workload.function), arguments).run()
        seconds = time.perf_counter() - start
        if form == "jax":
            # JAX compiles this too.
            for array in results:
                library.sample(array, measure.METHODS[setup.device].peer_step)
        del arguments, results
        measure.release([library])
    except BaseException as error:
        return measure.describe(error)
    return seconds


def set_variables(variables: Mapping[str, str]) -> None:
    os.environ.update(variables)


class Process:
    """A new process, which keeps its state from one call to the next."""

    def __init__(self, variables: Mapping[str, str]) -> None:
        context = multiprocessing.get_context("spawn")
        self.pool = ProcessPoolExecutor(1, context, set_variables, (variables,))

    def call(self, timeout: float | None, work: Callable[..., T], *arguments: Any) -> T | str:
        """The result, or why there is none. A call that takes too long ends the process."""
        try:
            identifier = self.pool.submit(os.getpid).result()
            return self.pool.submit(work, *arguments).result(timeout)
        except TimeoutError:
            os.kill(identifier, signal.SIGKILL)
            return f"no result in {timeout} s"
        # A panic in Rust is no Exception.
        except BaseException as error:
            if isinstance(error, KeyboardInterrupt):
                raise
            return measure.describe(error)

    def close(self) -> None:
        self.pool.shutdown()


class Worker:
    """A process that is replaced after a failure, since one on a GPU spoils all later calls."""

    def __init__(self, setup: Setup, variables: Mapping[str, str]) -> None:
        self.setup, self.variables = setup, variables
        self.process = Process(variables)

    def run(self, task: Task) -> float | str:
        outcome = self.process.call(None, first_call, task, self.setup)
        if isinstance(outcome, str):
            self.process.close()
            self.process = Process(self.variables)
        return outcome


def run_all(
    tasks: list[Task],
    setup: Setup,
    jobs: int,
    variables: Mapping[str, str],
    tries: int,
    meanwhile: Callable[[], None] = lambda: None,
) -> Outcomes:
    pending, lock, start = list(tasks), threading.Lock(), time.perf_counter()
    outcomes: Outcomes = {}

    def take(library: str) -> Task | None:
        with lock:
            if not pending:
                return None
            task = next((task for task in pending if LIBRARY[task[1]] == library), pending[0])
            pending.remove(task)
            return task

    def work(place: int) -> None:
        worker = Worker(setup, variables)
        while task := take(PREFERENCES[place % len(PREFERENCES)]):
            for _ in range(tries):
                outcomes[task] = outcome = worker.run(task)
                if isinstance(outcome, float):
                    break
            note = f"{outcome:.1f} s" if isinstance(outcome, float) else outcome
            sys.stderr.write(f"[{time.perf_counter() - start:.0f} s] {' '.join(task)}: {note}\n")
        worker.process.close()

    with ThreadPoolExecutor(jobs) as threads:
        try:
            working = threads.map(work, range(jobs))
            meanwhile()
            list(working)
        finally:
            # After an interrupt, no thread is to take another task.
            with lock:
                pending.clear()
    return outcomes


def warm_caches(
    names: list[str], forms: list[str], setup: Setup, jobs: int, meanwhile: Callable[[], None]
) -> Outcomes:
    # Form by form, so that two forms that share MLX's kernels do not build them at the same time.
    tasks = [(name, form) for form in forms for name in names]
    # A first try can fail on memory that other workers hold, or on a cache entry half written.
    return run_all(tasks, setup, jobs, {}, tries=2, meanwhile=meanwhile)


@contextlib.contextmanager
def empty_caches(kept: list[str]) -> Iterator[dict[str, str]]:
    """Variables that name empty caches. Afterwards, those in `kept` join this process's own."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as root:
        variables = {name: str(Path(root, name.lower())) for name in CACHE_VARIABLES}
        for folder in variables.values():
            os.mkdir(folder, 0o700)
        yield variables
        with COPYING:
            for name in kept:
                shutil.copytree(variables[name], os.environ[name], dirs_exist_ok=True)


def with_empty_caches(names: list[str], form: str, setup: Setup, jobs: int) -> Outcomes:
    # MLX's CUDA kernels take too long to build twice.
    with empty_caches(kept=["MLX_PTX_CACHE_DIR"]) as variables:
        return run_all([(name, form) for name in names], setup, jobs, variables, tries=1)
