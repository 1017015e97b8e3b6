"""Programs that run as bare kernels on another library's memory, with no call of MLX's."""

from __future__ import annotations

import logging
from typing import NamedTuple

from . import _launch
from ._kernels import are_allowed
from ._loader import Target
from ._native import Error, Launcher, Launches, Optimized, Program
from ._trial import machine
from ._trial.kernels import tried


class Direct(NamedTuple):
    launches: Launches
    kernels: list[Launcher]


def direct(optimized: Optimized, target: Target, *, exact: bool, gpu: int = 0) -> Direct | None:
    """None if the program needs an op of MLX's, or one of its kernels cannot be used."""
    device = target["device"]
    if device == "metal" or not are_allowed():
        return None
    try:
        launches = optimized._launches()
        if launches is None or not (machine.is_tested(device) or _pass(launches, target, exact)):
            return None
        if device == "cpu":
            return Direct(launches, launches.build_for_cpu())
        return Direct(launches, launches.build_for_cuda(gpu, _launch.capability()))
    except Error as cause:
        logging.getLogger("restride").debug("kernels cannot run without MLX: %s", cause)
        return None


def _pass(launches: Launches, target: Target, exact: bool) -> bool:
    """Whether each kernel passes its trial."""
    dtype = _launch.mlx_dtype
    kernels = [
        _launch.Kernel(
            name, source, [(shape, dtype(x)) for shape, x in types], blocks, threads, adds
        )
        for name, source, types, blocks, threads, adds in launches.kernels
    ]
    ops = _launch.build(target["device"], kernels)

    def programs() -> list[tuple[str, Program]]:
        return [(kernel.name, x) for kernel, x in zip(kernels, launches.programs(), strict=True)]

    return tried(kernels, ops, programs, target, exact=exact, tune=False) == ops
