"""A PyTensor mode. After this import, `pytensor.function(..., mode="RESTRIDE")` works."""

from pytensor.compile.mode import MLX, Mode, register_mode

from . import _processes
from ._linker import RestrideLinker, sources

__all__ = ["RESTRIDE", "RestrideLinker", "sources"]

RESTRIDE = Mode(RestrideLinker(), MLX.provided_optimizer.including("scan_reduce_trace_no_prealloc"))
"""PyTensor's rewrites for MLX, and the one by which a `Scan` drops unread steps; then restride."""

register_mode("RESTRIDE", RESTRIDE)
_processes.prepare()
