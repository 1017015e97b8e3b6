"""The mode as a user meets it, with MLX's compiler on."""

import pickle
import runpy
from pathlib import Path

import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest
from against_reference import assert_same, check, floats

from restride.pytensor import RESTRIDE, RestrideLinker, sources


def test_the_example(capsys):
    runpy.run_path(Path(__file__).parents[2] / "examples/pytensor_mode.py", run_name="__main__")
    assert capsys.readouterr().out.splitlines() == [
        "[1.0, 1.0, 2.0, 2.0, 3.0, 3.0]",
        "programs for three positions: 1",
        "10.0 [2.0, 0.0, 6.0]",
    ]


def test_each_shape_gets_a_program_with_its_stock_ops():
    calls = [(floats(3, 4),), (floats(5, 2),)]
    assert len(sources(check(lambda x: pt.sort(x[::-1])[1:], *calls))) == 2


def test_an_argument_is_not_changed_or_kept():
    x = floats(3, 4)[:, ::-2]
    before = x.copy()
    function = check(lambda x: [x, x[0].set(0)], (x,))
    same, _ = function(x)
    np.testing.assert_array_equal(x, before)
    x[:] = 0
    assert_same([same], [before])


def test_a_function_survives_pickling():
    function = check(lambda x: x[1:], (floats(3),))
    assert_same(pickle.loads(pickle.dumps(function))(floats(3)), [floats(3)[1:]])


def test_sources_refuses_another_mode():
    x = pt.vector()
    with pytest.raises(ValueError, match="RESTRIDE"):
        sources(pytensor.function([x], x, mode="MLX"))


@pytest.mark.parametrize("kernels", [True, False])
def test_kernels_are_generated_unless_the_linker_says_no(kernels):
    linker = RestrideLinker(kernels=False)
    without = pytensor.Mode(linker, RESTRIDE.provided_optimizer)
    x = pt.fvector()
    # PyTensor makes a new linker for the second function.
    for shift in (1, 2):
        f = pytensor.function(
            [x], x + 2 * pt.roll(x, shift), mode="RESTRIDE" if kernels else without
        )
        data = np.arange(8, dtype="float32")
        np.testing.assert_array_equal(f(data), data + 2 * np.roll(data, shift))
        assert ("_KERNELS" in sources(f)[0]) == kernels
