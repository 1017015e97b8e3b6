"""PyTensor's answer, where MLX's own arithmetic gives another."""

import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest
from against_reference import REFERENCE, WITHOUT_KERNELS, variable_like
from pytensor.tensor.special import log_softmax, softmax

from restride.pytensor import RESTRIDE

LONG = (np.random.default_rng(0).random(2**20 + 1) + 100).astype("float32")
SUMS = {
    "mean": lambda x: x.mean(),
    "variance": lambda x: (x - 100).var(),
    "columns": lambda x: x[1:].reshape((-1, 2)).sum(0),
    "dot": lambda x: x @ x[::-1],
    "softmax": lambda x: softmax(x / 128)[:4],
    "log_softmax": lambda x: log_softmax(x / 128)[:4],
    "logsumexp": lambda x: pt.logsumexp(x / 128),
    "complex": lambda x: pt.cast(x, "complex64").sum(),
}


@pytest.mark.parametrize("name", SUMS)
def test_a_long_sum(name, without_fusion):
    x, exact = pt.fvector(), pt.dvector()
    found = pytensor.function([x], SUMS[name](x), mode=WITHOUT_KERNELS)(LONG)
    of_doubles = SUMS[name] if name != "complex" else pt.sum
    wanted = pytensor.function([exact], of_doubles(exact), mode=REFERENCE)(LONG.astype("float64"))
    np.testing.assert_allclose(np.asarray(found), wanted, rtol=2e-6)


@pytest.mark.parametrize("mode", [RESTRIDE, WITHOUT_KERNELS], ids=["kernels", "ops"])
def test_integers_wrap(mode):
    edges = np.array([2**31 - 1, 3], "int32")
    x = variable_like(edges)
    assert pytensor.function([x], pt.maximum(x + 1, x), mode=mode)(edges).tolist() == [2**31 - 1, 4]
