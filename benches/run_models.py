"""Times whole models under mx.compile and restride.compile, forward and in training.

Prints Markdown. Exits 1 if a form raises, falls back or disagrees.
"""

import argparse
import dataclasses
import json
import os
import sys
from importlib.util import find_spec
from pathlib import Path

import libraries
import timing
from model_runs import tables
from model_runs.processes import Runner
from model_runs.results import Figures, Result
from model_runs.steps import FORMS, TASKS, Case
from models import REGISTRY
from run import CACHE


def names(text: str) -> list[str]:
    return list(dict.fromkeys(text.split(",")))


def parse_options() -> argparse.Namespace:
    usual = [name for name, model in REGISTRY.items() if model.by_default]
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("models", nargs="*", default=usual, metavar="MODEL", help=f"default: {' '.join(usual)}")
    add("--tasks", type=names, default=TASKS[:2], help=f"of {','.join(TASKS)}; default: two")
    add("--forms", type=names, default=FORMS[:2], help=f"of {','.join(FORMS)}; default: two")
    add("--device", choices=["cpu", "gpu"], help="by default, MLX's own choice")
    add("--size", choices=["small", "full"], help="default: small on a CPU, full on a GPU")
    add("--dtype", choices=["float32", "float16", "bfloat16"], help="in place of each model's own")
    add("--mlx-gradients", action="store_true", help="give restride nn.value_and_grad, not its own")
    add("--wait", action="store_true", help="after each launch, for the least peak; spoils times")
    add("--turns", type=int, default=9, help="for each form; 0 only checks the results")
    add("--jobs", type=int, default=1, help="processes at a time, for all but the timed steps")
    add("--warm", action="store_true", help="first fill the disk caches, a process for each form")
    add("--first-calls", action="store_true", help="time them with empty and full caches; warms")
    add("--timeout", type=float, metavar="SECONDS", help="give up a first call or a check")
    add("--profile", type=int, nargs="?", const=12, default=0, metavar="N", help="list N kernels")
    add("--cache", type=Path, default=CACHE, metavar="DIR", help="for what MLX and restride build")
    add("--json", type=Path, help="save the results after each row")
    options = parser.parse_args()
    for kind, given, known in (
        ("model", options.models, list(REGISTRY)),
        ("task", options.tasks, TASKS),
        ("form", options.forms, FORMS),
    ):
        if unknown := sorted(set(given) - set(known)):
            parser.error(f"no {kind} {', '.join(unknown)}; there are {', '.join(known)}")
    if min(options.turns, options.profile) < 0 or options.jobs < 1:
        parser.error("--turns and --profile cannot be negative, and --jobs must be positive")
    if options.json and not options.json.parent.is_dir():
        parser.error(f"there is no folder {options.json.parent}")
    options.device = timing.use_device(options.device)
    if options.profile and not (options.device == "gpu" and find_spec("torch")):
        parser.error("--profile needs a CUDA device and PyTorch")
    if not chosen_cases(options):
        parser.error("last_token needs a model that predicts tokens")
    return options


def chosen_cases(options: argparse.Namespace) -> list[Case]:
    small = options.size == "small" if options.size else options.device == "cpu"
    cases = []
    for name in dict.fromkeys(options.models):
        model = REGISTRY[name]
        dtype = options.dtype or ("float32" if small else model.dtype)
        for task in options.tasks:
            if task != "last_token" or model.predicts_tokens:
                choices = options.mlx_gradients, options.wait
                cases.append(Case(name, task, options.device, small, dtype, *choices))
    return cases


def main() -> None:
    options = parse_options()
    libraries.configure(options.device, options.cache.resolve())
    os.environ.setdefault("RESTRIDE_CACHE_DIR", str(options.cache.resolve() / "restride"))
    if options.wait:
        os.environ.update(MLX_MAX_OPS_PER_BUFFER="1", MLX_CUDA_GRAPH_CACHE_SIZE="100000")
    # The forms share MLX's cache of CUDA graphs, and must not push each other's out.
    os.environ.setdefault("MLX_CUDA_GRAPH_CACHE_SIZE", "4000")
    # In the order of FORMS, so that the others are checked against mx.compile.
    forms = [form for form in FORMS if form in options.forms]
    results = [Result(case, {form: Figures() for form in forms}) for case in chosen_cases(options)]
    setting, runner = timing.setting(), Runner(options.jobs, options.timeout)

    def save() -> None:
        if options.json:
            means = {form: tables.geometric_means(results, form) for form in tables.rivals(forms)}
            rows = [dataclasses.asdict(result) for result in results]
            saved = {"setting": setting, "geometric_means": means, "results": rows}
            options.json.write_text(json.dumps(saved, indent=1))

    caches = ["empty", "full"] if options.first_calls else []
    for state in caches or (["warming"] if options.warm else []):
        runner.first_calls(results, state)
        save()
    print(tables.header(setting, forms, caches), flush=True)
    for result in runner.measure(results, options.turns, bool(options.profile)):
        save()
        print(tables.row(result, caches), flush=True)
        if options.profile:
            print(tables.profile(result, options.profile), flush=True)
    print(tables.summary(results, forms))
    sys.exit(1 if any(result.has_problems() for result in results) else 0)


if __name__ == "__main__":
    main()
