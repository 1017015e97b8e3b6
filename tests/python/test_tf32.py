"""On CUDA, a float32 product that promises NumPy's answer warns once, unless TF32 is off."""

import os
import subprocess
import sys
from pathlib import Path

import mlx.core as mx
import pytest

import restride

PRODUCT = "(input a {0} (256 256)) (output (matmul a (+ a 1)))"
SCRIPT = f"""
import warnings, mlx.core as mx, restride
x = mx.full((256, 256), 1 + 2**-14)
with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    mx.eval(restride.compile(lambda x: x @ x[::-1], kernels=False)(x))
    print(len(caught))
    program = restride.Program.parse("{PRODUCT.format("float32")}")
    for _ in range(2):
        module = restride.load(restride.optimize(program, **restride.current_target()))
    print(sum("MLX_ENABLE_TF32=0" in str(each.message) for each in caught))
print(abs(module.main(x)[0][0, 0].item() / (256 * (1 + 2**-14) * (2 + 2**-14)) - 1) < 1e-5)
"""


@pytest.mark.parametrize(
    ("dtype", "options", "wanted"),
    [
        ("float32", {}, True),
        ("complex64", {"device": "cuda"}, True),
        ("float16", {"device": "cuda"}, False),
        ("float32", {"device": "cpu"}, False),
        ("float32", {"device": "cuda", "avoid": ["no_tf32_product"]}, False),
    ],
)
def test_which_programs_may_use_it(dtype, options, wanted):
    program = restride.Program.parse(PRODUCT.format(dtype))
    assert restride.optimize(program, **options).may_use_tf32 == wanted


def test_a_convolution_may_use_it():
    b = restride.Builder()
    x = b.input("x", "float32", [1, 4, 1])
    program = b.finish(b.call_mlx("conv1d", [x, x], [("float32", [1, 1, 1])]))
    assert restride.optimize(program, device="cuda").may_use_tf32


@pytest.mark.skipif(not mx.cuda.is_available(), reason="only CUDA has the warning")
@pytest.mark.parametrize("setting", [None, "0"])
def test_the_warning_comes_once(setting):
    paths = [str(Path(restride.__file__).parents[1]), os.environ.get("PYTHONPATH", "")]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(paths)}
    environment.pop("MLX_ENABLE_TF32", None)
    if setting:
        environment["MLX_ENABLE_TF32"] = setting
    lines = subprocess.check_output([sys.executable, "-c", SCRIPT], env=environment, text=True)
    of_compile, of_load, is_accurate = lines.split()
    assert (of_compile, of_load) == ("0", "0" if setting else "1")
    assert is_accurate == "True" or not setting
