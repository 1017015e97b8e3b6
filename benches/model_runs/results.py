"""What is measured."""

from dataclasses import dataclass, field

from .steps import Case


@dataclass(frozen=True)
class Kernel:
    name: str
    launches: int
    seconds: float


@dataclass
class Figures:
    """Of one form on one case."""

    seconds: float | None = None
    peak_bytes: int | None = None
    # In a new process, by the state of the disk caches: "empty" or "full".
    first_call_seconds: dict[str, float] = field(default_factory=dict)
    errors: dict[str, float] = field(default_factory=dict)
    kernels: list[Kernel] = field(default_factory=list)
    # Why the form did not run.
    failure: str | None = None
    # Fallbacks and disagreements. The form is timed all the same.
    complaints: list[str] = field(default_factory=list)

    def problems(self) -> list[str]:
        return [self.failure, *self.complaints] if self.failure else self.complaints


@dataclass
class Result:
    case: Case
    forms: dict[str, Figures]
    ops: int | None = None

    def running(self) -> list[str]:
        return [form for form, figures in self.forms.items() if not figures.failure]

    def has_problems(self) -> bool:
        return any(figures.problems() for figures in self.forms.values())
