"""Slices and gathers of rows move through primitives that the optimizer only replays."""

import mlx.core as mx
import pytest
from graphs import ON_GPU, assert_close, normal, primitives, rewritten

import restride

# On a GPU, a call on a small array costs no more than the copy of some rows that would replace it.
# CUDA cannot sort many more rows than these.
X = normal(4, 16000 if ON_GPU else 1024, 128)
W, BIAS, GAIN = normal(128, 64), normal(64), normal(128)
QUANTIZED = mx.quantize(W.T, 32, 4)
FILTERS = normal(8, 3, 128)
BATCH, LAST = mx.array([0, 1, 2, 3]), mx.array([5, -1, 0, 5])

ROW_WISE = {
    "softmax": lambda x: mx.softmax(x, -1),
    "logsumexp": lambda x: x - mx.logsumexp(x, -1, keepdims=True),
    "argmax": lambda x: mx.argmax(x, -1, keepdims=True),
    "sort": lambda x: mx.sort(x, -1),
    "argsort": lambda x: mx.argsort(x, -1),
    "partition": lambda x: mx.sort(mx.partition(x, 7, -1), -1),
    "cummax": lambda x: mx.cummax(x, -1, reverse=True),
    "prod": lambda x: mx.prod(1 + x / 64, -1, keepdims=True),
    "arctan": mx.arctan,
    "hadamard": mx.hadamard_transform,
    "rms_norm": lambda x: mx.fast.rms_norm(x, GAIN, 1e-5),
    "layer_norm": lambda x: mx.fast.layer_norm(x, GAIN, GAIN, 1e-5),
    "linear": lambda x: mx.tanh(mx.addmm(BIAS, x, W)),
    "quantized": lambda x: mx.quantized_matmul(x, *QUANTIZED, group_size=32, bits=4),
}
NOT_ROW_WISE = {
    "softmax": lambda x: mx.softmax(x, 1),
    "sort": lambda x: mx.sort(x, 1),
    "cummax": lambda x: mx.cummax(x, 1),
    "arctan2": lambda x: mx.arctan2(x, x[::-1]),
    "residual": lambda x: mx.tanh(mx.addmm(x[..., :64], x, W)),
    "convolution": lambda x: mx.conv1d(x, FILTERS, padding=1),
}
PICKS = {
    "last": lambda y: y[:, -1],
    "block": lambda y: y[1:3, 8:72:16, :1],
    "each": lambda y: y[BATCH, LAST],
}


def peak_bytes(arrays):
    mx.eval(W, BIAS, GAIN, QUANTIZED)
    mx.synchronize()
    before = mx.get_active_memory()
    mx.reset_peak_memory()
    mx.eval(arrays)
    return mx.get_peak_memory() - before


@pytest.mark.parametrize("pick", PICKS)
@pytest.mark.parametrize("name", ROW_WISE)
def test_only_the_rows_that_are_read_are_computed(name, pick):
    def f(x):
        return PICKS[pick](ROW_WISE[name](x))

    found = rewritten(f, X)
    if (name, pick) not in [("linear", "block"), ("linear", "each")]:  # MLX flattens the rows
        assert peak_bytes(found) <= X.nbytes // 8
    assert_close(found, [f(X)], 2e-3)


@pytest.mark.parametrize("pick", PICKS)
@pytest.mark.parametrize("name", NOT_ROW_WISE)
def test_rows_that_depend_on_others_keep_their_values(name, pick):
    def f(x):
        return PICKS[pick](NOT_ROW_WISE[name](x))

    assert_close(rewritten(f, X), [f(X)], 2e-3)


def test_a_scan_along_an_axis_of_length_one_gets_no_slice():
    x = normal(1, 9, 4)
    assert_close(rewritten(lambda x: mx.cumprod(x.swapaxes(0, 1), 1)[-1], x), [x[:, -1]])


PLACES = mx.array([0, -1, 7, 7, 300])
POSITIONS = {
    "of all rows": lambda y: y[:, PLACES],
    "of each row": lambda y: y[BATCH, LAST],
    "along an axis": lambda y: mx.take_along_axis(y, abs(LAST)[:, None, None], 1),
}


@pytest.mark.parametrize("pick", POSITIONS)
@pytest.mark.parametrize("options", [{"padding": 2}, {"stride": 2, "dilation": 3}], ids=str)
def test_a_gather_of_a_convolution_computes_only_its_own_windows(pick, options):
    def f(x):
        return POSITIONS[pick](mx.maximum(mx.conv1d(x, FILTERS, **options) + 1, 0))

    mx.eval(X, FILTERS)
    found = restride.compile(f, tune=False)(X)
    assert "Convolution" not in primitives(found)
    assert ON_GPU or peak_bytes(found) <= X.nbytes // 16
    assert_close(found, f(X), 2e-3)
