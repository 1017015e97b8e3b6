"""Programs as people write them, each beside the fastest form known for it."""

from . import audio, classic, dense, physics, sequence, statistics, vision
from .base import REGISTRY, Workload

__all__ = [
    "REGISTRY",
    "Workload",
    "audio",
    "classic",
    "dense",
    "physics",
    "sequence",
    "statistics",
    "vision",
]
