"""What a function whose shapes keep changing spends on each."""

import mlx.core as mx
import pytest
from graphs import KERNEL, assert_close, normal, primitives

import restride

X = normal(40, 8)
mx.eval(X)


def shifted(x):
    return mx.roll(x, 1, 1) + x[::-1]


def has_kernel(f, rows):
    return KERNEL in primitives(f(X[:rows]))


def test_shapes_that_seldom_repeat_get_kernels_only_when_they_do():
    f = restride.compile(shifted)
    assert [has_kernel(f, rows) for rows in range(2, 9)] == [True] * 4 + [False] * 3
    assert [has_kernel(f, 6) for _ in range(64)] == [False] * 62 + [True] * 2
    assert has_kernel(f, 2) and not has_kernel(f, 7)
    assert_close(f(X[:6]), shifted(X[:6]))


def test_shapes_get_kernels_at_once_where_earlier_ones_repaid_them():
    f = restride.compile(shifted)
    assert all(has_kernel(f, rows) for rows in range(2, 7) for _ in range(64))


def test_a_shapeless_function_is_traced_three_times_and_then_for_shapes_that_repeat():
    runs = []

    def function(x):
        runs.append(len(x))
        return mx.sort(x).sum(0)

    f = restride.compile(function, shapeless=True)
    for rows in [2, 3, 3, 2, *range(4, 20)]:
        assert_close(f(X[:rows]), mx.sort(X[:rows]).sum(0))
    assert runs == [2, 3, 4]
    for _ in range(20):
        f(X[:9])
    assert_close(f(X[0]), X[0].sum())
    assert runs == [2, 3, 4, 9, 8]


@pytest.mark.parametrize(
    "look",
    [lambda x: x[len(x) // 2 :], lambda x: mx.array(len(x)), lambda x: x.reshape(len(x), 2, 4)],
    ids=["slice", "number", "reshape"],
)
def test_a_shapeless_function_that_looks_at_its_shapes_is_right(look):
    state = {"calls": mx.array(0)}

    @restride.compile(inputs=state, outputs=state, shapeless=True)
    def f(x):
        state["calls"] += 1
        return look(x)

    for rows in (2, 4, 7, 4, 9, 10):
        assert_close(f(X[:rows]), look(X[:rows]))
    assert state["calls"].item() == 6


def test_shapeless_state_may_grow():
    runs, state = [], [X[:1]]

    @restride.compile(inputs=state, outputs=state, shapeless=True)
    def append(row):
        runs.append(1)
        state[0] = mx.concatenate([state[0], row])

    for k in range(1, 10):
        append(X[k : k + 1])
    assert_close(state[0], X[:10])
    assert len(runs) == 3
