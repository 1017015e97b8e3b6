"""Building for CUDA, which needs NVRTC but no GPU."""

import ctypes
import re
import subprocess
import sys
from importlib.metadata import files
from pathlib import Path

import mlx.core as mx
import pytest

import restride
from restride import _launch
from restride._native import build_for_cuda

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="NVRTC is only for Linux")

SOURCE = 'extern "C" __global__ void square(const float* x, float* y) { *y = *x * *x + x[1]; }'
SQUARE = _launch.Kernel("square", SOURCE, [((), mx.float32)], 1, 1)


@pytest.fixture(scope="module", autouse=True)
def nvrtc():
    """Loaded as MLX's wheel for CUDA would."""
    [library] = [file for file in files("nvidia-cuda-nvrtc") if file.name == "libnvrtc.so.13"]
    return ctypes.CDLL(str(library.locate()))


def test_a_cubin_for_each_known_device():
    [hopper], [ampere] = build_for_cuda([SQUARE], 90), build_for_cuda([SQUARE], 80)
    assert hopper.startswith(b"\x7fELF") and b".text.square" in hopper
    assert b"sm_90" in hopper and b"sm_80" in ampere


def test_ptx_without_fused_products_for_a_newer_device():
    [ptx] = build_for_cuda([SQUARE], 990)
    assert b".entry square(" in ptx and ptx.endswith(b"\0")
    assert b"mul.rn.f32" in ptx and b"fma" not in ptx


ROWS = """(input x bfloat16 (8 8192)) (input i int64 (8 8192))
    (output (- x (max x :axis 1 :keepdims true)) (sum (* i i) :axis 1))"""


def optimized_for_cuda(text):
    return restride.optimize(restride.Program.parse(text), device="cuda", kernels=True)


def test_generated_kernels_build():
    module = restride.load(optimized_for_cuda(ROWS))
    kernels = module.traced.__globals__["_KERNELS"]
    assert any("exchange_in_block" in kernel.source for kernel in kernels)
    assert all(image.startswith(b"\x7fELF") for image in build_for_cuda(kernels, 90))


def test_rust_output_bounds_the_threads_of_the_function_that_mlx_writes():
    rust = optimized_for_cuda(ROWS).rust()
    header, body = (
        re.search(rf'{part}: cr#"(.*?)"#', rust, re.S)[1] for part in ("header", "body")
    )
    parameters = ", ".join(f"char* {name}" for name in sorted({*re.findall(r"\b[xy]\d+", body)}))
    source = f"{header}namespace mlx::core::cu {{ __global__ void f({parameters}) {{ {body} }} }}"
    [ptx] = build_for_cuda([SQUARE._replace(source=source)], 990)
    threads = re.search(r"threads: (\d+)", rust)[1]
    assert f".maxntid {threads}".encode() in ptx


def test_a_device_that_is_too_old():
    with pytest.raises(restride.Error, match="too new for sm_30"):
        build_for_cuda([SQUARE], 30)


def test_the_first_error_is_given():
    wrong = SQUARE._replace(source=SOURCE.replace("x[1]", "first + second"))
    with pytest.raises(restride.Error, match=r'^NVRTC failed: kernel.cu\(1\): .*"first" [a-z ]*$'):
        build_for_cuda([SQUARE, wrong], 90)


def test_mlx_takes_the_call():
    """Without a GPU, MLX reads all the arguments and then finds no device."""
    if mx.cuda.is_available():
        assert _launch.build("cuda", [SQUARE])[0](mx.array([2.0, 3.0])[::-1])[0].item() == 11
        return
    with pytest.raises(restride.Error, match="no CUDA device"):
        _launch.build("cuda", [SQUARE])
    with pytest.raises(RuntimeError, match="No CUDA back-end"):
        _launch._cuda_op(SQUARE, *build_for_cuda([SQUARE], 90))(mx.zeros(2))


def test_without_nvrtc():
    code = "from restride import _native; _native.build_for_cuda([], 90)"
    package = Path(restride.__file__).parents[1]
    done = subprocess.run([sys.executable, "-c", code], cwd=package, capture_output=True, text=True)
    if done.returncode == 0:
        pytest.skip("the system has an NVRTC")
    assert "restride.Error: NVRTC was not found" in done.stderr
