"""Every elementwise primitive, and `as_strided`, becomes ops with MLX's values and gradients."""

import mlx.core as mx
import mlx.nn as nn
import numpy as np
import pytest
from graphs import ON_GPU, as_numpy, assert_close, normal, primitives
from mlx.utils import tree_flatten

from restride._transforms.capture.graph import Graph, Node
from restride._transforms.capture.read import read
from restride._transforms.options import Options
from restride._transforms.rewrite import rewrite
from restride._transforms.translate.program import translate

NAN, INF = float("nan"), float("inf")
UNARY = """abs arccos arccosh arcsin arcsinh arctan arctanh ceil cos cosh degrees erf erfinv exp
    expm1 floor log log10 log1p log2 negative radians reciprocal round rsqrt sigmoid sign sin sinh
    sqrt square tan tanh"""
TESTS = "isnan isinf isfinite logical_not conjugate real imag nan_to_num"
BINARY = """add arctan2 divide divmod floor_divide logaddexp maximum minimum multiply power
    remainder subtract"""
COMPARISONS = "equal not_equal less less_equal greater greater_equal logical_and logical_or"
BITWISE = "bitwise_and bitwise_or bitwise_xor"
FLOATS = [mx.float32, mx.float16, mx.bfloat16]


def calls(names):
    return lambda *args: [getattr(mx, name)(*args) for name in names.split()]


def pairs(left, right, dtype):
    return mx.array(left, dtype)[:, None], mx.array(right, dtype)


def graph_of(function, args):
    mx.eval(args)
    results = function(*args)
    return read([y for _, y in tree_flatten(results)], inputs=args)


def host_calls(graph):
    return list(translate(graph, exact=True, differentiable=False, generates=False)[1])


def optimized(function, *args):
    graph = graph_of(function, args)
    operands = graph.operands()
    return list(rewrite(graph, Options(exact=True, kernels=False)).traced(*operands))


def check(function, *args, tolerance=0):
    assert host_calls(graph_of(function, args)) == []
    found = optimized(function, *args)
    expected = [y for _, y in tree_flatten(function(*args))]
    assert_close(found, expected, tolerance)
    return found, expected


def gradient_by_optimizer(loss, args, host=False):
    """As `restride.grad` takes it, but with no fused kernel to wait for."""

    def graph():
        traced = graph_of(lambda *args: [loss(*args), *args], args)
        gradient = Node("Gradient", (), traced.outputs)
        return Graph([gradient.result(x.type) for x in traced.outputs[1:]])

    assert bool(host_calls(graph())) == host
    return list(rewrite(graph(), Options(exact=False, kernels=False)).traced(*graph().operands()))


def check_gradient(function, *args, tolerance=1e-5):
    """Checks the gradient of a weighted sum of the function, and returns its primitives."""

    def loss(*args):
        y = function(*args)
        return (y * normal(*y.shape, seed=3)).sum()

    found = gradient_by_optimizer(loss, args)
    lazy = primitives(found)
    expected = mx.grad(loss, tuple(range(len(args))))(*args)
    assert_close(found, [y for _, y in tree_flatten([expected])], tolerance)
    return lazy


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_floats(dtype):
    values = [0.0, -0.0, 0.1, 0.5, -0.5, 1, -1, 1.5, 2.5, -6, 8, NAN, INF, -INF]
    check(calls(f"{UNARY} {TESTS}"), mx.array(values, dtype))
    # Before 0.32.1, MLX's own remainder of halves is wrong where the signs differ.
    names = BINARY if dtype == mx.float32 else BINARY.replace("remainder", "")
    check(calls(f"{names} {COMPARISONS}"), *pairs(values, values, dtype))


def test_the_methods_for_logarithms_keep_their_bases():
    check(lambda x: [x.log(), x.log2(), x.log10()], mx.array([8.0, 100.0]))


def test_equal_with_nan():
    def function(x):
        return [mx.array_equal(x, y, equal_nan=True) for y in (x * 1, x[::-1])]

    x = mx.array([1, NAN])
    assert host_calls(graph_of(function, [x])) == []
    assert [y.item() for y in optimized(function, x)] == [True, False]


def test_a_remainder_of_zero_has_the_sign_of_the_dividend():
    found, expected = check(calls("remainder divmod"), *pairs([-6, 6, -0.0], [3, -3], mx.float32))
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_array_equal(np.signbit(as_numpy(ours)), np.signbit(as_numpy(theirs)))


@pytest.mark.skipif(ON_GPU, reason="a GPU has no float64")
def test_doubles():
    x = mx.array([-3, -0.75, 0, 0.25, 2, 9], mx.float64)
    check(calls(UNARY), x, tolerance=1e-6)
    check(calls(BINARY), x[:, None], x, tolerance=1e-6)


@pytest.mark.parametrize("dtype", [mx.int8, mx.int32, mx.int64, mx.uint8, mx.uint32], ids=str)
def test_integers(dtype):
    limits = mx.iinfo(dtype)
    values = [0, 1, 2, 7, 9, limits.max] + [-1, -7, -9, limits.min] * (limits.min < 0)
    divisors = [n for n in values if n not in (0, -1)]
    check(calls(f"{UNARY} {TESTS}"), mx.array(values, dtype))
    names = f"{BINARY.replace('power', '')} {COMPARISONS} {BITWISE}"
    check(calls(names), *pairs(values, divisors, dtype))
    check(calls("power left_shift right_shift"), *pairs(values, [0, 1, 3, 7], dtype))
    check(lambda x: [x // 2, x % 4, x >> 1, x << 3, x & 5], mx.array(values, dtype))


@pytest.mark.parametrize("dtype", [mx.int8, mx.uint64], ids=str)
def test_inverting_integers(dtype):
    def function(x):
        return [~x, mx.bitwise_invert(x)[::-1], ~(x > 1)]

    x = mx.array([0, 1, 100], dtype)
    check(function, x)


def test_truth_values():
    a, b = pairs([False, True], [False, True], mx.bool_)
    check(calls("abs sign square floor round bitwise_invert logical_not"), a)
    check(calls(f"add subtract multiply maximum minimum power {COMPARISONS} {BITWISE}"), a, b)
    check(calls("floor_divide remainder left_shift"), a, b[1:])


def test_complex_numbers():
    z = mx.array([1 + 2j, -0.5 + 0.25j, 3j, -2 + 0j])
    names = "abs sign negative square exp log sqrt sin cos tan sinh cosh tanh conjugate real imag"
    check(calls(names), z)
    check(calls("add subtract multiply divide power equal not_equal"), z[:, None], z)
    check(lambda z: [z.astype(dtype) for dtype in (mx.bool_, mx.float32, mx.int32)], z)


def test_functions_that_are_known_only_for_real_numbers_take_complex_ones():
    function = calls("arcsin arccos arctan log2 log10 log1p rsqrt round")
    z = mx.array([1.5 + 2j, -0.5 + 0.25j])
    assert_close(optimized(function, z), function(z), tolerance=0)


@pytest.mark.parametrize("dtype", [*FLOATS, mx.int32], ids=str)
def test_aranges(dtype):
    bounds = [(0, 9, 1), (0.5, 40, 0.1), (3, -2, -0.25), (1.5, 9, 2.5), (0.5, 1, 1), (0.5, 0, 1)]
    check(lambda x: [x + 1, *(mx.arange(*each, dtype) for each in bounds)], normal(2))


def test_a_long_float_arange_is_a_formula():
    check(lambda x: mx.arange(100_000, dtype=mx.float32) * x + mx.linspace(0, 1, 100_000), normal())


@pytest.mark.parametrize("name", UNARY.replace("arccosh", "").split())
def test_gradients_of_one_operand(name):
    check_gradient(getattr(mx, name), mx.array([0.1, 0.3, 0.5, 0.9]))


@pytest.mark.parametrize("name", BINARY.replace("divmod", "").split())
def test_gradients_of_two_operands(name):
    check_gradient(getattr(mx, name), *pairs([0.5, 1.5, 6], [0.25, 1.5, -3], mx.float32))


@pytest.mark.parametrize(
    "function",
    [
        lambda x: mx.arccosh(x + 3),
        lambda x: mx.maximum(x, 0),
        lambda x: mx.minimum(0, x),
        lambda x: mx.maximum(x, x[::-1]),
        lambda x: mx.clip(x, -1, 1),
        lambda x: mx.maximum(x, NAN),
        lambda x: mx.sqrt(mx.maximum(x, 0)),
    ],
)
def test_gradients_at_ties_and_edges(function):
    check_gradient(function, mx.array([-1.0, 0.0, 0.5, 1.0, 0.0, 2.0]))


def test_gradients_through_complex_numbers():
    z = normal(4) + 1j * normal(4, seed=1)
    check_gradient(lambda z: mx.real(z * z[::-1]) + mx.imag(z * z), z)
    # Older releases have no vjp of `conj` to compare with.
    assert_close(gradient_by_optimizer(lambda z: mx.real(z * mx.conj(z)).sum(), [z]), [2 * z])
    check_gradient(lambda x: mx.abs(x * (1 + 2j) + 1j), normal(4))


def test_a_gradient_passes_from_complex_arithmetic_into_a_call_of_mlx():
    def loss(x):
        return mx.imag(mx.fft.fft(x * (2 + 1j)) * mx.array([1j, 2, 3 - 1j, 1])).sum()

    x = normal(4)
    assert_close(gradient_by_optimizer(loss, [x], host=True), [mx.grad(loss)(x)])


VIEWS = {
    "overlapping windows": ((2, 3, 2, 3, 3, 2), (84, 24, 4, 12, 2, 1), 0),
    "tiles": ((2, 3, 3, 2, 2, 2), (84, 24, 4, 12, 2, 1), 0),
    "frames": ((8, 48), (16, 1), 3),
    "reversed and repeated": ((4, 2, 3), (-12, 0, 2), 50),
    "one element": ((), (), 17),
}


@pytest.mark.parametrize("name", VIEWS)
def test_a_view_that_is_a_few_slices_has_a_gradient_with_no_scatter(name):
    def view(x):
        return mx.as_strided(x, *VIEWS[name])

    x = normal(2, 7, 6, 2)
    check(view, x)
    assert not any("Scatter" in each for each in check_gradient(view, x))


def test_a_view_that_is_many_slices_has_a_gradient():
    check_gradient(lambda x: mx.as_strided(x, (70, 71), (3, 2)), normal(400))


def test_a_view_counts_in_row_major_order_whatever_the_layout():
    check(lambda x: mx.as_strided(x.T, (3, 4), (2, 3), 1), normal(4, 6))


def test_pooling():
    for layer in (nn.MaxPool2d(3, 2, 1), nn.AvgPool2d(2, 1)):
        check_gradient(layer, normal(2, 7, 6, 2))


def test_a_view_that_reaches_outside_its_operand_is_left_to_mlx():
    def view(x):
        return mx.as_strided(x[:4], (6,), (1,))

    assert host_calls(graph_of(view, [normal(8)])) == ["AsStrided 0"]
