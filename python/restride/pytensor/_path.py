"""What earlier calls recorded, as a tree that branches where later work depends on a value."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

Key = Hashable
"""A variable, or any other name for an array of a call, NumPy's or MLX's."""


@dataclass(frozen=True, eq=False)
class Fixed:
    """An argument of a step that is the same in every call."""

    value: Any


class Step(NamedTuple):
    """`results = function(*arguments)`. A list of keys unpacks the result, and None drops it."""

    function: Callable[..., Any]
    arguments: Sequence[Key | Fixed]
    results: Key | list[Key] = None
    source: str | None = None
    """The Python source of the function, if it is a program."""


class Path:
    """Steps to run in order. Then the call is done, or a question's answer says what is next."""

    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.branches: dict[Hashable, Path] = {}
        self.run: Callable[..., tuple[Path | None, Any]] = lambda *stored: (None, None)
        """Takes what the call has stored so far. Gives the next path and what is stored by then,
        or no path and the outputs, or neither where nothing has been recorded."""

    def all_steps(self) -> Iterator[Step]:
        """The steps of every branch."""
        paths = [self]
        for path in paths:
            yield from path.steps
            paths.extend(path.branches.values())


class Recorder:
    """Runs a call while extending the tree.

    The same answers lead to the same steps, so a step that is there already is not made again.
    """

    def __init__(self, path: Path, arguments: dict[Key, Any]) -> None:
        self.stored = arguments
        self._enter(path)

    def run(self, step: Step) -> None:
        """Runs a step, now and in each later call that comes this way."""
        self.run_made(lambda: step)

    def run_made(self, make: Callable[[], Step]) -> None:
        """As `run`, for a step that is costly to make."""
        if self._position == len(self._path.steps):
            self._path.steps.append(make())
        step = self._path.steps[self._position]
        self._position += 1
        result = self._call(step)
        if isinstance(step.results, list):
            self.stored.update(zip(step.results, result, strict=True))
        elif step.results is not None:
            self.stored[step.results] = result

    def ask(self, question: Step) -> Any:
        """The answer in this call. What is recorded next serves only calls with that answer."""
        answer, path = self._call(question), self._path
        code = _Code(self._given, path.steps)
        branch = f"{code.name(Fixed(path.branches.get))}({code.call(question)})"
        stored = code.names(list(self.stored))
        path.run = code.function(f"next = {branch}", f"return next, next and [{stored}]")
        self._enter(path.branches.setdefault(answer, Path()))
        return answer

    def finish(self, outputs: list[Key]) -> list[Any]:
        code = _Code(self._given, self._path.steps)
        self._path.run = code.function(f"return None, [{code.names(outputs)}]")
        return [self.stored[key] for key in outputs]

    def _enter(self, path: Path) -> None:
        self._path, self._position, self._given = path, 0, list(self.stored)

    def _call(self, step: Step) -> Any:
        values = (x.value if isinstance(x, Fixed) else self.stored[x] for x in step.arguments)
        return step.function(*values)


class _Code:
    """Steps as one Python function. A loop over them would cost as much as a small graph."""

    def __init__(self, parameters: list[Key], steps: list[Step]) -> None:
        self._names: dict[Key, str] = {}
        self._globals: dict[str, Any] = {}
        self._lines = [f"def run({self.names(parameters)}):"]
        for step in steps:
            if isinstance(step.results, list):
                self._lines.append(f"[{self.names(step.results)}] = {self.call(step)}")
            else:
                self._lines.append(f"{self.name(step.results)} = {self.call(step)}")

    def name(self, key: Key) -> str:
        name = self._names.setdefault(key, f"v{len(self._names)}")
        if isinstance(key, Fixed):
            self._globals[name] = key.value
        return name

    def names(self, keys: Sequence[Key]) -> str:
        return ", ".join(map(self.name, keys))

    def call(self, step: Step) -> str:
        return f"{self.name(Fixed(step.function))}({self.names(step.arguments)})"

    def function(self, *ending: str) -> Any:
        exec("\n    ".join([*self._lines, *ending]), self._globals)
        return self._globals["run"]
