"""Runs random programs, or the cases, through restride and real MLX, and compares with NumPy."""

import argparse
import math
import multiprocessing
import re
import sys
import tempfile
import time
from collections import Counter

from harness.cases import CASES
from harness.check import Trial, fault, host, target_flags
from harness.mlx_process import RELEASES, MlxProcess, interpreter
from oracle.chains import chain
from oracle.dtypes import FLOAT64
from oracle.generate import generate
from oracle.shrink import shrink

TARGETS = ["default", "cpu", "gpu"]


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("-n", "--count", type=int, default=200, help="how many random programs")
    add("-s", "--seed", type=int, default=0, help="the first program's seed")
    add("-j", "--jobs", type=int, default=1)
    add("--python", nargs="+", default=[interpreter(release) for release in RELEASES])
    add("--device", choices=["cpu", "gpu"], default="cpu", help="where the code runs")
    add(
        "--targets",
        nargs="+",
        choices=[*TARGETS, "cuda", "metal"],
        default=TARGETS,
        help="what it is emitted for",
    )
    add("--rotate", action="store_true", help="one target for each program and release, in turn")
    add("--compiled", action="store_true", help="fuse kernels (else MLX_DISABLE_COMPILE=1)")
    add("--kernels", action="store_true", help="generate kernels; for cpu, cuda and metal")
    add("--sanitize", action="store_true", help="run them under the sanitizers, CUDA's on the CPU")
    add("--chains", action="store_true", help="draw chains of index ops on large arrays")
    add("--trap", action="store_true", help="fused CPU kernels die where a GPU would go wrong")
    add("--flips", action="store_true", help="put arithmetic on a flip in every program")
    add("--cases", action="store_true", help="run tests/cases too")
    add("--seconds", type=float, default=math.inf, help="start no program after this long")
    add("-v", "--verbose", action="store_true", help="also print each run that is right")
    add("--no-shrink", action="store_true", help="report failing programs whole")
    return parser.parse_args()


def kind(problem):
    """Enough of a fault to keep the shrinker from wandering off to another."""
    return problem and re.sub(r"\d+|\(.*", "", problem)[:40].splitlines()[0]


def check_program(program, mlx, flags, *, minimal=True):
    """A report on what is wrong, or None."""
    if {"gpu", "cuda", "metal"} & set(flags) and program.uses(FLOAT64):
        flags = []  # No GPU has float64.
    problem = fault(Trial.of(program), mlx, flags)
    if problem and minimal:
        small = shrink(program, lambda p: kind(fault(Trial.of(p), mlx, flags)) == kind(problem))
        if again := fault(Trial.of(small), mlx, flags):
            program, problem = small, again
    command = " ".join(["restride opt", *flags, *["--exact"] * program.exact])
    return problem and f"{command}\n{program.text()}{problem}"


def check(item, processes, options):
    """Runs a case or a seed, prints what is wrong, and yields each `(release, verdict)`."""
    program = None
    if item not in CASES:
        program = chain(item) if options.chains else generate(item, flips=options.flips)
    if program and options.device == "gpu" and program.uses(FLOAT64):
        return
    for turn, release in enumerate(processes):
        targets = options.targets
        if options.rotate and program:
            targets = [targets[(item + turn) % len(targets)]]
        for target in targets:
            flags, mlx = target_flags(target, release, kernels=options.kernels), processes[release]
            if options.device == "cpu":
                mlx = processes.get(host(target, release), mlx)
            if program:
                report = check_program(program, mlx, flags, minimal=not options.no_shrink)
            else:
                report = fault(CASES[item], mlx, flags)
            run = f"{item}, MLX {release}, {target}"
            if report or options.verbose:
                print(f"== {run}: {report}\n" if report else f"right: {run}", flush=True)
            yield release, "wrong" if report else "right"


def work(options, scratch, items):
    deadline = time.monotonic() + options.seconds
    started = [
        MlxProcess(
            python,
            scratch,
            device=options.device,
            compiled=options.compiled,
            trap=options.trap,
            sanitize=options.sanitize,
        )
        for python in options.python
    ]
    processes = {mlx.release: mlx for mlx in started}
    tally = Counter()
    while time.monotonic() < deadline:
        with taken.get_lock():
            position = taken.value
            taken.value += 1
        if position >= len(items):
            break
        tally.update(check(items[position], processes, options))
    for mlx in started:
        mlx.close()
    return tally


def share_counter(counter):
    """The jobs take items in turn, and `taken` counts those that are gone."""
    global taken
    taken = counter


def main():
    options = parse_arguments()
    items = [*list(CASES) * options.cases, *range(options.seed, options.seed + options.count)]
    counter = multiprocessing.Value("q", 0)
    with (
        tempfile.TemporaryDirectory() as scratch,
        multiprocessing.Pool(options.jobs, share_counter, [counter]) as pool,
    ):
        jobs = [(options, scratch, items)] * options.jobs
        tally = sum(pool.starmap(work, jobs, chunksize=1), Counter())
    for release in sorted({release for release, _ in tally}):
        right, wrong = tally[release, "right"], tally[release, "wrong"]
        print(f"MLX {release} on the {options.device}: {right} runs right, {wrong} wrong")
    if counter.value < len(items):
        print(f"Time ran out after {counter.value} of {len(items)} programs")
    return any(verdict == "wrong" for _, verdict in tally)


if __name__ == "__main__":
    sys.exit(main())
