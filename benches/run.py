"""Times each workload under mx.compile, restride.compile, jax.jit and torch.compile.

Prints Markdown. Exits 1 if a form raises or disagrees. docs/performance.md gives the method.
"""

import argparse
import contextlib
import sys
from importlib.util import find_spec
from pathlib import Path

import libraries
import report
import timing
import workers
from forms import LIBRARY, Setup
from measure import measure
from workloads import COPY, REGISTRY, Workload

# A workload's main array has about 4 MiB for each unit.
SCALES = {"cpu": 6, "gpu": 32}
CACHE = Path(__file__).resolve().parent.parent / "target" / "bench-cache"


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="WORKLOAD", help="default: all")
    add("--headline", action="store_true", help="skip those with a reduction, scatter or matmul")
    add("--device", choices=list(SCALES), help="by default, MLX's own choice")
    add("--forms", type=lambda text: text.split(","), help=f"some of {','.join(LIBRARY)}")
    add("--baseline", type=Path, metavar="DIR", help="holds another build's restride package")
    add("--scale", type=int, help=f"of the main array, in units of 4 MiB; default: {SCALES}")
    add("--turns", type=int, default=5, help="for each form; 0 only checks the results")
    add("--jobs", type=int, default=0, help="first fill the disk caches in this many processes")
    add("--first-calls", action="store_true", help="also time first calls with empty caches")
    add("--cache", type=Path, default=CACHE, metavar="DIR", help="for what MLX and the peers build")
    add("--json", type=Path, help="save the results after each workload, for chart.py")
    options = parser.parse_args()
    for kind, given, known in (
        ("workload", options.names, REGISTRY),
        ("form", options.forms or [], LIBRARY),
    ):
        if unknown := sorted(set(given) - set(known)):
            parser.error(f"no {kind} {', '.join(unknown)}; there are {', '.join(known)}")
    if options.baseline and not (options.baseline / "restride" / "__init__.py").is_file():
        parser.error(f"{options.baseline} holds no restride package")
    if "baseline" in (options.forms or []) and not options.baseline:
        parser.error("the form baseline needs --baseline")
    if min(options.turns, options.jobs) < 0 or (options.scale is not None and options.scale < 1):
        parser.error("--turns and --jobs cannot be negative, and --scale must be positive")
    if options.json and not options.json.parent.is_dir():
        parser.error(f"there is no folder {options.json.parent}")
    return options


def chosen_workloads(options: argparse.Namespace) -> list[Workload]:
    chosen = [REGISTRY[name] for name in dict.fromkeys(options.names or REGISTRY)]
    others = [] if options.headline else [workload for workload in chosen if workload.needs]
    return [workload for workload in chosen if not workload.needs] + others


def chosen_forms(options: argparse.Namespace) -> list[str]:
    """In the order of LIBRARY, so that the others are checked against mx.compile."""
    chosen = set(options.forms or LIBRARY) - {"baseline"}
    return [form for form in LIBRARY if form in chosen or (form == "baseline" and options.baseline)]


def prepare(
    names: list[str], run: report.Report, setup: Setup, jobs: int
) -> dict[workers.Task, str]:
    """Fills the disk caches and imports the peers. Returns the failures that workers met."""

    def import_peers() -> None:
        for peer in report.PEERS:
            # A peer that cannot start fails again on each workload, which reports it.
            with contextlib.suppress(Exception):
                if peer in run.forms:
                    run.versions[peer] = setup.library(peer).version

    if not jobs:
        import_peers()
        return {}
    outcomes = workers.warm_caches(names, run.forms, setup, jobs, meanwhile=import_peers)
    return {task: outcome for task, outcome in outcomes.items() if isinstance(outcome, str)}


def main() -> None:
    options = parse_options()
    device = timing.use_device(options.device)
    libraries.configure(device, options.cache.resolve())
    setup = Setup(device, options.scale or SCALES[device], options.baseline)
    # MLX compares the results, whichever forms run.
    setup.library("mx.compile")
    workloads, forms = chosen_workloads(options), chosen_forms(options)
    names = [workload.name for workload in workloads]
    missing = [form for form in forms if not find_spec(LIBRARY[form])]
    forms = [form for form in forms if form not in missing]
    run = report.Report(timing.setting(), forms, setup.scale, dict.fromkeys(missing))

    def save() -> None:
        if options.json:
            run.save(options.json)

    for form in ("restride", "mx.compile") if options.first_calls else ():
        outcomes = workers.with_empty_caches(names, form, setup, options.jobs or 1)
        run.first_calls[form] = {name: outcomes[name, form] for name in names}
        save()
    failures = prepare([*names, COPY.name], run, setup, options.jobs)

    def measured(workload: Workload) -> report.Result:
        known = {form: why for (name, form), why in failures.items() if name == workload.name}
        return measure(workload, forms, setup, options.turns, known)

    run.copy = measured(COPY)
    print(report.header(run), flush=True)
    for workload in workloads:
        run.results.append(measured(workload))
        save()
        print(report.row(run, run.results[-1]), flush=True)
    print(report.summary(run))
    sys.exit(1 if run.failures() else 0)


if __name__ == "__main__":
    main()
