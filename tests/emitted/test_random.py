"""A fixed sample of the random programs. `fuzz.py` runs as many as you like."""

import pytest
from fuzz import TARGETS, check_program
from harness.check import host, target_flags
from harness.mlx_process import RELEASES
from oracle.generate import generate


@pytest.mark.parametrize("seed", range(150))
def test_uncompiled(seed, start_mlx):
    program = generate(seed)
    for turn, release in enumerate(RELEASES):
        target = TARGETS[(seed + turn) % len(TARGETS)]
        mlx = start_mlx(host(target, release), compiled=False)
        report = check_program(program, mlx, target_flags(target, release))
        assert report is None, f"on MLX {release}: {report}"


@pytest.mark.parametrize("seed", range(150, 165))
def test_compiled(seed, start_mlx):
    mlx = start_mlx(RELEASES[seed % len(RELEASES)])
    report = check_program(generate(seed), mlx, target_flags("cpu", mlx.release))
    assert report is None, f"on MLX {mlx.release}: {report}"
