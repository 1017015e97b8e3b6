"""What happens when a function cannot be optimized."""

import warnings
from collections.abc import Callable
from typing import Any


class CaptureError(RuntimeError):
    """A function cannot be optimized, and `strict=True` forbids leaving it to MLX."""

    __module__ = "restride"


class FallbackWarning(UserWarning):
    """A function cannot be optimized, and runs under MLX's own transform."""

    __module__ = "restride"


class Unsupported(Exception):
    """The graph holds something that would not survive the trip. The text says what."""


_warned: set[str] = set()


def warn_once(outcome: str, cause: object) -> None:
    """Warns the first time that this process comes to an outcome, whatever the cause."""
    if outcome not in _warned:
        _warned.add(outcome)
        warnings.warn(f"{outcome}: {cause}", FallbackWarning, stacklevel=3)


class Fallback:
    """Tells the caller of one transformed function that it was left to MLX."""

    def __init__(self, transform: str, function: Callable[..., Any], strict: bool) -> None:
        self._transform = transform
        self._function = getattr(function, "__qualname__", type(function).__qualname__)
        self._strict = strict
        self._has_warned = False

    def report(self, cause: Exception) -> None:
        """Raises if strict, and otherwise warns, once. Call it from the transformed function."""
        if self._strict:
            raise self.error(cause) from cause
        if not self._has_warned:
            self._has_warned = True
            message = self._message(cause, f", which runs under mx.{self._transform}")
            warnings.warn(message, FallbackWarning, stacklevel=3)

    def error(self, cause: Exception) -> CaptureError:
        return CaptureError(self._message(cause, ""))

    def _message(self, cause: Exception, outcome: str) -> str:
        reason = cause if isinstance(cause, Unsupported) else f"{type(cause).__name__}: {cause}"
        return f"restride.{self._transform} cannot optimize {self._function}{outcome}: {reason}"
