"""PyTensor needs Python 3.12, so scripts/test runs these tests in an environment of their own."""

import importlib.util
import signal

import mlx.core as mx
import pytest

if importlib.util.find_spec("pytensor") is None:
    collect_ignore_glob = ["test_*.py"]
else:
    import pytensor

    # A rewrite that fails is otherwise only logged. The reference needs no C compiler.
    pytensor.config.on_opt_error = "raise"
    pytensor.config.cxx = ""
    # Numba, the default, takes seconds to compile each Scan. One test has it.
    pytensor.config.linker = "vm"


@pytest.fixture
def deadline():
    """Turns a hang into a failure."""
    previous = signal.signal(signal.SIGALRM, lambda *_: pytest.fail("it hangs"))
    signal.alarm(600)
    yield
    signal.alarm(0)
    signal.signal(signal.SIGALRM, previous)


@pytest.fixture
def without_fusion():
    """For tests in bulk: each fused CPU kernel costs a run of the C++ compiler."""
    mx.disable_compile()
    yield
    mx.enable_compile()
