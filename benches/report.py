"""The results of a run, as JSON and as Markdown."""

import json
import statistics
from dataclasses import asdict, dataclass, field
from pathlib import Path

PEERS = ["jax", "torch"]
BETTER_PEER = "the better peer"


@dataclass
class Result:
    name: str
    # A reduction, a scatter or a matrix product. The headline workloads need none.
    needs: str | None
    # Of the arguments that are read and of the results, which a perfect form moves once.
    bytes: int = 0
    # By form: the median time of a call, or why there is none.
    seconds: dict[str, float] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)

    def speedup(self, over: str, form: str = "restride") -> float | None:
        """How many times faster `form` is than another form, or than BETTER_PEER."""
        rivals = PEERS if over == BETTER_PEER else [over]
        times = [self.seconds[rival] for rival in rivals if rival in self.seconds]
        return min(times) / self.seconds[form] if times and form in self.seconds else None


@dataclass
class Report:
    title: str
    forms: list[str]
    scale: int
    # By library. One that is not installed has None.
    versions: dict[str, str | None] = field(default_factory=dict)
    copy: Result | None = None
    results: list[Result] = field(default_factory=list)
    # By form and then by workload: the seconds of a first call with empty caches, or its failure.
    first_calls: dict[str, dict[str, float | str]] = field(default_factory=dict)

    def save(self, path: Path) -> None:
        # A kill during the write must leave the last whole file.
        partial = path.with_name(f"{path.name}.partial")
        partial.write_text(json.dumps(asdict(self), indent=1))
        partial.replace(path)

    @staticmethod
    def load(path: Path) -> "Report":
        saved = json.loads(path.read_text())
        copy = saved["copy"] and Result(**saved["copy"])
        results = [Result(**result) for result in saved["results"]]
        return Report(**saved | {"copy": copy, "results": results})

    def bandwidth(self) -> float | None:
        """The bytes that the fastest form of a copy reads and writes in a second."""
        if not self.copy or not self.copy.seconds:
            return None
        return self.copy.bytes / min(self.copy.seconds.values())

    def failures(self) -> list[str]:
        results = [self.copy, *self.results] if self.copy else self.results
        lines = [f"{r.name}, {form}: {why}" for r in results for form, why in r.failures.items()]
        for form, outcomes in self.first_calls.items():
            failed = {name: why for name, why in outcomes.items() if isinstance(why, str)}
            lines += [f"{name}, {form}, with empty caches: {why}" for name, why in failed.items()]
        return lines


def table_line(cells: list[str]) -> str:
    return f"| {' | '.join(cells)} |"


def header(report: Report) -> str:
    facts = [report.title]
    facts += [f"{name} {version or 'is missing'}" for name, version in report.versions.items()]
    if bandwidth := report.bandwidth():
        facts.append(f"a copy moves {bandwidth / 1e9:,.0f} GB/s")
    figures = [f"{form}, µs" for form in report.forms]
    figures += ["speed-up over mx.compile", f"over {BETTER_PEER}", "of copy bandwidth"]
    columns = table_line(["workload", "needs", *figures])
    return f"{'; '.join(facts)}\n\n{columns}\n|---|---|{'--:|' * len(figures)}"


def row(report: Report, result: Result) -> str:
    cells = [result.name, result.needs or ""]
    for form in report.forms:
        if form in result.seconds:
            cells.append(f"{result.seconds[form] * 1e6:,.0f}")
        else:
            cells.append("failed" if form in result.failures else "")
    for over in ("mx.compile", BETTER_PEER):
        ratio = result.speedup(over)
        cells.append(f"{ratio:.2f}" if ratio else "")
    bandwidth, ours = report.bandwidth(), result.seconds.get("restride")
    cells.append(f"{result.bytes / ours / bandwidth:.0%}" if bandwidth and ours else "")
    return table_line(cells)


def speedups(results: list[Result], over: str) -> dict[str, float]:
    return {result.name: ratio for result in results if (ratio := result.speedup(over))}


def group_summary(report: Report, label: str, results: list[Result]) -> list[str]:
    lines = []
    for over in [*(form for form in report.forms if form != "restride"), BETTER_PEER]:
        if ratios := speedups(results, over):
            mean, worst = (
                statistics.geometric_mean(ratios.values()),
                min(ratios, key=ratios.__getitem__),
            )
            cells = [over, str(len(ratios)), f"{mean:.2f}", f"{ratios[worst]:.2f}", worst]
            lines.append(table_line(cells))
    columns = ["restride's speed-up over", "workloads", "geometric mean", "worst", "on"]
    head = ["", f"{label}:", "", table_line(columns), "|---|--:|--:|--:|---|"]
    return head + lines if lines else []


def first_calls_summary(report: Report) -> str:
    """Sums over the workloads on which no form failed."""
    outcomes = report.first_calls.values()
    failed = {name for own in outcomes for name, x in own.items() if isinstance(x, str)}
    sums = [
        f"{form} {sum(float(x) for name, x in own.items() if name not in failed):.1f} s"
        for form, own in report.first_calls.items()
    ]
    return f"First calls with empty caches, in all: {', '.join(sums)}."


def summary(report: Report) -> str:
    headline = [result for result in report.results if not result.needs]
    others = [result for result in report.results if result.needs]
    lines = group_summary(report, "Without a reduction, a scatter or a matrix product", headline)
    lines += group_summary(report, "With one", others)
    if ratios := speedups(report.results, "baseline"):
        slower = [f"{name} ({ratio:.3f})" for name, ratio in ratios.items() if ratio < 1]
        lines += ["", f"Slower than the baseline: {', '.join(slower) or 'none'}."]
    if report.first_calls:
        lines += ["", first_calls_summary(report)]
    if failures := report.failures():
        lines += ["", "Failures:", "", *(f"- {failure}" for failure in failures)]
    return "\n".join(lines)
