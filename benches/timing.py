"""Measurements that the benchmarks share. Functions are timed in turns, so drift hits all alike."""

import os
import platform
import random
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import mlx.core as mx

import restride

Call = Callable[[], object]


def use_device(name: str | None) -> str:
    """Selects the device, or keeps MLX's default, and returns its name."""
    if name:
        mx.set_default_device(mx.Device(getattr(mx, name)))
    return "gpu" if mx.default_device() == mx.gpu else "cpu"


def setting() -> str:
    return f"MLX {restride.current_target()['mlx']} on {hardware()}"


def hardware() -> str:
    if mx.default_device() == mx.gpu:
        return str(mx.device_info()["device_name"])
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    return f"{names[0] if names else platform.processor()}, {os.cpu_count()} cores"


def median_seconds(calls: Sequence[Call], seconds: float, turns: int = 9) -> list[float]:
    """The median time of each call, over about `seconds` in all and at least `turns` turns."""
    times: list[list[float]] = [[] for _ in calls]
    # A call finds the caches as the one before left them, so the order changes each turn.
    order, shuffler = list(range(len(calls))), random.Random(0)
    mx.eval([call() for call in calls])
    deadline = time.perf_counter() + seconds
    while len(times[0]) < turns or time.perf_counter() < deadline:
        shuffler.shuffle(order)
        for which in order:
            start = time.perf_counter()
            mx.eval(calls[which]())
            times[which].append(time.perf_counter() - start)
    return [statistics.median(own) for own in times]


def median_seconds_in_runs(calls: Sequence[Call], seconds: float) -> list[float]:
    """As `median_seconds`, for calls that wait for their own results and are made in a loop.

    The first call of each run is not counted, since the one before it was another function's.
    """
    times: list[list[float]] = [[] for _ in calls]
    turns = 5
    for _ in range(turns):
        for own, call in zip(times, calls, strict=True):
            call()
            start = time.perf_counter()
            deadline = start + seconds / turns / len(calls)
            while start < deadline:
                call()
                own.append(time.perf_counter() - start)
                start = time.perf_counter()
    return [statistics.median(own) for own in times]


def warm_up(arguments: Sequence[str], names: Sequence[str], jobs: int) -> None:
    """Runs this script on each name in a process of its own, to fill MLX's kernel cache."""

    def warm(name: str) -> None:
        subprocess.run([sys.executable, sys.argv[0], *arguments, name], capture_output=True)

    with ThreadPoolExecutor(jobs) as pool:
        list(pool.map(warm, names))
