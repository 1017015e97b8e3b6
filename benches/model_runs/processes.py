"""Gives each case a new process, so that a first call is one, and a crash costs only its row."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

from workers import Process, empty_caches

from . import measurements
from .results import Result

KEPT_CACHES = ["MLX_CPU_CACHE_DIR", "MLX_PTX_CACHE_DIR", "RESTRIDE_CACHE_DIR"]


def is_short_of_memory(failure: str) -> bool:
    return any(word in failure.lower() for word in ("memory", "alloc"))


@dataclass(frozen=True)
class Runner:
    jobs: int
    # The seconds that one call in a worker may take.
    timeout: float | None
    start: float = field(default_factory=time.perf_counter)

    def log(self, text: str) -> None:
        sys.stderr.write(f"[{time.perf_counter() - self.start:.0f} s] {text}\n")

    def first_calls(self, results: list[Result], caches: str) -> None:
        """With caches that are "empty" or "full". Any other word only names a pass to fill them."""

        def call(result: Result, form: str) -> None:
            figures = result.forms[form]
            with contextlib.ExitStack() as stack:
                is_empty = caches == "empty"
                process = Process(
                    stack.enter_context(empty_caches(KEPT_CACHES)) if is_empty else {}
                )
                stack.callback(process.close)
                outcome = process.call(self.timeout, measurements.first_call, result.case, form)
            figures.failure = outcome if isinstance(outcome, str) else None
            if isinstance(outcome, float) and caches in ("empty", "full"):
                figures.first_call_seconds[caches] = outcome
            note = figures.failure or f"{outcome:.1f} s"
            self.log(f"{result.case}, {form}, {caches} caches: {note}")

        # Training takes longest, so it starts first.
        ordered = sorted(results, key=lambda result: result.case.task != "training")
        pending = [(result, form) for result in ordered for form in result.running()]
        for jobs in (self.jobs, (self.jobs + 3) // 4):
            with ThreadPoolExecutor(jobs) as threads:
                list(threads.map(lambda pair: call(*pair), pending))
            # Other workers may have held the memory, so these are tried again among fewer.
            pending = [
                (result, form)
                for result, form in pending
                if is_short_of_memory(result.forms[form].failure or "")
            ]

    def advance(
        self, process: Process, result: Result, work: Callable[..., Result], *arguments: Any
    ) -> None:
        if not result.running():
            return
        outcome = process.call(self.timeout, work, result, *arguments)
        if isinstance(outcome, str):
            for form in result.running():
                result.forms[form].failure = f"in {work.__name__}: {outcome}"
        else:
            result.forms, result.ops = outcome.forms, outcome.ops

    def measure(self, results: list[Result], turns: int, with_profile: bool) -> Iterator[Result]:
        """Checks several cases at once, and then times each while the others' processes rest."""

        def check(result: Result) -> Process:
            process = Process({})
            self.advance(process, result, measurements.check, with_profile)
            if self.jobs > 1:
                self.log(f"{result.case}: checked")
            return process

        for first in range(0, len(results), self.jobs):
            group = results[first : first + self.jobs]
            with ThreadPoolExecutor(self.jobs) as threads:
                processes = list(threads.map(check, group))
            for result, process in zip(group, processes, strict=True):
                if turns:
                    self.advance(process, result, measurements.time_in_turns, turns)
                if with_profile:
                    self.advance(process, result, measurements.list_kernels)
                yield result
                process.close()
