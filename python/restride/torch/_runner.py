"""Chooses how a region runs: as bare kernels if it needs nothing of MLX's, and else on MLX."""

import contextlib
import functools
import logging
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch.fx import Node

from .. import Error, Optimized, Program, current_target, load, optimize
from .._direct import direct
from .._kernels import MAX_SIZES
from .._launch import capability
from ._direct_region import DirectRegion
from ._layout import memory_order
from ._region import Region
from ._translate import example, is_number

Run = Callable[..., list[torch.Tensor]]

_log = logging.getLogger("restride.torch")


class Runner:
    """`run` takes a region's inputs and gives its outputs, as tensors."""

    def __init__(
        self,
        program: Program,
        inputs: Sequence[Node],
        outputs: Sequence[Node],
        options: Mapping[str, Any],
    ) -> None:
        self._program, self._inputs, self._outputs = program, inputs, outputs
        self._target, self._options = current_target(), options
        self._device = self._one_device() if options["kernels"] else None
        self._sized: dict[tuple[Any, ...], Run] = {}
        optimized = self._optimized(program)
        if program._input_types() is not None and (region := self._direct(optimized)):
            _log.debug("a region runs as kernels alone:\n%s", optimized.program)
            self.run: Run = region.run
            return
        if _log.isEnabledFor(logging.DEBUG):
            _log.debug("a region has this source for MLX:\n%s", optimized.python())
        self._on_mlx = Region(functools.cache(lambda: load(optimized).main), inputs, outputs).run
        is_dynamic = program._input_types() is None
        self.run = self._run_at_sizes if is_dynamic and self._device else self._on_mlx

    def _one_device(self) -> torch.device | None:
        """That of all the tensors, if the program's kernels suit it."""
        nodes = [node for node in (*self._inputs, *self._outputs) if not is_number(node)]
        devices = {example(node).device for node in nodes}
        if len(devices) != 1 or (device := devices.pop()).type != self._target["device"]:
            return None
        if device.type == "cuda":
            major, minor = torch.cuda.get_device_capability(device)
            return device if 10 * major + minor == capability() else None
        return device

    def _optimized(self, program: Program) -> Optimized:
        return optimize(program, **self._target, **self._options)

    def _direct(self, optimized: Optimized) -> DirectRegion | None:
        if self._device is None:
            return None
        gpu, exact = self._device.index or 0, self._options["exact"]
        found = direct(optimized, self._target, exact=exact, gpu=gpu)
        return found and DirectRegion(found, self._device, self._inputs, self._outputs)

    def _run_at_sizes(self, *args: Any) -> list[torch.Tensor]:
        key = tuple(x if isinstance(x, int) else x.shape for x in args)
        if key not in self._sized and self._device and len(self._sized) < MAX_SIZES:
            sizes = [
                [x] if is_number(node) else [x.shape[k] for k in memory_order(example(node))]
                for x, node in zip(args, self._inputs, strict=True)
            ]
            # If the program refuses these sizes, its source says why.
            with contextlib.suppress(Error):
                if region := self._direct(self._optimized(self._program._at_sizes(sizes))):
                    self._sized[key] = region.run
                else:
                    self._device = None  # other sizes would need MLX too
        return self._sized.get(key, self._on_mlx)(*args)
