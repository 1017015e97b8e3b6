"""The reference interpreter, which `restride run --verify` trusts, agrees with the oracle."""

import numpy as np
import pytest
from harness.check import Trial, compare, restride
from oracle.dtypes import BFLOAT16
from oracle.generate import generate


def interpret(program, arguments, folder):
    words = []
    for item, (value, _) in zip(program.inputs, arguments, strict=True):
        if isinstance(value, np.ndarray):
            np.save(path := folder / f"{item.name}.npy", value)
            value = path
        words.append(f"{item.name}={value}")
    restride("run", "-", "--reference", "--output", folder, *words, text=program.text())
    results = [np.load(folder / f"output{k}.npy") for k in range(len(program.outputs))]
    # NumPy has no name for bfloat16 in a file.
    return [x.view(BFLOAT16) if x.dtype == "V2" else x for x in results]


@pytest.mark.parametrize("seed", range(200, 300))
def test_random_program(seed, tmp_path):
    program = generate(seed)
    trial = Trial.of(program)
    problem = compare(trial, [interpret(program, given, tmp_path) for given in trial.arguments])
    assert problem is None, f"{trial.text}{problem}"
