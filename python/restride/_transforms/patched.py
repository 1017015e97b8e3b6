"""`restride.patched`."""

import contextlib
import functools
from collections.abc import Iterator

import mlx.core as mx

from .compile import compile


@contextlib.contextmanager
def patched(
    *,
    strict: bool = False,
    exact: bool = False,
    kernels: bool = True,
    tune: bool = True,
    assume_finite: bool = False,
) -> Iterator[None]:
    """Makes `mx.compile` stand for `restride.compile`, with these options, in every thread.

    That optimizes code which you do not own. What was compiled inside the block stays optimized
    after it, and what was compiled before stays MLX's.
    """
    before = mx.compile
    vars(mx)["compile"] = functools.partial(
        compile, strict=strict, exact=exact, kernels=kernels, tune=tune, assume_finite=assume_finite
    )
    try:
        yield
    finally:
        vars(mx)["compile"] = before
