"""What an emitted module with generated kernels needs when it is traced.

Users keep emitted modules, so the names here that those use stay as they are.
"""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import mlx.core as mx

from ._launch import Kernel, Op, build
from ._loader import load
from ._native import Error, Program, optimize
from ._transforms.fallback import FallbackWarning

__all__ = ["Kernel", "Source"]

Traced = Callable[..., tuple[mx.array, ...]]

_MAX_SIZES = 16
"""A program with symbolic sizes gets kernels for this many sets of them, since each is a build."""

_has_warned = False


def are_allowed() -> bool:
    return os.environ.get("RESTRIDE_KERNELS") != "0"


def are_generated_for(device: str) -> bool:
    return device in ("cpu", "cuda") and are_allowed()


class Source:
    """The program that a module was made from, with the options that `optimize` had."""

    def __init__(
        self, lines: Sequence[str], host: Mapping[str, Callable[..., Any]], **options: Any
    ) -> None:
        self._lines, self._host, self._options = lines, host, options
        self._ops: list[Op] | None = None
        self._specialized: dict[tuple[Any, ...], Traced] = {}

    def build(self, kernels: Sequence[Kernel]) -> list[Op] | None:
        """A function for each of the module's kernels, or None if MLX's ops must run."""
        global _has_warned
        if not are_allowed():
            return None
        try:
            self._ops = self._ops or build(self._options["device"], kernels)
        except Error as cause:
            if not _has_warned:
                _has_warned = True
                message = f"restride cannot use generated kernels, so MLX's own ops run: {cause}"
                warnings.warn(message, FallbackWarning, stacklevel=2)
        return self._ops

    @cached_property
    def without_kernels(self) -> Traced:
        return load(optimize(self._program, **self._options), self._host).traced

    def specialized(self, *inputs: mx.array | int) -> Traced | None:
        """The program with kernels for the sizes of these inputs, or None if it gets no more."""
        sizes = tuple((x,) if isinstance(x, int) else tuple(x.shape) for x in inputs)
        if not are_allowed():
            return None
        if sizes not in self._specialized and len(self._specialized) < _MAX_SIZES:
            optimized = optimize(self._program._at_sizes(sizes), **self._options, kernels=True)
            self._specialized[sizes] = load(optimized, self._host).traced
        return self._specialized.get(sizes)

    @cached_property
    def _program(self) -> Program:
        return Program.parse("\n".join(self._lines))
