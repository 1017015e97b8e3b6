import os
import shutil

import pytest
from harness.mlx_process import HERE


@pytest.fixture(scope="session")
def quick_compiler(tmp_path_factory):
    """An environment whose g++ compiles the header that all fused kernels share only once."""
    return os.environ | {
        "PATH": f"{HERE / 'bin'}{os.pathsep}{os.environ['PATH']}",
        "REAL_GXX": shutil.which("g++"),
        "KERNEL_HEADERS": str(tmp_path_factory.mktemp("headers")),
    }
