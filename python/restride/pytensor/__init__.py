"""A PyTensor mode. After this import, `pytensor.function(..., mode="RESTRIDE")` works."""

from pytensor.compile.mode import MLX, Mode, register_mode

from . import _processes
from ._linker import RestrideLinker, sources

__all__ = ["RESTRIDE", "RestrideLinker", "sources"]

RESTRIDE = Mode(RestrideLinker(), MLX.provided_optimizer)
"""PyTensor's rewrites for MLX, then restride."""

register_mode("RESTRIDE", RESTRIDE)
_processes.prepare()
