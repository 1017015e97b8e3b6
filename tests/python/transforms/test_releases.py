"""The other tests of this folder, on the older MLX releases."""

import subprocess
import sys
from pathlib import Path

import pytest
from harness.mlx_process import RELEASES, interpreter

HERE = Path(__file__)
RUN = """
import sys, mlx.core, pytest
assert mlx.core.__version__ == sys.argv[1], mlx.core.__version__
sys.exit(pytest.main(sys.argv[2:]))
"""


@pytest.mark.parametrize("release", RELEASES[:-1])
def test_release(release, monkeypatch):
    # That environment has no pytest, so its MLX comes to this one. mlx-lm needs the newest.
    (packages,) = interpreter(release).parents[1].glob("lib/*/site-packages")
    monkeypatch.setenv("PYTHONPATH", str(packages), prepend=":")
    ignored = [f"--ignore={file}" for file in (HERE, HERE.with_name("test_models.py"))]
    done = subprocess.run(
        [sys.executable, "-c", RUN, release, HERE.parent, *ignored, "-p", "no:cacheprovider"],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
