"""Before 0.32.0, a fused GPU kernel misreads a negative stride, and on CUDA an empty one crashes.

MLX fuses the same ops on every device, so a CPU kernel that is made to die on either
(see harness/bin/g++) shows where a GPU would go wrong.
"""

import re

import numpy as np
import pytest
from fuzz import check_program
from harness.cases import CASES
from harness.check import fault, target_flags
from oracle.generate import generate

RELEASE = "0.31.1"
AT_RISK = [name for name, case in CASES.items() if re.search(r"flip|::-|\bn\b| int\)", case.text)]


@pytest.fixture
def trapping(start_mlx):
    return start_mlx(RELEASE, trap=True)


@pytest.mark.parametrize(
    ("body", "layout", "dies"),
    [
        ("2 * x[::-1] + 1", "plain", True),
        ("2 * x[:, ::-1].T + 1", "plain", True),
        ("2 * x + 1", "reversed", True),
        ("2 * x[:0] + 1", "plain", True),
        ("2 * x[:, :0] + x[:1, :0]", "plain", True),
        ("2 * x + 1", "strided", False),
        ("(2 * x + 1)[::-1]", "plain", False),
        ("2 * mx.contiguous(x) + 1", "reversed", False),
    ],
)
def test_the_trap_tells_safe_code_from_unsafe(trapping, body, layout, dies):
    source = f"import mlx.core as mx\nmain = mx.compile(lambda x: ({body},))"
    [outcome] = trapping.run(source, [[(np.ones((2, 3), np.float32), layout)]])
    assert ("the process died" in str(outcome)) == dies, outcome


@pytest.mark.parametrize("name", AT_RISK)
@pytest.mark.parametrize("target", ["default", "gpu"])
def test_case(trapping, name, target):
    # The code runs on this release's CPU, whose scans and sums have faults that no GPU has.
    flags = [*target_flags(target, RELEASE), "--avoid", "cumsum_unit_axis", "--avoid", "empty_sum"]
    assert fault(CASES[name], trapping, flags) is None


@pytest.mark.parametrize("seed", range(15))
def test_random_program(trapping, seed):
    report = check_program(generate(seed, flips=True), trapping, [])
    assert report is None, report
