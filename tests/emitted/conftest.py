import pytest
from harness.mlx_process import RELEASES, MlxProcess, interpreter


@pytest.fixture(scope="session")
def start_mlx(tmp_path_factory):
    """Gives the one process for a release and its settings, and stops them all at the end."""
    scratch = tmp_path_factory.mktemp("mlx")
    running = {}

    def start(release, *, compiled=True, trap=False, sanitize=False):
        key = release, compiled, trap, sanitize
        if key not in running:
            running[key] = MlxProcess(
                interpreter(release), scratch, compiled=compiled, trap=trap, sanitize=sanitize
            )
            assert running[key].release == release
        return running[key]

    yield start
    for process in running.values():
        process.close()


@pytest.fixture(params=RELEASES)
def mlx(request, start_mlx):
    return start_mlx(request.param)
