"""Parts of convolutions, attention and sorts, and the rewrites that need finite numbers."""

import itertools
import json
import math

import mlx.core as mx
import numpy as np
import pytest
from graphs import ON_GPU, as_numpy, assert_close, normal, primitives, rewritten

import restride
from restride._transforms.capture.graph import Type
from restride._transforms.translate.replay.call import Call
from restride._transforms.translate.replay.needs import needs


def narrowed(call, operands, function, subscript):
    """`function(*operands)[subscript]` by way of the call's promises, and the elements it got."""
    b, sizes = restride.Builder(), []

    def host(*arrays):
        sizes.append(arrays[0].size)
        return function(*arrays)

    inputs = [b.input(f"x{k}", x.dtype, x.shape) for k, x in enumerate(operands)]
    along = needs(call, [Type(x.dtype, x.shape) for x in operands])
    (y,) = b.call_host("f", inputs, call.results, along=along)
    target = restride.current_target() | {"device": "cpu"}  # where less work is always cheaper
    module = restride.load(restride.optimize(b.finish([y[subscript]]), **target), {"f": host})
    return module.traced(*operands)[0], sizes[0]


@pytest.mark.parametrize("seed", range(24))
def test_a_part_of_a_convolution_reads_its_receptive_field(seed):
    rng = np.random.default_rng(seed)
    taps, strides, dilation = (rng.integers(1, 4, 2).tolist() for _ in range(3))
    before, after = (rng.integers(0, 4, 2).tolist() for _ in range(2))
    arguments = (strides, before, after, dilation, [1, 1], 1 + seed % 2, seed % 3 == 0)
    x, weight = normal(2, 90, 70, 8), normal(16, *taps, 8 // arguments[5])

    def convolve(x, weight):
        return mx.conv_general(x, weight, strides, (before, after), *arguments[3:])

    whole = convolve(x, weight)
    starts = [int(rng.choice([0, 1, n // 2, n - 5])) for n in whole.shape[1:3]]
    window = (slice(k, k + 5, int(rng.integers(1, 3))) for k in starts)
    subscript = (slice(None), *window, slice(4, 9))
    call = Call("Convolution", arguments, (Type(whole.dtype, whole.shape),))
    found, size = narrowed(call, [x, weight], convolve, subscript)
    assert size < x.size / 8
    assert_close(found, whole[subscript], 2e-2)


@pytest.mark.parametrize("queries", [slice(-1, None), slice(0, 3), slice(100, 120, 3)])
@pytest.mark.parametrize("mask", [None, "causal", (256, 300), (2, 1, 1, 300)])
def test_a_part_of_attention_reads_its_own_queries(mask, queries):
    operands = [normal(2, 4, 256, 64), normal(2, 2, 300, 64), normal(2, 2, 300, 64, seed=1)]
    operands += [normal(*mask)] if isinstance(mask, tuple) else []

    def attend(q, k, v, own_mask=mask):
        return mx.fast.scaled_dot_product_attention(q, k, v, scale=0.1, mask=own_mask)

    whole = attend(*operands)
    arguments = (0.1, mask == "causal", False, -1, False, False)
    call = Call("ScaledDotProductAttention", arguments, (Type(whole.dtype, whole.shape),))
    found, size = narrowed(call, operands, attend, (slice(1, 2), slice(None), queries))
    assert size < operands[0].size / 8
    assert_close(found, whole[1:, :, queries], 2e-2)


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16", "int8", "uint32", "int64"])
@pytest.mark.parametrize("axis", [0, 1])
def test_parts_of_sorts_keep_nan_and_ties_in_their_places(dtype, axis):
    rng = np.random.default_rng(axis)
    numbers = [0, 1, 2, 3, 100] + [-1, math.inf, -math.inf, math.nan] * ("float" in dtype)
    # Some rows are almost all one number, so that ties reach across every cut.
    odds = rng.dirichlet([0.1] * len(numbers), 64)
    rows = np.array([rng.choice(numbers, 600, p=p) for p in odds])
    rows = np.moveaxis(np.concatenate([rows, np.full((1, 600), numbers[-1])]), 1, axis)
    x = mx.array(rows).astype(getattr(mx, dtype))
    parts = [0, -1, 300, slice(5), slice(-5, None), slice(-1, -9, -2), slice(200, 204)]
    for name, part in itertools.product(["sort", "argsort"], parts):
        subscript = (slice(None),) * axis + (part,)
        (found,) = rewritten(lambda x, f=name, at=subscript: getattr(mx, f)(x, axis)[at], x)
        expected = getattr(np, name)(rows, axis, kind="stable")[subscript]
        np.testing.assert_array_equal(as_numpy(found), expected, f"{name} {part}")


def test_a_part_of_a_sort_of_floats_is_a_partition_where_kernels_are_allowed():
    x = mx.round(normal(8, 600) * 4).at[:, ::97].add(math.nan)
    found = restride.compile(lambda x: mx.sort(x)[:, -9:-3], tune=False)(x)
    assert ON_GPU or "Partition" in primitives(found)
    np.testing.assert_array_equal(found, np.sort(np.array(x))[:, -9:-3])


@pytest.mark.parametrize("shape", [(0, 3), (3, 0), (3, 1)])
def test_sorts_of_hardly_anything(shape):
    x = normal(*shape)
    found = rewritten(lambda x: [mx.sort(x), mx.argsort(x)], x)
    np.testing.assert_array_equal(found[0], np.sort(np.array(x)))
    np.testing.assert_array_equal(found[1], np.argsort(np.array(x)))


def test_the_gradient_of_a_sort_goes_to_the_sorted_elements():
    x, weights = normal(6, 400), normal(3)
    expected = np.zeros(x.shape, np.float32)
    np.put_along_axis(expected, np.argsort(np.array(x))[:, -3:], np.array(weights), 1)
    found = restride.grad(lambda x: mx.sum(mx.sort(x)[:, -3:] * weights), kernels=False)(x)
    np.testing.assert_array_equal(found, expected)


@pytest.mark.skipif(mx.__version__.startswith("0.31."), reason="it has the hazard grad_sort")
@pytest.mark.parametrize("part", [":, :5", ":, 300:301", ":, -5:"])
def test_mlx_can_differentiate_a_part_of_a_sort_with_ties(part):
    program = restride.Program.parse(f'(input x float32 (8 600)) (output (get (sort x) "{part}"))')
    module = restride.load(restride.optimize(program, **restride.current_target()))
    x = mx.array(np.random.default_rng(0).integers(0, 300, (8, 600)), mx.float32)
    (y,) = module.traced(x)
    weights = mx.arange(1, y.shape[1] + 1)
    gradient = mx.grad(lambda x: mx.sum(module.traced(x)[0] * weights))(x)
    np.testing.assert_array_equal((gradient * x).sum(1), (y * weights).sum(1))


def test_only_the_rows_that_are_read_are_transformed():
    x = normal(512, 1024)
    last = restride.compile(lambda x: mx.fft.rfft(x)[-1], tune=False)
    mx.eval(x, last(x))
    mx.reset_peak_memory()
    before = mx.get_active_memory()
    mx.eval(found := last(x))
    assert mx.get_peak_memory() - before < x.nbytes / 8
    np.testing.assert_allclose(found, np.fft.rfft(np.array(x)[-1]), atol=1e-3)


def test_a_promise_inside_a_pullback_is_checked_too():
    text = """(input x float32 (8 4))
    (output (opaque x x :pullback (:host "f" :results ((float32 (8 4))) :along ((0 (7) same)))
                        :wrt (0) :results ((float32 (8 4)))))"""
    with pytest.raises(restride.Error):
        restride.Program.parse(text)


def embed(labels, table):
    return (labels[:, None] == mx.arange(2048)).astype(table.dtype) @ table


def test_a_one_hot_product_is_a_gather_only_for_finite_numbers():
    labels, table = mx.arange(-2, 2050, 2), normal(2048, 256)
    careful = restride.compile(embed, kernels=False, tune=False)
    trusting = restride.compile(embed, kernels=False, tune=False, assume_finite=True)
    assert "Matmul" not in primitives(trusting(labels, table))
    # A label that is out of range picks nothing.
    expected = np.pad(np.array(table)[::2], [(1, 1), (0, 0)])
    np.testing.assert_array_equal(trusting(labels, table), expected)
    table[1, 0] = math.inf
    assert mx.isnan(careful(labels, table)[:, 0]).all()


def test_a_gradient_of_finite_numbers_skips_the_rows_that_are_not_read():
    h, w = normal(2, 2048, 64), normal(64, 512)

    def loss(w):
        return mx.sum(mx.tanh(h @ w)[:, -1])

    last = np.array(h)[:, -1]
    mx.eval(h, w)
    mx.reset_peak_memory()
    before = mx.get_active_memory()
    found = restride.grad(loss, kernels=False, tune=False, assume_finite=True)(w)
    mx.eval(found)
    assert mx.get_peak_memory() - before < h.nbytes
    np.testing.assert_allclose(found, last.T @ (1 - np.tanh(last @ np.array(w)) ** 2), atol=5e-2)


def test_explain_says_when_the_option_would_pay():
    arguments = (mx.arange(1024), normal(2048, 256))
    report = restride.explain(embed, *arguments)
    assert "assume_finite=True" in str(report)
    assert json.loads(report.json())["speedup_if_finite"] > 1.2
    trusting = restride.explain(restride.compile(embed, assume_finite=True), *arguments)
    assert "one-hot-matmul" in str(trusting)
    for quiet in (trusting, restride.explain(lambda _, table: table @ table.T, *arguments)):
        assert json.loads(quiet.json())["speedup_if_finite"] is None


@pytest.mark.parametrize(
    "along",
    [[(2, [0], "same")], [(0, [1], "same")], [(0, [None, 0], "same")], [(0, [0], "nearby")]]
    + [[(0, [0], (2, 1, 0, 0))], [(0, [0], (1, 0, 0, 0))], [(0, [None], "same")]],
)
def test_a_promise_that_does_not_fit_its_call_is_an_error(along):
    b = restride.Builder()
    with pytest.raises(restride.Error):
        b.call_host("f", [b.input("x", "float32", (3, 4))], [("float32", (3, 4))], along=along)
