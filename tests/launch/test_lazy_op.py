"""Kernels as lazy ops on the CPU."""

import os
import subprocess
import sys
from pathlib import Path

import mlx.core as mx
import numpy as np
import pytest
from launch_kernels import c_kernel, constant

import restride
from restride._launch import build

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("environment", ["mlx-0.31.1", "mlx-0.31.2", "mlx-0.32.5", "torch"])
def test_each_release_and_the_libstdcxx_of_conda(environment):
    script = Path(__file__).with_name("lazy_op_checks.py")
    done = subprocess.run(
        [ROOT / ".venvs" / environment / "bin/python", script],
        env=os.environ | {"PYTHONPATH": str(ROOT / "python")},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert len(done.stdout.split()) == script.read_text().count("def check_")


def test_arithmetic_is_that_of_separate_ops():
    body = """
        const float* x = buffers[0];
        *(float*)buffers[2] = x[0] * x[0] - x[1];
        *(_Bool*)buffers[3] = *(int*)buffers[1] + 1 > *(int*)buffers[1];
        double erf(double);
        *(double*)buffers[4] = erf(x[2]);
    """
    results = [((), mx.float32), ((), mx.bool_), ((), mx.float64)]
    [op] = build("cpu", [c_kernel("arithmetic", body, results)])
    x = np.float32(1 + 2**-12)
    unfused, grew, erf = op(mx.array([float(x), float(x * x), 0.5]), mx.array(2**31 - 1))
    assert (unfused.item(), grew.item()) == (0, False)
    assert erf.item() == pytest.approx(0.5204998778130465)


@pytest.mark.parametrize(
    ("kernel", "cause"),
    [
        (c_kernel("f", "int a = ;\nint b = ;", [((), mx.int32)]), r"failed: <stdin>:1:\d+: error"),
        (c_kernel("f", "void gone(void); gone();", [((), mx.int32)]), "gone"),
        (constant(1)._replace(name="other"), "does not define `other`"),
        (constant(1)._replace(blocks=0), "cannot have 0 blocks"),
        (constant(1)._replace(results=[]), "needs a result"),
        (constant(1)._replace(results=[((2**31,), mx.int8)]), "a shape that MLX cannot hold"),
        (constant(1)._replace(results=[((-1,), mx.int8)]), "a shape that MLX cannot hold"),
    ],
)
def test_a_bad_kernel_gets_one_line(kernel, cause):
    with pytest.raises(restride.Error, match=cause) as caught:
        build("cpu", [constant(1), kernel])
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize("variable", ["CC", "CXX"])
def test_a_missing_compiler(monkeypatch, variable):
    monkeypatch.setenv(variable, "no-such-compiler -g")
    with pytest.raises(restride.Error, match=f"`no-such-compiler` was not found.*{variable}$"):
        build("cpu", [constant(1)])


def test_the_words_of_cc_reach_the_compiler(monkeypatch):
    for value in (3, 4):
        monkeypatch.setenv("CC", f"cc -DVALUE={value}")
        assert build("cpu", [constant("VALUE")])[0]()[0].item() == value


@pytest.mark.skipif(sys.platform != "linux", reason="it preloads the sanitizer as Linux does")
def test_a_sanitizer_sees_a_write_outside_a_result():
    def library(name):
        return subprocess.check_output(["cc", f"-print-file-name={name}"], text=True).strip()

    code = """
from launch_kernels import c_kernel, mx
from restride._launch import build
for last in (99, 100):
    kernel = c_kernel("f", f"((int*)buffers[0])[{last}] = 7;", [((100,), mx.int32)])
    print(build("cpu", [kernel])[0]()[0][99].item(), flush=True)
"""
    environment = os.environ | {
        "PYTHONPATH": f"{ROOT / 'python'}:{Path(__file__).parent}",
        "CC": "cc -fsanitize=address,undefined",
        "LD_PRELOAD": f"{library('libasan.so')} {library('libstdc++.so')}",
        "ASAN_OPTIONS": "detect_leaks=0:symbolize=0",
    }
    command = [sys.executable, "-c", code]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.stdout == "7\n" and "heap-buffer-overflow" in done.stderr, done.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="the macro is libstdc++'s")
def test_another_abi_is_an_error(monkeypatch):
    monkeypatch.setenv("CXX", "c++ -D_GLIBCXX_DEBUG")
    with pytest.raises(restride.Error, match="could not be loaded: undefined symbol"):
        build("cpu", [constant(1)])


def test_only_arrays_are_operands():
    with pytest.raises(TypeError, match="expected an MLX array, not ndarray"):
        build("cpu", [constant(1)])[0](np.zeros(3))


def test_an_unknown_device():
    with pytest.raises(restride.Error, match="not for 'gpu'"):
        build("gpu", [constant(1)])


@pytest.mark.skipif(sys.platform != "linux", reason="it counts threads in /proc")
def test_a_limit_on_the_threads():
    script = """if True:
        import os, mlx.core as mx, launch_kernels, restride._launch
        [op] = restride._launch.build("cpu", [launch_kernels.sum_and_order(64, 8)])
        mx.eval(x := mx.ones((64, 8)) + 1)
        before = len(os.listdir("/proc/self/task"))
        mx.eval(op(x, x))
        print(1 + len(os.listdir("/proc/self/task")) - before)"""

    def threads(limit):
        path = os.pathsep.join([str(ROOT / "tests/launch"), str(ROOT / "python")])
        environment = os.environ | {"OMP_NUM_THREADS": limit, "PYTHONPATH": path}
        return int(subprocess.check_output([sys.executable, "-c", script], env=environment))

    assert threads("1") == 1
    assert threads("0") == threads("9999") <= os.cpu_count()
