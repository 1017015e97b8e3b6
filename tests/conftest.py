import os
import tempfile


def pytest_configure(config):
    """The tests' kernels stay out of the user's cache, and CUDA's products keep their digits."""
    os.environ.setdefault("MLX_ENABLE_TF32", "0")
    if "RESTRIDE_CACHE_DIR" not in os.environ:
        folder = tempfile.TemporaryDirectory()
        config.add_cleanup(folder.cleanup)
        os.environ["RESTRIDE_CACHE_DIR"] = folder.name
