"""A translated program with its options, which is optimized once for all processes."""

import functools
from typing import Any

from .. import _tf32
from .._kept import kept
from .._loader import Host, Module, load_source
from .._native import Optimized, Program, optimize


class Form:
    """`settings` go to `optimize`."""

    def __init__(self, program: Program, host: Host, *, is_kept: bool, **settings: Any) -> None:
        self._program, self.host, self._settings = program, host, settings
        if is_kept:
            emitted = kept(f"the module for {sorted(settings.items())} of {program}", self._emit)
        else:
            emitted = self._emit()
        source, self._may_use_tf32, forecast = emitted
        self.source: str = source
        # As the cost model expects them. The builds are those of MLX's fused kernels.
        self.seconds, self.peak_bytes, self.builds = forecast

    @functools.cached_property
    def optimized(self) -> Optimized:
        return optimize(self._program, **self._settings)

    def _emit(self) -> tuple[str, bool, tuple[float, float, int]]:
        return self.optimized.python(), self.optimized.may_use_tf32, self.optimized._forecast()

    def load(self, *, tune: bool = True) -> Module:
        if self._may_use_tf32 and _tf32.is_in_use():
            _tf32.warn_once()
        return load_source(self.source, self.host, tune=tune)
