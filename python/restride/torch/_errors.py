"""What is raised for a graph that cannot be translated."""

from collections.abc import Mapping


class NotCovered(Exception):
    """One node cannot be translated. The message says why."""


class UnsupportedError(NotImplementedError):
    """An exported program has ops that restride does not cover."""

    ops: dict[str, str]
    """The name of each such op, such as `aten.nonzero.default`, and the reason."""

    def __init__(self, ops: Mapping[str, str]) -> None:
        super().__init__(ops)
        self.ops = dict(ops)

    def __str__(self) -> str:
        lines = "".join(f"\n  {op}: {reason}" for op, reason in self.ops.items())
        return f"restride does not cover these ops of the program:{lines}"
