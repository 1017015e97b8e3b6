"""The results as Markdown."""

import statistics
from collections.abc import Iterable

from .results import Figures, Result
from .steps import REFERENCE


def line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def listed(values: Iterable[float | None], spec: str, unit: float = 1) -> str:
    return " / ".join("-" if value is None else format(value / unit, spec) for value in values)


def rivals(forms: Iterable[str]) -> list[str]:
    return [form for form in forms if form != REFERENCE]


def speed_up(result: Result, form: str) -> float | None:
    before, after = result.forms.get(REFERENCE, Figures()).seconds, result.forms[form].seconds
    return before / after if before and after else None


def header(setting: str, forms: list[str], caches: list[str]) -> str:
    titles = ["model", "task", "ops", "ms", "speed-up", "peak MiB"]
    titles += [f"first call with {state} caches, s" for state in caches]
    titles += ["error in outputs", "in gradients", "problems"]
    legend = f"{setting}. A cell with several figures has {' / '.join(forms)}.\n"
    return "\n".join([legend, line(titles), line("---" for _ in titles)])


def row(result: Result, caches: list[str]) -> str:
    every, others = result.forms.values(), rivals(result.forms)
    problems = [f"{form}: {why}" for form, own in result.forms.items() for why in own.problems()]
    return line(
        [
            result.case.model,
            result.case.task,
            listed([result.ops], ",.0f"),
            listed((own.seconds for own in every), ".2f", 1e-3),
            listed((speed_up(result, form) for form in others), ".2f"),
            listed((own.peak_bytes for own in every), ",.1f", 2**20),
            *(listed((own.first_call_seconds.get(c) for own in every), ".1f") for c in caches),
            *(
                listed((result.forms[form].errors.get(kind) for form in others), ".1e")
                for kind in ("outputs", "gradients")
            ),
            " ".join("; ".join(problems).replace("|", "/").split()),
        ]
    )


def profile(result: Result, count: int) -> str:
    """The largest kernels of each form. The JSON has them all, with their whole names."""
    lines = []
    for form, figures in result.forms.items():
        if kernels := figures.kernels:
            seconds, launches = sum(k.seconds for k in kernels), sum(k.launches for k in kernels)
            lines.append(f"    {form}: {seconds * 1e3:.2f} ms on the device, {launches} launches")
            for kernel in kernels[:count]:
                name = kernel.name.removeprefix("void ").replace("mlx::core::cu::", "")
                lines.append(f"    {kernel.seconds * 1e3:8.2f} ms {kernel.launches:5} {name[:90]}")
    return "\n".join(lines)


def geometric_means(results: list[Result], form: str) -> dict[str, tuple[float, int]]:
    """The mean speed-up and the number of rows in it, for each task and for them all."""
    groups: dict[str, list[float]] = {"all": []}
    for result in results:
        if ratio := speed_up(result, form):
            groups["all"].append(ratio)
            groups.setdefault(result.case.task, []).append(ratio)
    return {name: (statistics.geometric_mean(own), len(own)) for name, own in groups.items() if own}


def summary(results: list[Result], forms: list[str]) -> str:
    lines = [""]
    for form in rivals(forms):
        for name, (mean, count) in geometric_means(results, form).items():
            lines.append(f"- {form}, {name}: {mean:.2f} times, the geometric mean of {count} rows")
        if slower := [str(each.case) for each in results if (speed_up(each, form) or 1) < 1]:
            lines.append(f"- {form} is slower on: {', '.join(slower)}")
    if troubled := [str(each.case) for each in results if each.has_problems()]:
        lines.append(f"- problems in: {', '.join(troubled)}")
    return "\n".join(lines)
