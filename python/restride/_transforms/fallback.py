"""What happens when a function cannot be optimized."""

from __future__ import annotations

import inspect
import linecache
import sys
import warnings
from collections.abc import Callable
from types import FrameType
from typing import Any, NamedTuple


class CaptureError(RuntimeError):
    """A function cannot be optimized, and `strict=True` forbids leaving it to MLX."""

    __module__ = "restride"


class FallbackWarning(UserWarning):
    """A function cannot be optimized, and runs under MLX's own transform."""

    __module__ = "restride"


class CallSite(NamedTuple):
    """Where the user's code makes a call."""

    call: str
    file: str
    line: int

    @staticmethod
    def of(call: str) -> CallSite:
        """The call that is under way, at the innermost line that is not restride's or MLX's."""
        frame = sys._getframe()
        while frame.f_back and _package(frame) in ("restride", "mlx"):
            frame = frame.f_back
        return CallSite(call, frame.f_code.co_filename, frame.f_lineno)

    def __str__(self) -> str:
        source = linecache.getline(self.file, self.line).strip()
        return f"`{self.call}` at {self.file}:{self.line}" + (f"\n    {source}" if source else "")


def _package(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]


class Unsupported(Exception):
    """The function does something that would not survive the trip."""

    def __init__(self, reason: str, advice: str, site: CallSite | None = None) -> None:
        super().__init__(f"{reason}. {advice}." + (f"\nThe call is {site}" if site else ""))


_warned: set[str] = set()


def warn_once(outcome: str, cause: object) -> None:
    """Warns the first time that this process comes to an outcome, whatever the cause."""
    if outcome not in _warned:
        _warned.add(outcome)
        warnings.warn(f"{outcome}: {cause}", FallbackWarning, stacklevel=3)


class Fallback:
    """Tells the caller of one transformed function that it was left to MLX."""

    def __init__(self, transform: str, function: Callable[..., Any], strict: bool) -> None:
        self._transform, self._function, self._strict = transform, function, strict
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
        if not isinstance(cause, Unsupported):
            cause = Unsupported(
                f"{type(cause).__name__}: {str(cause).rstrip('.')}",
                "If MLX itself runs the function, this is a fault of restride's: please report it "
                "with the traceback that `strict=True` gives",
            )
        name = getattr(self._function, "__qualname__", type(self._function).__qualname__)
        if code := getattr(inspect.unwrap(self._function), "__code__", None):
            name += f" ({code.co_filename}:{code.co_firstlineno})"
        return f"restride.{self._transform} cannot optimize {name}{outcome}: {cause}"
