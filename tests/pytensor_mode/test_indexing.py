"""Index programs and their gradients."""

import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest
from against_reference import (
    UNREWRITTEN,
    WITHOUT_KERNELS,
    assert_same,
    check,
    compile_both,
    floats,
    variable_like,
)

from restride.pytensor import sources

X, Y = floats(6, 5), floats(6, 5, seed=1)
ROWS = np.array([4, 0, -2, 0])
MASK = np.array([True, False, True, True, False, False])

pytestmark = pytest.mark.usefixtures("without_fusion")


def unrolled(x):
    state, out = x[0], pt.zeros_like(x)
    for t in range(1, 6):
        state = state * x[t] + x[t - 1]
        out = out[t].set(state)
    return out


# Each takes two matrices, four row numbers of which two repeat, a mask of rows, and the integer 2.
PROGRAMS = {
    "slices": lambda x, y, i, m, k: x[1:-1, ::2] * y[::-1][2:, 2:],
    "slice updates": lambda x, y, i, m, k: x[1::2].set(y[:3])[:, ::-2].inc(y[:, :3]),
    "unrolled": lambda x, y, i, m, k: unrolled(x),
    "roll": lambda x, y, i, m, k: pt.roll(x, 2, axis=1) + pt.flip(y),
    "half": lambda x, y, i, m, k: x[: x.shape[0] // 2],
    "gather": lambda x, y, i, m, k: x[i, 1:] + y[i[:, None], i[None, :]],
    "gather apart": lambda x, y, i, m, k: (x[:, :, None] * y[:, None])[i, 1:, k],
    "inc": lambda x, y, i, m, k: x[i].inc(y[:4]),
    "inc once": lambda x, y, i, m, k: pt.inc_subtensor(x[i], y[:4], ignore_duplicates=True),
    "set": lambda x, y, i, m, k: x[i, 1:3].set(y[:4, :2]),
    "constant indices": lambda x, y, i, m, k: x[[1, -5]].set(y[[0, 3]])[[0, 2], [1, 1]].inc(1),
    "computed indices": lambda x, y, i, m, k: x[(abs(y[:, 0]) * 2).astype("int64") % 6],
    "argsort": lambda x, y, i, m, k: x[pt.argsort(y[:, 0])],
    "one row": lambda x, y, i, m, k: x[k].set(y[k + 1]),
    "constant mask": lambda x, y, i, m, k: x[MASK],
    "mask": lambda x, y, i, m, k: x[m, 1:],
    "computed mask": lambda x, y, i, m, k: pt.cumsum(x[y > 0]) * 2,
    "mask and array": lambda x, y, i, m, k: x[m, i[:3]],
    "mask mean": lambda x, y, i, m, k: x[y > 0].mean(),
    "mask row sum": lambda x, y, i, m, k: [x[m].sum(axis=0), x[m].sum(axis=1)],
    "mask set": lambda x, y, i, m, k: x[x > 0].set(y[0, 0]),
    "mask inc row": lambda x, y, i, m, k: x[m].inc(y[0]),
    "mask set columns": lambda x, y, i, m, k: x[:, y[0] > 0].set(y[:, 0, None]),
    "mask set each": lambda x, y, i, m, k: x[m].set(y[:3]),
    "mask copy": lambda x, y, i, m, k: x[y > 0].set(pt.log(y[y > 0])),
    "nonzero": lambda x, y, i, m, k: x[(y > 0).nonzero()],
    "prefix": lambda x, y, i, m, k: x[:k] + y[-k:],
    "step": lambda x, y, i, m, k: x[::-k],
    "window": lambda x, y, i, m, k: x[k : k + 2],
    "window set": lambda x, y, i, m, k: x[k : k + 2].set(y[:2]),
    "window in a row": lambda x, y, i, m, k: x[1, k : k + 2].inc(y[0, :2]),
    "two windows": lambda x, y, i, m, k: x[k : k + 2, k + 2 : k - 1 : -1].inc(y[:2, :3]),
    "window and array": lambda x, y, i, m, k: x[i, k : k + 2].inc(y[:4, :2]),
    "window apart": lambda x, y, i, m, k: (x[:, :, None] * y[:, None])[1, :, k : k + 2],
    "computed bound": lambda x, y, i, m, k: x[: pt.argmax(y[:, 0]) + 1],
    "arange": lambda x, y, i, m, k: x[pt.arange(x.shape[1]), pt.arange(x.shape[1])[::-1]],
    "moving arange": lambda x, y, i, m, k: x[pt.arange(k, k + 3)],
    "take_along_axis": lambda x, y, i, m, k: pt.take_along_axis(x, pt.argsort(y, 1)[:, :2], 1),
    "diagonal": lambda x, y, i, m, k: pt.diagonal(x[:5], 1),
    "join and split": lambda x, y, i, m, k: pt.split(pt.join(0, x, y), [k, 12 - k], n_splits=2),
    "reshape": lambda x, y, i, m, k: x.T.reshape((k, -1))[:, None] + pt.alloc(y[0, 0], k, 3, 1),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_program_and_gradient(name):
    second = (Y, X, ROWS[::-1], np.roll(MASK, 1), np.int64(3 if name == "window" else 2))
    check(PROGRAMS[name], (X, Y, ROWS, MASK, np.int64(2)), second, gradient=True)


@pytest.mark.parametrize("name", PROGRAMS)
def test_program_without_rewrites(name):
    check(PROGRAMS[name], (X, Y, ROWS, MASK, np.int64(2)), mode=UNREWRITTEN)


WRITES = [
    lambda x, y: x.set(y),
    lambda x, y: x.inc(y),
    lambda x, y: pt.inc_subtensor(x, y, ignore_duplicates=True),
]


@pytest.mark.parametrize("fixed", [False, True], ids=["argument", "constant"])
@pytest.mark.parametrize("first", range(len(WRITES)))
def test_no_rewrite_forgets_that_indices_repeat(first, fixed):
    def program(x, y, i):
        i, results = pt.constant(abs(ROWS)) if fixed else i, []
        for base in (x, pt.zeros_like(x)):
            once = WRITES[first](base[i], y)
            results += [once[i], once[:3], once + x, WRITES[first](base[i], base[i] + y)]
            results += [second(WRITES[first](base[i], y + 1)[i], 2 * y) for second in WRITES]
            results += [WRITES[first](base[i], pt.zeros_like(y)[:, 1:].inc(y[:, :-1]))]
            results += [WRITES[first](base[i], 0), WRITES[first](base[i], pt.ones_like(y))]
        return results

    check(program, (X, Y[:4], ROWS))


def test_any_bounds_and_step():
    numbers = np.random.default_rng(0).integers(-8, 9, size=(60, 3))
    calls = [(X, *bounds) for bounds in numbers if bounds[2]]
    check(lambda x, a, b, c: [x[a:b:c], x[a:b:c].inc(1), x[a::c]], *calls)


def test_a_moving_cache_write_and_its_gradient_are_compiled_once():
    calls = [(floats(12, 5), floats(2, 5, seed=k), np.int64(k)) for k in range(10)]
    function = check(lambda cache, new, k: cache[k : k + 2].set(new), *calls, gradient=True)
    assert len(sources(function)) == 1


def test_a_masked_sum_and_its_gradient_are_one_program_for_any_mask():
    def loss(x, y):
        total = (pt.log(x[x > 0]) * y[x > 0]).sum()
        return [total, *pt.grad(total, [x, y])]

    function = check(loss, (X, Y), (Y, X), (-abs(X), Y), (abs(X), Y))
    assert len(sources(function)) == 1


def test_an_update_through_a_mask_is_one_program_for_any_mask():
    function = check(lambda x: x[x > 0].set(0), (X,), (-abs(X),), (abs(X),), gradient=True)
    assert len(sources(function)) == 1


def test_reads_through_masks_share_one_split():
    function = check(lambda x, y: [x[x > 0] * 2, y[y > 0] * 2], (X, Y))
    assert len(sources(function)) == 2


def test_a_new_count_keeps_the_program_before_the_split():
    function = check(lambda x: x[x > 0] * 2, (X,), (abs(X),), (-abs(X),))
    assert len(sources(function)) == 1 + 3


def recurrence(x, weight):
    states = [x[-1]]
    for t in range(9):
        states.append(pt.tanh(states[-1] * weight + x[t]))
    return states


@pytest.mark.parametrize("shape", [(10, 1, 2), (10, 0), (10,)], ids=str)
def test_an_unrolled_recurrence_and_its_gradient(shape):
    check(lambda x: recurrence(x[::-1], 0.9)[-1], (floats(*shape),), gradient=True)


@pytest.mark.parametrize("width", [3, 1000])
def test_a_recurrence_and_its_gradient_are_one_program_with_no_opaque_call(width):
    [source] = sources(check(lambda x: recurrence(x, 0.9)[-1], (floats(10, width),), gradient=True))
    assert "HOST" not in source


@pytest.mark.parametrize("width", [3, 1000])
def test_the_gradient_of_a_recurrence_is_one_scan(width):
    options = {"gradient": True, "mode": WITHOUT_KERNELS}
    [source] = sources(check(lambda x: recurrence(x, 0.9)[-1], (floats(10, width),), **options))
    assert source.count("mx.cumprod") == 1 and source.count("mx.square") < 4


def test_stacked_states_and_their_gradient():
    check(lambda x: pt.stack(recurrence(x, 0.9)), (floats(10, 3),), gradient=True)


def test_zeros_wait_for_the_part_of_the_graph_that_uses_them():
    function = check(lambda x: pt.zeros_like(x)[:2].inc(pt.sort(x[x > 0])[:2]), (floats(9),))
    assert sources(function)[1].count("mx.float64, (9,))") == 1  # x is the one such argument


def test_nested_products_that_feed_their_own_factors():
    def program(x):
        factors, products = [x[0], x[1]], []
        for t in range(2, 24):
            products.append(pt.mul(*factors))
            factors.append(pt.cos(products[-1]) if t == 6 else pt.cos(x[t] + x[t].sum()))
        return products

    check(program, (floats(24, 3),), mode=UNREWRITTEN)


def test_large_constants():
    order, table = np.random.default_rng(0).permutation(2000), floats(2000)
    check(lambda x: x[order].set(x * table) + np.ones(2000), (floats(2000, seed=1),), gradient=True)


BAD_CALLS = {
    "integer": (lambda x, i: x[i], np.int64(5), np.int64(6)),
    "array": (lambda x, i: x[i], np.array([-6]), np.array([-7])),
    "long array": (lambda x, i: x[i], np.arange(99) % 6, np.arange(99) % 7),
    "update": (lambda x, i: x[i + 1].inc(1), np.array([0, 4]), np.array([0, 5])),
    "computed": (lambda x, f: x[f.astype("int64")], np.array([5.0]), np.array([1e9])),
    "after argmax": (lambda x, f: x[f.argmax(axis=1)], np.eye(6), np.eye(7)),
    "two arrays": (lambda x, i: x[i, [0, 1]], np.array([0, 1]), np.array([0, 1, 2])),
    "short mask": (lambda x, m: x[m], MASK, MASK[:5]),
    "short mask in a sum": (lambda x, m: x[m].sum(), MASK, MASK[:5]),
    "short mask in an update": (lambda x, m: x[m].set(0), MASK, MASK[:5]),
    "values for a mask": (lambda x, m: x[m].set(x[:3]), MASK, np.ones(6, bool)),
    "window past the end": (lambda x, k: x[k : k + 3].set(x[:3]), np.int64(3), np.int64(4)),
    "step of zero": (lambda x, k: x[::k], np.int64(1), np.int64(0)),
}


@pytest.mark.parametrize("name", BAD_CALLS)
def test_a_bad_call_raises_as_the_reference_does_and_spoils_nothing(name):
    program, good, bad = BAD_CALLS[name]
    function, reference = compile_both(program, (X, good))
    with pytest.raises((IndexError, ValueError)) as expected:
        reference(X, bad)
    for _ in range(2):
        with pytest.raises(expected.type):
            function(X, bad)
        assert_same(function(X, good), reference(X, good))


def test_a_shared_cache_is_updated():
    cache, new, k = pytensor.shared(np.zeros((6, 5))), variable_like(X), pytensor.shared(0)
    updates = {cache: cache[k : k + 2].set(new), k: k + 2}
    write = pytensor.function([new], [], updates=updates, mode="RESTRIDE")
    for rows in np.split(X, 3):
        write(rows)
    np.testing.assert_array_equal(cache.get_value(), X)
    assert len(sources(write)) == 1


def test_a_long_recurrence():
    def program(x):
        state = x[0]
        for t in range(1, 113):
            state = pt.tanh(state + x[t])
        return state

    check(program, (floats(113, 2, 3),))
