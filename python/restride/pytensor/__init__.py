"""A PyTensor mode. After this import, `pytensor.function(..., mode="RESTRIDE")` works."""

import multiprocessing

import mlx.core as mx
from pytensor.compile.mode import MLX, Mode, register_mode

from ._linker import RestrideLinker, sources

__all__ = ["RESTRIDE", "RestrideLinker", "sources"]

RESTRIDE = Mode(RestrideLinker(), MLX.provided_optimizer.including("scan_reduce_trace_no_prealloc"))
"""PyTensor's rewrites for MLX, and the one by which a `Scan` drops unread steps; then restride."""

register_mode("RESTRIDE", RESTRIDE)

# A GPU's driver would not survive the fork of a chain.
if mx.cuda.is_available() and multiprocessing.get_start_method(allow_none=True) is None:
    multiprocessing.set_start_method("spawn")
