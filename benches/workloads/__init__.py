"""Programs as people write them. Each takes one of the modules in `namespaces` as `xp`."""

from . import (
    audio,
    classic,
    dense,
    geometry,
    images,
    losses,
    norms,
    physics,
    resampling,
    sequence,
    sparse,
    statistics,
    vision,
)
from .base import COPY, REGISTRY, Operand, Workload

__all__ = [
    "COPY",
    "REGISTRY",
    "Operand",
    "Workload",
    "audio",
    "classic",
    "dense",
    "geometry",
    "images",
    "losses",
    "norms",
    "physics",
    "resampling",
    "sequence",
    "sparse",
    "statistics",
    "vision",
]
