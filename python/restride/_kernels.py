"""What an emitted module with generated kernels needs when it is traced.

Users keep emitted modules, so the names here that those use stay as they are.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import mlx.core as mx

from . import _progress
from ._kept import kept
from ._launch import DEVICES, Kernel, Op, build, end_batch
from ._loader import Host, Target, load
from ._native import Error, Program, optimize
from ._transforms.fallback import warn_once
from ._trial import machine
from ._trial.kernels import tried

__all__ = ["Kernel", "Source", "end_batch"]

Traced = Callable[..., tuple[mx.array, ...]]

MAX_SIZES = 16
"""A program with symbolic sizes gets kernels for this many sets of them, since each is a build."""


def are_allowed() -> bool:
    return os.environ.get("RESTRIDE_KERNELS") != "0"


def are_generated_for(device: str) -> bool:
    return device in DEVICES and are_allowed()


class Source:
    """The program that a module was made from, with the options that `optimize` had."""

    def __init__(self, lines: Sequence[str], host: Host, **options: Any) -> None:
        self._lines, self._host, self._options = lines, host, options
        self.tune = True
        """Whether a trial may time a kernel, besides checking it."""
        self._ops: list[Op] | None = None
        self._specialized: dict[tuple[Any, ...], Traced] = {}

    def build(self, kernels: Sequence[Kernel]) -> list[Op] | None:
        """A function for each of the module's kernels, or None if MLX's ops must run."""
        if not are_allowed():
            return None
        try:
            self._ops = self._ops or self._build(kernels)
        except Error as cause:
            warn_once("restride cannot use generated kernels, so MLX's own ops run", cause)
        return self._ops

    def _build(self, kernels: Sequence[Kernel]) -> list[Op]:
        device = self._options["device"]
        with _progress.stage(f"building {len(kernels)} kernels"):
            ops = build(device, kernels)
        if machine.is_tested(device):
            return ops
        target = Target(mlx=mx.__version__, device=device, avoid=self._options["avoid"])  # type: ignore[attr-defined]
        exact = self._options["exact"]
        return tried(kernels, ops, self._kernel_programs, target, exact=exact, tune=self.tune)

    def _kernel_programs(self) -> list[tuple[str, Program]]:
        def work_out() -> list[tuple[str, str]]:
            optimized = optimize(self._program, **self._options, kernels=True)
            return [(name, str(program)) for name, program in optimized._kernel_programs()]

        # Each process needs them if MLX's ops stand in for one kernel.
        texts = kept(f"the kernels for {self._options} of {self._lines}", work_out)
        return [(name, Program.parse(text)) for name, text in texts]

    @cached_property
    def without_kernels(self) -> Traced:
        return load(optimize(self._program, **self._options), self._host).traced

    def specialized(self, *inputs: mx.array | int) -> Traced | None:
        """The program with kernels for the sizes of these inputs, or None if it gets no more."""
        sizes = tuple((x,) if isinstance(x, int) else tuple(x.shape) for x in inputs)
        if not are_allowed():
            return None
        if sizes not in self._specialized and len(self._specialized) < MAX_SIZES:
            optimized = optimize(self._program._at_sizes(sizes), **self._options, kernels=True)
            self._specialized[sizes] = load(optimized, self._host, tune=self.tune).traced
        return self._specialized.get(sizes)

    @cached_property
    def _program(self) -> Program:
        return Program.parse("\n".join(self._lines))
