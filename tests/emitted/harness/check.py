"""Optimizes a program, runs it, and compares the results with its known answers."""

import os
import subprocess
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from oracle import dtypes

from .mlx_process import RELEASES, ROOT

RESTRIDE = os.environ.get("RESTRIDE", ROOT / "target" / "debug" / "restride")
# The bounds hold for the order written; a reordered sum may be a few times further off.
SLACK = 4


class Refused(Exception):
    """restride failed."""


@dataclass(frozen=True)
class Trial:
    """A program, and for each call its `(value, layout)` arguments and expected Values."""

    text: str
    exact: bool
    arguments: list
    answers: list

    @staticmethod
    def of(program):
        arguments = [
            [(getattr(scope[x.name], "array", scope[x.name]), x.layout) for x in program.inputs]
            for scope in program.calls
        ]
        answers = [[scope[name] for name in program.outputs] for scope in program.calls]
        return Trial(program.text(), program.exact, arguments, answers)


def restride(*words, text):
    done = subprocess.run(
        [RESTRIDE, *words], input=text, capture_output=True, encoding="utf-8", timeout=120
    )
    if done.returncode:
        raise Refused(f"restride exited with {done.returncode}: {done.stderr}")
    return done.stdout


@lru_cache(maxsize=8)
def emit(text, *flags):
    return restride("opt", "-", *flags, text=text)


def target_flags(target, release, *, kernels=False):
    """`target` is "default", or a device to name together with the release."""
    if target == "default":
        return []
    return ["--mlx", release, "--device", target, *["--kernels"] * kernels]


def host(target, release):
    """The release whose CPU runs code for this target.

    Code for a GPU does not work around the faults of old CPU back ends, so it gets the newest.
    """
    return RELEASES[-1] if target in ("gpu", "cuda", "metal") else release


def fault(trial, mlx, flags):
    """What is wrong with the code emitted under `flags`, or None."""
    try:
        source = emit(trial.text, *flags, *["--exact"] * trial.exact)
    except (Refused, subprocess.TimeoutExpired) as error:
        return str(error)
    return compare(trial, mlx.run(source, trial.arguments))


def compare(trial, outcomes):
    for arguments, results, answers in zip(trial.arguments, outcomes, trial.answers, strict=True):
        if problem := compare_call(results, answers, trial.exact):
            shown = "".join(f"\n  {layout}: {show(value)}" for value, layout in arguments)
            return f"{problem}\narguments:{shown}"
    return None


def compare_call(results, answers, exact):
    if isinstance(results, str):
        return results
    if len(results) != len(answers):
        return f"{len(results)} outputs, not {len(answers)}"
    for position, (got, want) in enumerate(zip(results, answers, strict=True)):
        if not agrees(got, want, exact):
            return (
                f"output {position} is wrong (error bound {want.error.max(initial=0):.2g})\n"
                f"   got: {show(got)}\n  want: {show(want.array)}"
            )
    return None


def agrees(got, want, exact):
    if (got.dtype, got.shape) != (want.array.dtype, want.array.shape):
        return False
    if not dtypes.inexact(got.dtype):
        return np.array_equal(got, want.array)
    with np.errstate(all="ignore"):
        a, b = dtypes.widen(got), dtypes.widen(want.array)
        close = (a == b) | (np.abs(a - b) <= SLACK * want.error)
    if exact and want.signed_zeros and a.dtype.kind == "f":
        close &= np.signbit(a) == np.signbit(b)
    return bool(np.all(close | (np.isnan(a) & np.isnan(b))))


def show(value):
    if isinstance(value, int):
        return str(value)
    digits = str(dtypes.widen(value).tolist())
    return f"{value.dtype.name}{list(value.shape)} {digits[:300]}{'...' * (len(digits) > 300)}"
