"""Every case in tests/cases, compiled, on every release, for every target."""

import pytest
from harness.cases import CASES
from harness.check import fault, host, target_flags
from harness.mlx_process import RELEASES


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("release", RELEASES)
def test_case(name, release, start_mlx):
    for target in ("default", "cpu", "gpu"):
        mlx = start_mlx(host(target, release))
        problem = fault(CASES[name], mlx, target_flags(target, release))
        assert problem is None, f"for the {target} target:\n{CASES[name].text}\n{problem}"
