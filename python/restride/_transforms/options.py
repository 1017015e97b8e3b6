"""The keywords of `restride.compile` and `restride.grad` that decide what the optimizer may do."""

from __future__ import annotations

from dataclasses import dataclass, replace


@dataclass(frozen=True, kw_only=True)
class Options:
    exact: bool = False
    kernels: bool = True
    tune: bool = False
    assume_finite: bool = False
    is_kept: bool = True
    """Whether the module goes into the cache on disk. Those of rare shapes would crowd it."""

    def calling(self, inner: Options) -> Options:
        """Those of a function that calls one with `inner`, whose promises must hold too."""
        exact, kernels = self.exact or inner.exact, self.kernels and inner.kernels
        return replace(self, exact=exact, kernels=kernels)
