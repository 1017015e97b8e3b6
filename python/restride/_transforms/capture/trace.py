"""One run of the user's function, which can be taken back."""

import functools
from collections.abc import Callable
from typing import Any

import mlx.core as mx

from .. import trees
from ..fallback import CallSite
from ..options import Options
from ..switches import inlining
from .graph import Graph
from .hooks import current, record
from .read import read
from .recording import Recording


class Trace:
    """Runs a function on MLX's tracers. `state` has the containers that it may change."""

    def __init__(
        self, fun: Callable[..., Any], args: Any, kwargs: Any, state: Any, *, is_compiling: bool
    ) -> None:
        self._fun = fun
        self._restore = trees.snapshot((args, kwargs, state))
        self._recording = Recording(is_compiling)
        if enclosing := current():  # It will come across this trace's primitives.
            self._recording.custom = enclosing.custom
        try:
            with record(self._recording), inlining():
                self.result = fun(*args, **kwargs)
                return
        except Exception:
            if not self._recording.stand_ins:
                raise
        # MLX may have refused a stand-in. If not, the error will come again.
        self.result = self.as_written()

    def limit(self, options: Options) -> Options:
        """The options, less what those of the functions that were called forbid."""
        return functools.reduce(Options.calling, self._recording.called, options)

    @property
    def has_stand_ins(self) -> bool:
        return bool(self._recording.stand_ins)

    def graph(self, outputs: list[mx.array], **options: Any) -> Graph:
        """The graph of arrays that the run made. The options are those of `read`."""
        return read(outputs, self._recording, **options)

    def site(self, kind: str) -> CallSite | None:
        """Where the function first made a call of this kind."""
        return self._recording.sites.get(kind)

    def undo(self) -> None:
        """Puts the state back."""
        self._restore()

    def as_written(self) -> Any:
        """A result that MLX can use. It takes a second run if the first left stand-ins."""
        if self._recording.stand_ins:
            self._recording.stand_ins.clear()
            args, kwargs, _ = self._restore()
            self._recording.is_compiling = False
            with record(self._recording), inlining():
                self.result = self._fun(*args, **kwargs)
        return self.result
