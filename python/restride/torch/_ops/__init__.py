"""The translation of each ATen op, one module a family."""

from . import (
    adaptive,
    attention,
    convolutions,
    creation,
    elementwise,
    layers,
    pooling,
    reads,
    reductions,
    shapes,
    storage,
    updates,
)
from .context import LOWERINGS, Context, Target
from .idioms import recognise

__all__ = [
    "LOWERINGS",
    "Context",
    "Target",
    "adaptive",
    "attention",
    "convolutions",
    "creation",
    "elementwise",
    "layers",
    "pooling",
    "reads",
    "recognise",
    "reductions",
    "shapes",
    "storage",
    "updates",
]
