import os
import shutil
import warnings

import pytest
from harness.mlx_process import HERE as HARNESS

import restride


@pytest.fixture(scope="session")
def kernel_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("kernels")


@pytest.fixture(autouse=True)
def quick_kernels(monkeypatch, kernel_folder):
    """Builds MLX's fused CPU kernels with a precompiled header, in a cache of their own."""
    monkeypatch.setenv("TMPDIR", str(kernel_folder))
    if "REAL_GXX" not in os.environ and (compiler := shutil.which("g++")):
        monkeypatch.setenv("REAL_GXX", compiler)
        monkeypatch.setenv("KERNEL_HEADERS", str(kernel_folder))
        monkeypatch.setenv("PATH", str(HARNESS / "bin"), prepend=os.pathsep)


@pytest.fixture(autouse=True)
def no_unexpected_fallback():
    with warnings.catch_warnings():
        warnings.simplefilter("error", restride.FallbackWarning)
        yield
