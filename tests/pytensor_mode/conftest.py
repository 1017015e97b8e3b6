"""PyTensor needs Python 3.12, so scripts/test runs these tests in an environment of their own."""

import importlib.util

import mlx.core as mx
import pytest

if importlib.util.find_spec("pytensor") is None:
    collect_ignore_glob = ["test_*.py"]
else:
    import pytensor

    # A rewrite that fails is otherwise only logged. The reference needs no C compiler.
    pytensor.config.on_opt_error = "raise"
    pytensor.config.cxx = ""


@pytest.fixture
def without_fusion():
    """For tests in bulk: each fused CPU kernel costs a run of the C++ compiler."""
    mx.disable_compile()
    yield
    mx.enable_compile()
