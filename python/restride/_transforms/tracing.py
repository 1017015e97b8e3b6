"""Questions about MLX's transforms that its Python API answers only by how it behaves."""

import contextlib
from collections.abc import Iterator

import mlx.core as mx


def _escaped_placeholder() -> mx.array:
    found = []

    def keep(x: mx.array) -> mx.array:
        found.append(x)
        return x

    mx.export_function(lambda record: None, keep, mx.array(0.0))
    return found[0]


PLACEHOLDER = _escaped_placeholder()
"""An array that cannot be evaluated, and that counts as a tracer while any transform traces."""

_token = mx.compile(lambda placeholder: object())
_last_token = None


def would_compile() -> bool:
    """Whether compilation is enabled and no transform is tracing.

    Only then does a compiled function of a tracer return what it has cached.
    """
    global _last_token
    token = _token(PLACEHOLDER)
    if token is _last_token:
        return True
    # Each thread and each stream has a cache entry of its own.
    _last_token = token
    return _token(PLACEHOLDER) is token


@contextlib.contextmanager
def inlining() -> Iterator[None]:
    """Makes compiled functions trace as written, where they would give fused primitives."""
    mx.disable_compile()
    try:
        yield
    finally:
        mx.enable_compile()


def start_evaluation(arrays: list[mx.array]) -> bool:
    """Cuts the arrays off from their graphs, unless one is a tracer that has not been evaluated."""
    try:
        mx.async_eval(arrays)
    except (ValueError, RuntimeError):
        return False
    return True
