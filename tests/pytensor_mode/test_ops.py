"""The ops around indexing: those that are translated, and those left to the stock dispatch."""

import ctypes
import math

import numpy as np
import pytensor
import pytensor.scalar as ps
import pytensor.tensor as pt
import pytest
import scipy.special
from against_reference import UNREWRITTEN, WITHOUT_KERNELS, assert_same, check, compile_both, floats
from pytensor.compile.builders import OpFromGraph
from pytensor.raise_op import CheckAndRaise
from pytensor.tensor.elemwise import Elemwise

from restride.pytensor import RESTRIDE, sources

pytestmark = pytest.mark.usefixtures("without_fusion")

X, Y = floats(4, 4), floats(4, 4, seed=1)
UNARY = "neg abs sign sqr floor ceil trunc exp expm1 log log1p sqrt sin cos sinh cosh tanh sigmoid"
BINARY = "add sub mul true_div int_div mod maximum minimum lt le gt ge eq neq"


def is_translated(function):
    return all("HOST" not in source for source in sources(function))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("dtype", ["int16", "int64", "float32", "float64"])
def test_unary_ops(dtype):
    ops = [getattr(pt, name) for name in [*UNARY.split(), "reciprocal"]]
    x = (3 * X).astype(dtype)
    assert is_translated(check(lambda x: [op(x) for op in ops], (x,), mode=UNREWRITTEN))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("dtype", ["int32", "float32", "float64"])
def test_rarer_functions(dtype):
    names = """tan arcsin arccos arctan arcsinh arccosh arctanh log2 log10 exp2 deg2rad rad2deg
        isnan isinf softplus log1mexp"""

    def program(x):
        results = [getattr(pt, name)(x) for name in names.split()]
        single = x.astype("float32")
        halves = [pt.round(x / 2, mode) for mode in ("half_to_even", "half_away_from_zero")]
        return [*results, *halves, pt.arctan2(x, x[::-1]), pt.erf(single), pt.erfinv(single)]

    x = np.array([-5, -3, -1, -0.25, 0, 0.5, 1, 3, 8]).astype(dtype)
    assert is_translated(check(program, (x,), mode=UNREWRITTEN))


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int64"])
def test_bitwise_ops(dtype):
    x, y = (abs(9 * each).astype("int32").astype(dtype) for each in (X, Y))
    assert is_translated(check(lambda x, y: [x & y, x | y, x ^ y, ~x], (x, y), mode=UNREWRITTEN))


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int64", "float32"])
def test_extremes_with_an_initial_value(dtype):
    def program(x):
        ends = [(pt.max, -np.inf), (pt.min, np.inf)]
        return [op(x, axis, initial=end) for op, end in ends for axis in (0, 1, None)]

    x = abs(3 * X).astype("int32").astype(dtype)
    assert is_translated(check(program, (x,), (x[:0],), mode=UNREWRITTEN))


def test_complex_arithmetic():
    def program(z):
        return [z * z[::-1] - 1 / z, pt.exp(pt.conj(z)), abs(z), pt.real(z), pt.imag(z)]

    assert is_translated(check(program, ((X + 1j * Y).astype("complex64"),), mode=UNREWRITTEN))


@pytest.mark.parametrize(
    "dtypes",
    [("float32", "int64"), ("int8", "uint8"), ("float64", "float32"), ("bool", "int32")],
    ids="-".join,
)
def test_binary_ops_promote_as_pytensor_does(dtypes):
    x, y = (9 * X).astype(dtypes[0]), (1 + abs(3 * Y)).astype(dtypes[1])

    def program(x, y):
        results = [getattr(pt, name)(x, y) for name in BINARY.split()]
        return [*results, pt.switch(x, x, y), pt.clip(x, 1, y), pt.second(x, y[0]), y**2]

    assert is_translated(check(program, (x, y), mode=UNREWRITTEN))


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint8", "float32", "float64"])
def test_reductions_and_dots(dtype):
    ops = pt.sum, pt.prod, pt.max, pt.min, pt.all, pt.any

    def program(x):
        reductions = [op(x, axis) for op in ops for axis in (None, 1, ())]
        wide = x.astype("int32") if dtype in ("bool", "int8", "uint8") else x
        dots = [wide @ wide.T, wide[0] @ wide, pt.stack([wide, wide.T]) @ wide]
        return [
            *reductions,
            x.mean(0),
            x.astype("float64").cumsum(1),
            x.astype("float64").cumprod(0),
            *dots,
        ]

    assert is_translated(check(program, (abs(60 * X).astype(dtype),), mode=UNREWRITTEN))


@pytest.mark.parametrize("mode", [RESTRIDE, WITHOUT_KERNELS], ids=["kernels", "ops"])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_gammaln_and_psi(dtype, mode):
    near_zeros = [centre + side * np.logspace(-9, -1, 9) for centre in (1, 2) for side in (1, -1)]
    parts = np.logspace(-30, 30, 200), np.arange(-20, 20, 1 / 16), [np.inf, np.nan, -1e-20]
    x = np.concatenate([*parts, *near_zeros, 12 * floats(500)]).astype(dtype)
    function, _ = compile_both(lambda x: [pt.gammaln(x), pt.psi(x)], (x,), mode=mode)
    gammaln, psi = map(np.asarray, function(x))
    error, exact = 16 * np.finfo(dtype).eps, x.astype("float64")
    # SciPy's loses digits near 1 and 2. C's is the one that PyTensor's compiled back ends call.
    lgamma = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_double)(("lgamma", ctypes.CDLL(None)))
    np.testing.assert_allclose(gammaln[x > 0], [*map(lgamma, exact[x > 0])], error)
    # At their other zeros, terms of about 1 cancel.
    np.testing.assert_allclose(gammaln, scipy.special.gammaln(exact), error, error)
    # SciPy's loses digits beside the poles, which the recurrence keeps.
    wanted, is_between = scipy.special.psi(exact), (x < 0) & (x != x.round())
    steps = exact[is_between, None] + np.arange(64)
    wanted[is_between] = scipy.special.psi(steps[:, -1] + 1) - [*map(math.fsum, 1 / steps)]
    np.testing.assert_allclose(psi, wanted, error, error)
    assert is_translated(function)


def test_argmax_takes_the_first_and_prefers_nan():
    x = np.stack([X.round(), np.where(Y > 1, np.nan, Y)])
    ops = [(op, axis) for op in (pt.argmax, pt.argmin) for axis in (None, 0, 2, (0, 2))]
    assert is_translated(check(lambda x: [op(x, axis) for op, axis in ops], (x,), (x[:1],)))


def test_inner_graphs_are_translated():
    a, b = ps.float64("a"), ps.float64("b")
    composite = ps.Composite([a, b], [ps.exp(a) * b + 2, ps.neg(a)])
    u = pt.dmatrix("u")
    inner = OpFromGraph([u], [u[1:] - u[:-1]])

    def program(x, y):
        return [*Elemwise(composite)(x[0], y), inner(inner(x))]

    assert is_translated(check(program, (X, Y), mode=UNREWRITTEN))


def test_stock_ops_stay_inside_one_region():
    def program(x):
        y = pt.special.softmax(x[::-1], axis=1) + pt.eye(x.shape[0]) * pt.softplus(x)
        return [pt.sort(y)[:, 1:].prod(axis=0), pt.repeat(x @ x.T, 2, 0), (x > 0).all(axis=1)]

    function = check(program, (X,))
    assert len(sources(function)) == 1 and not is_translated(function)


def test_a_stock_op_that_reads_an_operand_runs_between_regions():
    check(lambda x, n: pt.eye(n) * x.sum(), (X, np.int64(2)), (X, np.int64(3)))


def test_a_branch_on_sizes():
    def program(x):
        rows = x.shape[0]
        return x[: pytensor.ifelse(rows > 3, rows - 1, rows)]

    check(program, (X,), (X[:2],))


def test_a_size_of_many_terms():
    parts = [pt.dvector() for _ in range(40)]
    function = pytensor.function(parts, [pt.arange(pt.join(0, *parts).shape[0])], mode="RESTRIDE")
    assert_same(function(*[np.zeros(2)] * 40), [np.arange(80)])


@pytest.mark.parametrize("condition", [lambda x: x.sum() > 0, lambda x: x.shape[0] > 3])
def test_assertions_are_checked(condition):
    assertion = CheckAndRaise(KeyError, "too little")
    function, _ = compile_both(lambda x: assertion(x, condition(x)), (X,))
    assert_same(function(abs(X)), [abs(X)])
    with pytest.raises(KeyError, match="too little"):
        function(-abs(X[1:]))


def test_broadcasting_that_was_not_declared_is_refused():
    function, _ = compile_both(lambda x, y: x + y, (X, Y))
    with pytest.raises(ValueError, match="Runtime broadcasting not allowed"):
        function(X, Y[:1])
