"""A fixed sample of the random programs. `fuzz.py` runs as many as you like."""

import pytest
from fuzz import TARGETS, check_program
from harness.mlx_process import RELEASES
from oracle.generate import generate


@pytest.mark.parametrize("seed", range(150))
def test_uncompiled(seed, start_mlx):
    program = generate(seed)
    for turn, release in enumerate(RELEASES):
        mlx = start_mlx(release, compiled=False)
        report = check_program(program, mlx, TARGETS[(seed + turn) % len(TARGETS)])
        assert report is None, f"on MLX {release}: {report}"


@pytest.mark.parametrize("seed", range(150, 165))
def test_compiled(seed, start_mlx):
    mlx = start_mlx(RELEASES[seed % len(RELEASES)])
    report = check_program(generate(seed), mlx, "cpu")
    assert report is None, f"on MLX {mlx.release}: {report}"
