"""What earlier calls recorded, as a tree that branches where later work depends on a value."""

from collections.abc import Callable, Hashable, Iterator
from typing import Any

Slots = dict[Hashable, Any]
"""The arrays of one call, NumPy's or MLX's: by variable, and each output by its position."""

Step = Callable[[Slots], None]
Question = Callable[[Slots], Hashable]


class Path:
    """Steps to run in order. Then the call is done, or the answer to a question says what is next.

    A path with neither end is one whose trace an exception cut short.
    """

    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.is_done = False
        self.question: Question | None = None
        self.branches: dict[Hashable, Path] = {}

    def replay(self, slots: Slots) -> bool:
        """Runs the call, and tells whether it reached the end."""
        path: Path | None = self
        while path is not None:
            for step in path.steps:
                step(slots)
            if path.question is None:
                return path.is_done
            path = path.branches.get(path.question(slots))
        return False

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

    def __init__(self, path: Path, slots: Slots) -> None:
        self.slots = slots
        self._path = path
        self._position = 0

    def run(self, step: Step) -> None:
        """Runs a step, now and in each later call that comes this way."""
        self.run_made(lambda: step)

    def run_made(self, make: Callable[[], Step]) -> None:
        """As `run`, for a step that is costly to make."""
        if self._position == len(self._path.steps):
            self._path.steps.append(make())
        self._path.steps[self._position](self.slots)
        self._position += 1

    def ask(self, question: Callable[[Slots], Any]) -> Any:
        """The answer in this call. What is recorded next serves only calls with that answer."""
        answer = question(self.slots)
        self._path.question = question
        self._path = self._path.branches.setdefault(answer, Path())
        self._position = 0
        return answer

    def finish(self) -> None:
        self._path.is_done = True
