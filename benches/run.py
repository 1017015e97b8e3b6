"""Times each workload under mx.compile, under restride.compile and in its fastest known form.

Prints a Markdown table. Exits 1 if the forms disagree.
"""

import argparse
import json
import math
import sys
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

import mlx.core as mx
import timing
from workloads import REGISTRY, Workload

import restride

GPU_SCALE = 8

# Workloads that are also timed from a program file, with restride's own gradient.
PROGRAMS = Path(__file__).parent.parent / "examples"
FROM_FILE = ["reversed_grad", "qkv_split_grad"]


@dataclass
class Form:
    seconds: float
    peak_bytes: int


@dataclass
class Result:
    name: str
    family: str
    # Of the arguments and the results, which a perfect form would read and write once.
    bytes: int
    forms: dict[str, Form]

    def speedup(self, form: str = "restride") -> float:
        return self.forms["written"].seconds / self.forms[form].seconds


def leaves(result: Any) -> list[mx.array]:
    return list(result) if isinstance(result, tuple | list) else [result]


def check_agreement(name: str, calls: Mapping[str, timing.Call]) -> None:
    wanted = leaves(calls["written"]())
    for form, call in calls.items():
        for want, got in zip(wanted, leaves(call()), strict=True):
            # CUDA multiplies float32 matrices with ten bits of mantissa.
            slack = 2e-3 * float(mx.abs(want).max())
            if got.shape != want.shape or not mx.allclose(got, want, rtol=0, atol=slack):
                sys.exit(f"{name}: {form} disagrees with the program as written")


def measure(name: str, workload: Workload, scale: int, seconds: float) -> Result:
    # mx.compile caches by function, so each form needs a function of its own.
    forms = {
        "written": mx.compile(workload.written),
        "restride": restride.compile(partial(workload.written), strict=True),
    }
    if workload.fastest:
        forms["fastest"] = mx.compile(workload.fastest)
    if name in FROM_FILE:
        program = restride.Program.parse((PROGRAMS / f"{name}.sexp").read_text())
        forms["file"] = restride.load(restride.optimize(program, **restride.current_target())).main
    arguments = workload.arguments(scale)
    mx.eval(arguments)
    calls = {form: partial(function, *arguments) for form, function in forms.items()}
    check_agreement(name, calls)
    moved = sum(array.nbytes for array in [*arguments, *leaves(calls["written"]())])
    times = timing.median_seconds(list(calls.values()), seconds)
    measured = {
        form: Form(time, timing.peak_bytes(call))
        for (form, call), time in zip(calls.items(), times, strict=True)
    }
    return Result(name, workload.family, moved, measured)


HEADER = [
    "workload",
    "mx.compile, ms",
    "restride, ms",
    "fastest known, ms",
    "speed-up",
    "peak MiB, before",
    "after",
    "of copy bandwidth",
]


def row(result: Result, bandwidth: float, form: str = "restride") -> str:
    written, ours, fastest = (result.forms.get(key) for key in ("written", form, "fastest"))
    assert written and ours
    cells = [
        result.name + (" (.sexp)" if form == "file" else ""),
        *(f"{x.seconds * 1e3:.3g}" if x else "" for x in (written, ours, fastest)),
        f"{result.speedup(form):.2f}",
        *(f"{x.peak_bytes / 2**20:.1f}" for x in (written, ours)),
        f"{result.bytes / ours.seconds / bandwidth:.0%}",
    ]
    return f"| {' | '.join(cells)} |"


def summary(label: str, results: list[Result]) -> str:
    def mean(ratios: list[float]) -> float:
        return math.exp(sum(map(math.log, ratios)) / len(ratios))

    ours = mean([result.speedup() for result in results])
    known = mean([r.speedup("fastest") if "fastest" in r.forms else 1 for r in results])
    return f"{label}: {ours:.2f} times faster, against {known:.2f} for the fastest forms known"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="WORKLOAD", help="default: all")
    parser.add_argument("--device", choices=["cpu", "gpu"])
    parser.add_argument("--seconds", type=float, default=1.5, help="to time each workload for")
    parser.add_argument("--jobs", type=int, default=0, help="build kernels in this many processes")
    parser.add_argument("--json", type=Path, help="save the results, for chart.py")
    parser.add_argument("--chart", type=Path, help="draw the results; needs matplotlib")
    options = parser.parse_args()
    if unknown := set(options.names) - set(REGISTRY):
        parser.error(f"no workload {', '.join(sorted(unknown))}; there are {', '.join(REGISTRY)}")
    names = options.names or sorted(REGISTRY, key=lambda name: REGISTRY[name].family != "classic")
    device = timing.use_device(options.device)
    if options.jobs:
        timing.warm_up(["--device", device, "--seconds", "0"], names, options.jobs)
    scale = GPU_SCALE if device == "gpu" else 1
    bandwidth = timing.copy_bandwidth(2**21 * scale)
    title = timing.setting()
    print(f"{title}; a copy moves {bandwidth / 1e9:.0f} GB/s\n")
    print(f"| {' | '.join(HEADER)} |\n|---|{'--:|' * (len(HEADER) - 1)}")
    results = []
    for name in names:
        results.append(measure(name, REGISTRY[name], scale, options.seconds))
        for form in sorted({"restride", "file"} & set(results[-1].forms), reverse=True):
            print(row(results[-1], bandwidth, form), flush=True)
    print("\nGeometric means")
    for label, classic in (("classic workloads", True), ("others", False)):
        if group := [r for r in results if (r.family == "classic") == classic]:
            print(summary(f"{len(group)} {label}", group))
    report = {"title": title, "results": [asdict(result) for result in results]}
    if options.json:
        options.json.write_text(json.dumps(report, indent=1))
    if options.chart:
        import chart

        chart.draw([report], options.chart)


if __name__ == "__main__":
    main()
