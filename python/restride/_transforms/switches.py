"""Settings of the whole process that restride changes while it traces."""

import contextlib
import ctypes
import functools
import gc
from collections.abc import Iterator

import mlx.core as mx

from .tracing import is_compile_enabled


@contextlib.contextmanager
def inlining() -> Iterator[None]:
    """Makes compiled functions trace as written, where they would give fused primitives."""
    if was_enabled := is_compile_enabled():
        mx.disable_compile()
    try:
        yield
    finally:
        if was_enabled:
            mx.enable_compile()


_SET_COMPILE_MODE, _NO_FUSE = "_ZN3mlx4core16set_compile_modeENS0_11CompileModeE", 2
"""Of MLX's public C++ API, which Python's lacks."""


@functools.cache
def can_leave_unfused() -> bool:
    return hasattr(ctypes.PyDLL(mx.__file__), _SET_COMPILE_MODE)


@contextlib.contextmanager
def unfused() -> Iterator[None]:
    """Makes `mx.compile` fuse nothing in the traces that end meanwhile, on any thread."""
    set_mode = ctypes.PyDLL(mx.__file__)[_SET_COMPILE_MODE]
    set_mode.restype = None
    set_mode(_NO_FUSE)
    try:
        yield
    finally:
        mx.enable_compile()


@contextlib.contextmanager
def without_collections() -> Iterator[None]:
    """Pauses Python's collector, which would walk a graph again and again while it is built."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
