"""A line on the terminal that says what a slow first call is doing."""

import contextlib
import sys
import threading
import time
from collections.abc import Iterator

_QUIET_SECONDS = 3.0
_REFRESH_SECONDS = 0.25
_ERASE_LINE = "\r\x1b[K"

_thread = threading.local()


@contextlib.contextmanager
def stage(doing: str) -> Iterator[None]:
    """The outermost stage keeps the time, and the innermost one is shown."""
    stages: list[str] = vars(_thread).setdefault("stages", [])
    stages.append(doing)
    is_shown = len(stages) == 1 and sys.stderr is not None and sys.stderr.isatty()
    try:
        with _shown(stages) if is_shown else contextlib.nullcontext():
            yield
    finally:
        stages.pop()


@contextlib.contextmanager
def _shown(stages: list[str]) -> Iterator[None]:
    start, done = time.monotonic(), threading.Event()

    def show() -> None:
        if done.wait(_QUIET_SECONDS):
            return
        while not done.is_set():
            line = f"restride: {stages[-1]} ({time.monotonic() - start:.0f} s)"
            print(_ERASE_LINE + line, end="", file=sys.stderr, flush=True)
            done.wait(_REFRESH_SECONDS)
        print(_ERASE_LINE, end="", file=sys.stderr, flush=True)

    writer = threading.Thread(target=show, daemon=True)
    writer.start()
    try:
        yield
    finally:
        done.set()
        writer.join()
