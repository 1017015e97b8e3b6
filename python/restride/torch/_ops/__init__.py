"""The translation of each ATen op, one module a family."""

from . import creation, elementwise, layers, reads, reductions, shapes, storage, updates, windows
from .context import LOWERINGS, Context
from .idioms import recognise

__all__ = [
    "LOWERINGS",
    "Context",
    "creation",
    "elementwise",
    "layers",
    "reads",
    "recognise",
    "reductions",
    "shapes",
    "storage",
    "updates",
    "windows",
]
