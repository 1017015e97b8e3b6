"""`restride run` gives the known answers, through mlx-rs."""

import os
import subprocess

import numpy as np
import pytest
from harness.check import RESTRIDE, compare
from oracle.dtypes import BFLOAT16
from programs import COMPILED, RANDOM, input_names


def load(path):
    array = np.load(path)
    return array.view(BFLOAT16) if array.dtype == "V2" else array


def run(trial, call, folder, flags, environment):
    """The outputs, or the message."""
    words = []
    for position, (name, (value, _)) in enumerate(zip(input_names(trial), call, strict=True)):
        if isinstance(value, int):
            words.append(f"{name}={value}")
        else:
            np.save(folder / f"{position}.npy", value)
            words.append(f"{name}={position}.npy")
    done = subprocess.run(
        [RESTRIDE, "run", "-", *words, "-o", ".", *flags, *["--exact"] * trial.exact],
        input=trial.text,
        cwd=folder,
        env=os.environ | environment,
        capture_output=True,
        encoding="utf-8",
    )
    if done.returncode:
        return f"exit status {done.returncode}: {done.stderr}"
    return [load(folder / f"output{k}.npy") for k in range(len(list(folder.glob("output*"))))]


def check(trial, folder, flags, **environment):
    outcomes = [run(trial, call, folder, flags, environment) for call in trial.arguments]
    problem = compare(trial, outcomes)
    assert problem is None, f"{trial.text}\n{problem}"


@pytest.mark.parametrize("name", COMPILED)
def test_compiled(name, tmp_path, kernels):
    check(COMPILED[name], tmp_path, ["--verify", "--kernel-cache", kernels])


@pytest.mark.parametrize("name", RANDOM)
def test_random(name, tmp_path):
    check(RANDOM[name], tmp_path, [], MLX_DISABLE_COMPILE="1")
