"""Scans and products keep MLX's meaning at zeros, ties and NaN."""

import itertools
import math

import mlx.core as mx
import numpy as np
import pytest
from graphs import rewritten

import restride

X = mx.array([[2, 0, 3, 0, 1], [1, 1, 3, 3, -2], [2, 1, 1, 4, 0.5]])
WITH_NAN = mx.where(X == 3, math.nan, X)
WEIGHTS = mx.arange(15.0).reshape(3, 5)
FORMS = [
    {"axis": axis, "reverse": reverse, "inclusive": inclusive}
    for axis, reverse, inclusive in itertools.product([0, 1], [False, True], [False, True])
]
SCANS = [mx.cumsum, mx.cumprod, mx.cummax, mx.cummin]


def assert_same(found, expected):
    assert found.dtype == expected.dtype
    np.testing.assert_array_equal(found.tolist(), expected.tolist())


@pytest.mark.parametrize("scan", SCANS)
@pytest.mark.parametrize("x", [WITH_NAN, WITH_NAN.astype(mx.float16), X.astype(mx.int8), X > 1])
def test_values(scan, x):
    def f(x):
        return [scan(x, **form) for form in FORMS]

    for found, expected in zip(rewritten(f, x), f(x), strict=True):
        assert_same(found, expected)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("scan", SCANS)
def test_gradients(scan, form):
    def loss(x):
        return (scan(x, **form) * WEIGHTS).sum()

    try:
        mx.grad(loss)(X)
    except RuntimeError:
        pytest.skip("this release of MLX has no gradient for it")
    for x in [X, WITH_NAN] if scan in (mx.cummax, mx.cummin) and form["axis"] == 1 else [X]:
        assert_same(restride.grad(loss)(x), mx.grad(loss)(x))


@pytest.mark.parametrize("axis", [0, 1, None])
def test_the_gradient_of_a_product(axis):
    def loss(x):
        return x[1:].prod(axis).sum() + x.prod(axis).sum()

    assert_same(restride.grad(loss)(X), mx.grad(loss)(X))
