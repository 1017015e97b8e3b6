"""What runs through PyTensor's own implementation, and branches that do not run at all."""

import mlx.core as mx
import numpy as np
import pytensor
import pytensor.sparse
import pytensor.tensor as pt
import pytest
import scipy.sparse
from against_reference import REFERENCE, UNREWRITTEN, assert_same, check, compile_both, floats
from pytensor import ifelse
from pytensor.compile.ops import wrap_py
from pytensor.raise_op import Assert
from pytensor.tensor.random.type import random_generator_type

from restride.pytensor import RESTRIDE, RestrideLinker, sources

pytestmark = pytest.mark.usefixtures("without_fusion")

X = floats(6, 3)


def test_special_functions_have_every_digit():
    unary = "erf erfc erfcx erfinv erfcinv gamma gammaln psi tri_gamma i0 i1 j0 j1"

    def program(x):
        binary = [op(x + 1, x) for op in (pt.gammainc, pt.gammaincc, pt.iv, pt.owens_t)]
        return [*(getattr(pt, name)(x) for name in unary.split()), *binary, pt.betainc(2, 3, x)]

    x = np.array([0.013, 0.37, 0.93])
    function, reference = compile_both(program, (x,))
    np.testing.assert_allclose([*map(np.asarray, function(x))], reference(x), rtol=1e-13)


def test_the_gradient_of_a_special_function_that_is_a_loop():
    check(lambda k: pt.gammainc(k, 1.5), (np.array([0.5, 2.0]),), gradient=True)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_ops_that_mlx_lacks(dtype):
    @wrap_py(itypes=[pt.tensor(dtype=dtype, shape=(None,)).type], otypes=[pt.lvector])
    def ranks(x):
        return x.argsort().argsort()

    def program(x):
        return [pt.unique(x.round()) * 2, pt.j0(x) + 1, x[ranks(x[:, 0])], pt.linalg.expm(x[:3])]

    check(program, (X.astype(dtype),), (3 * X[1:].astype(dtype),))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_factorization_that_fails_gives_nan(dtype):
    check(pt.linalg.cholesky, (np.eye(3, dtype=dtype),), (-np.eye(3, dtype=dtype),))


def test_a_sparse_argument():
    matrix, x = pytensor.sparse.csr_dmatrix(), pt.dmatrix()
    product = pytensor.sparse.structured_dot(matrix, 2 * x) + 1
    function = pytensor.function([matrix, x], [product], mode="RESTRIDE")
    for k in (0, 1):
        shift = scipy.sparse.eye(6, k=k, format="csr")
        assert_same(function(shift, X), [shift @ (2 * X) + 1])


def test_a_call_that_gives_numpy_arrays_reads_large_arguments_in_place():
    x, data = pt.dmatrix(), pytensor.shared(floats(2**18), borrow=True)
    mode = pytensor.Mode(RestrideLinker(numpy=True), RESTRIDE.provided_optimizer)
    total = pytensor.function([], pt.square(data).sum(), mode=mode)
    total()
    mx.synchronize()
    mx.reset_peak_memory()
    before = mx.get_active_memory()
    data.get_value(borrow=True)[:] = 2
    assert total() == 2**20
    assert mx.get_peak_memory() - before < 2**18

    def program(x):
        return [x, x[::-1], x[0].inc(1), pt.unique(pt.exp(x)) * 2]

    function = pytensor.function([x], program(x), mode=mode)
    reference = pytensor.function([x], program(x), mode=REFERENCE)
    wide = floats(256, 256)
    for argument in (wide.copy(), wide.copy(), wide.T.copy().T):
        results, wanted = function(argument), reference(wide)
        np.testing.assert_array_equal(argument, wide)
        argument[...] = 0
        assert_same(results, wanted, np.ndarray)


def test_numpy_results_on_request():
    x, total = pt.dmatrix(), pytensor.shared(np.zeros(3))
    outputs = [x, x[::-1], pt.constant(np.ones(2)), pt.exp(1j * x), x.sum(), x.sum()]
    mode = pytensor.Mode(RestrideLinker(numpy=True), RESTRIDE.provided_optimizer)
    function = pytensor.function([x], outputs, updates={total: total + x[0]}, mode=mode)
    argument = X.copy()
    for _ in range(2):
        results = function(argument)
        assert_same(results, [X, X[::-1], np.ones(2), np.exp(1j * X), X.sum(), X.sum()], np.ndarray)
        for result in results:
            result[...] = 0  # Each is the caller's own.
    assert_same([total.get_value()], [2 * X[0]], np.ndarray)


@pytest.mark.parametrize("name", ["normal", "wald", "beta", "binomial"])
def test_draws_are_those_of_pytensor(name):
    def draws(mode):
        rng, x = pytensor.shared(np.random.default_rng(0)), pt.dvector()
        next_rng, draw = getattr(pt.random, name)(3, pt.sigmoid(x), rng=rng, return_next_rng=True)
        function = pytensor.function([x], draw[::-1], updates={rng: next_rng}, mode=mode)
        results = [function(X[0]), function(X[0]), function(X[:, 0])]
        rng.set_value(np.random.default_rng(1))
        return [*results, function(X[0])]

    assert_same(draws("RESTRIDE"), draws(REFERENCE))


def test_a_generator_as_an_argument_and_a_result():
    rng = random_generator_type()
    outputs = pt.random.normal(size=3, rng=rng, return_next_rng=True)
    function = pytensor.function([rng], outputs, mode="RESTRIDE")
    given, twin = np.random.default_rng(0), np.random.default_rng(0)
    for _ in range(3):
        given, draw = function(given)
        assert_same([draw], [twin.normal(size=3)])


def nested(x, k):
    inner = ifelse(x[k, 0] > 0, x[k + 1], -x[k])
    return ifelse(k < x.shape[0] - 1, inner, x[0]) * 2


def chained(x, k):
    first = ifelse(k < x.shape[0], x[k], x[0])
    return ifelse((k < x.shape[0]) & (first.sum() > 0), x[k] * first, first)


BRANCHES = {
    "index": lambda x, k: ifelse(k < x.shape[0], x[k], x[0] * 2),
    "computed condition": lambda x, k: ifelse(k * abs(x).mean() < 4, x[k], x[0] * 2),
    "assertion": lambda x, k: ifelse(k < 6, Assert()(x, k < 6).sum(), x.max()),
    "shapes": lambda x, k: ifelse(k < 6, [x[1:], x.reshape((-1, k))], [x.T, x]),
    "nested": nested,
    "chained": chained,
}


@pytest.mark.parametrize("mode", [RESTRIDE, UNREWRITTEN], ids=["rewritten", "as written"])
@pytest.mark.parametrize("name", BRANCHES)
def test_a_branch_that_is_not_taken_raises_nothing(name, mode):
    check(BRANCHES[name], *[(X, np.int64(k)) for k in (1, 17, 2, 3)], mode=mode)


def test_a_branch_that_is_taken_is_checked():
    function, _ = compile_both(lambda x, k: ifelse(k > 0, x[k], x[0]), (X, np.int64(0)))
    with pytest.raises(IndexError):
        function(X, 6)


def test_the_gradient_of_a_branch():
    check(lambda x: ifelse(x.sum() > 0, pt.exp(x), x[::-1] ** 2), (X,), (-X,), gradient=True)


def test_a_condition_on_the_host_needs_no_split():
    function = check(BRANCHES["index"], *[(X, np.int64(k)) for k in (1, 2, 17)])
    assert len(sources(function)) == 2  # one for each branch
