"""The logp and its gradient of three PyMC models, against PyTensor's Python back end."""

import numpy as np
import pytest
from against_reference import assert_same
from pymc_models import MODELS, logp_and_gradient

pytestmark = pytest.mark.usefixtures("without_fusion")


@pytest.mark.parametrize("build", MODELS)
def test_logp_and_gradient(build):
    function, point = logp_and_gradient(build, "RESTRIDE")
    reference, _ = logp_and_gradient(build, "FAST_COMPILE")
    for arguments in (point, [-x for x in point]):
        expected = reference(*arguments)
        assert np.isfinite(expected[0])
        assert_same(function(*arguments), expected)
