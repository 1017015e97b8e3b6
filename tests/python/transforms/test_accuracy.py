"""On ill-scaled data, an optimized function is about as near to float64 as the written one."""

import mlx.core as mx
import numpy as np
import pytest
from graphs import as_numpy

import restride

DTYPES = [mx.float16, mx.bfloat16, mx.float32]
MARGIN = 4


def offset(rng, epsilon, *shape):
    """Numbers near 100 that differ in their last digits."""
    return 100 * (1 + epsilon * rng.integers(-3, 4, shape))


def tiny(rng, epsilon, *shape):
    """Numbers that are each too small to change 100."""
    return 10 * epsilon * (1 + rng.random(shape))


def embedding_step(rng, epsilon):
    def step(table, ids, g):
        return table - 0.1 * mx.zeros_like(table).at[ids].add(g)

    ids = rng.choice([0, 7, -1, 29999], 512)
    return step, offset(rng, epsilon, 30000, 16), ids, tiny(rng, epsilon, 512, 16)


def scaled_rows_that_cancel(rng, epsilon):
    def step(table, ids, g):
        return table + mx.zeros_like(table).at[ids].add(g) * 999

    ids, signs = np.arange(64) // 2, np.resize([1, -1], (64, 1))
    return step, np.zeros((30000, 16)), ids, signs * offset(rng, epsilon, 64, 16)


def overlapping_updates(rng, epsilon):
    def add_frames(w, g):
        total = mx.zeros_like(w)
        for t in range(24):
            total = total.at[4 * t : 4 * t + 256].add(g[t])
        return w + total

    return add_frames, offset(rng, epsilon, 4096), tiny(rng, epsilon, 24, 256)


def scaled_difference(rng, epsilon):
    return lambda x: (x.at[1:].add(-x[:-1]) * 999)[1:], offset(rng, epsilon, 64)


def scaled_difference_of_pads(rng, epsilon):
    def difference(x):
        return (mx.pad(x, (1, 0)) - mx.pad(x, (0, 1))) * 333

    return difference, offset(rng, epsilon, 4096)


def update_after_one_that_cancels(rng, epsilon):
    def update(x, small):
        return x.at[8:].add(-x[8:]).at[8:].add(small)

    return update, offset(rng, epsilon, 4096), tiny(rng, epsilon, 4088)


def in_float64(function, arguments):
    with mx.stream(mx.cpu):
        widened = [x.astype(mx.float64) if x.dtype in DTYPES else x for x in arguments]
        return np.array(function(*widened))


@pytest.mark.parametrize("kernels", [False, True])
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize(
    "case",
    [
        embedding_step,
        scaled_rows_that_cancel,
        overlapping_updates,
        scaled_difference,
        scaled_difference_of_pads,
        update_after_one_that_cancels,
    ],
)
def test_no_element_is_much_less_accurate(case, dtype, kernels):
    epsilon = float(mx.finfo(dtype).eps)
    function, *data = case(np.random.default_rng(0), epsilon)
    arguments = [mx.array(x, dtype if x.dtype == np.float64 else mx.int32) for x in data]
    precise = in_float64(function, arguments)
    written = np.abs(as_numpy(function(*arguments)) - precise)
    optimized = restride.compile(function, strict=True, kernels=kernels)(*arguments)
    assert np.isfinite(written).all()
    # The written function may be right by luck, so one rounding of the result is always allowed.
    allowed = MARGIN * np.maximum(written, epsilon / 2 * np.abs(precise))
    assert (np.abs(as_numpy(optimized) - precise) <= allowed).all()


def test_thousands_of_small_updates_to_one_row_add_up():
    step, *_ = embedding_step(np.random.default_rng(0), 0)
    ids, g = mx.zeros(4096, mx.int32), mx.full((4096, 4), 2e-7)
    table = restride.compile(step)(mx.ones((30000, 4)), ids, g)
    assert 1 - table[0, 0].item() == pytest.approx(8.2e-5, rel=0.05)
