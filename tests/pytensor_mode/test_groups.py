"""Constant observations are sorted by their groups, and give the answers that they gave before."""

import numpy as np
import pytensor.tensor as pt
import pytest
from against_reference import check, compile_both, floats

from restride.pytensor import sources

pytestmark = pytest.mark.usefixtures("without_fusion")

N = 2**15 + 77
RNG = np.random.default_rng(0)
# One group has a single observation, one has none, and the others have two names each.
COUNTY = np.append(RNG.integers(-4, 0, N - 1) + 6 * RNG.integers(0, 2, N - 1), 0)
SCHOOL, DATA = RNG.integers(0, 3, N), RNG.normal(size=N) / 99


def in_rows(function):
    return not any(f"({N},)" in source for source in sources(function))


def residuals(a, b):
    return DATA - a[COUNTY] * DATA[::-1] - b[COUNTY, SCHOOL] * a[0] / 99


def centred(a, b):
    totals = pt.zeros(6)[COUNTY].inc(residuals(a, b)) / N
    return pt.square(residuals(a, b) - totals[COUNTY]).sum()


SORTED = {
    "likelihood": lambda a, b: pt.square(residuals(a, b)).sum(),
    "groups alone": lambda a, b: pt.exp(a[COUNTY] - 9).sum() + b.sum(),
    "two passes": centred,
}


@pytest.mark.parametrize("name", SORTED)
def test_sums_and_their_gradients(name):
    assert in_rows(check(SORTED[name], (floats(6), floats(6, 3)), gradient=True))


def test_places_that_fill_a_row_do_not_count():
    def program(a, b):
        is_low = residuals(a, b) < 0
        totals = a[COUNTY].inc(1 / pt.floor(a[COUNTY] + DATA))
        return is_low.sum(), is_low.any(), is_low.all(), (a[COUNTY] > DATA - 9).all(), totals

    a = np.array([0.5, 1.5, 2.5, np.nan, -np.inf, 3.5])
    assert in_rows(check(program, (floats(6), floats(6, 3)), (a, floats(6, 3))))


def test_a_sum_is_converted_only_at_its_end():
    def program(a, b):
        return [
            (999 * DATA * a[COUNTY] + b[0, 0]).sum(dtype=dtype) for dtype in ("int64", "float32")
        ]

    assert in_rows(check(program, (floats(6), floats(6, 3))))


KEPT = {
    "an output": lambda a, b: [residuals(a, b), residuals(a, b).sum()],
    "a running sum": lambda a, b: residuals(a, b).cumsum().sum(),
    "the last of a group": lambda a, b: a[COUNTY].set(residuals(a, b)),
}


@pytest.mark.parametrize("name", KEPT)
def test_observations_whose_order_matters(name):
    assert not in_rows(check(KEPT[name], (floats(6), floats(6, 3))))


def test_a_group_that_does_not_exist():
    function, _ = compile_both(SORTED["likelihood"], (floats(5), floats(6, 3)))
    with pytest.raises(IndexError):
        function(floats(5), floats(6, 3))
