import pytest


@pytest.fixture(scope="session")
def kernels(tmp_path_factory):
    """One folder of CPU kernels for these tests, which take turns: each kernel costs a g++ run."""
    return tmp_path_factory.mktemp("kernels")
