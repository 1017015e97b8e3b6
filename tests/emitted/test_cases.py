"""Every case in tests/cases, compiled, on every release, for every target."""

import pytest
from harness.cases import CASES
from harness.check import fault, target_flags


@pytest.mark.parametrize("name", CASES)
def test_case(name, mlx):
    for target in ("default", "cpu", "gpu"):
        problem = fault(CASES[name], mlx, target_flags(target, mlx.release))
        assert problem is None, f"for the {target} target:\n{CASES[name].text}\n{problem}"
