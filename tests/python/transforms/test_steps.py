"""The products that the steps of an unrolled loop take with one matrix. MLX is the oracle."""

import math
import random

import mlx.core as mx
import pytest
from graphs import assert_close, normal, primitives

import restride
from restride._transforms.translate import steps

X, W, U, B = normal(3, 6, 20), normal(20, 20) / 4, normal(20, 20, seed=1) / 4, normal(20)
mx.eval(X, W, U, B)


def recurrence(x, w, u, b):
    h, states = mx.zeros((3, 20)), []
    for t in range(6):
        h = mx.tanh(mx.addmm(b, x[:, t], w.T) + (h @ u if t else 0))
        states.append(h)
    return mx.stack(states, 1)


def products(results):
    found = primitives(results)
    return found["Matmul"] + found["AddMM"]


@pytest.mark.parametrize(
    ("options", "count"), [({}, 1 + 5), ({"exact": True}, 6 + 5), ({"kernels": False}, 6 + 5)]
)
def test_only_the_products_that_need_the_step_before_stay_apart(options, count):
    found = restride.compile(recurrence, **options)(X, W, U, B)
    assert products(found) == count
    assert_close(found, recurrence(X, W, U, B))


def test_the_gradient_of_the_matrix_is_one_product_too():
    def loss(w):
        return sum(mx.tanh(X[:, t] @ w).sum() * t for t in range(6))

    found = restride.compile(restride.grad(loss))(W)
    assert products(found) == 2
    assert_close(found, mx.grad(loss)(W), 1e-4)


def test_rows_that_depend_on_no_variable_get_no_gradient():
    def loss(scale, x, w):
        return sum((mx.tanh((scale * x[:, t]) @ w) * (x[:, t] @ w)).sum() for t in range(6))

    found = restride.compile(restride.grad(loss))(B, X, W)
    assert products(found) == 2 + 1
    assert_close(found, mx.grad(loss)(B, X, W), 1e-4)


def test_a_long_loop_is_joined_in_parts(monkeypatch):
    def heads(x, w):
        return [mx.tanh(row @ w) for row in x]

    monkeypatch.setattr(steps, "_MOST_BYTES", 5 * 2 * X[0].nbytes)
    x = normal(12, 6, 20)
    found = restride.compile(heads)(x, W)
    assert products(found) == 2 + 2
    assert_close(found, heads(x, W))


def test_a_row_that_the_gradient_leaves_out_may_be_infinite():
    def loss(w, x, far):
        gates = [mx.stop_gradient(far[:, t] @ w) for t in range(6)]
        return sum(mx.where(gates[t] > 0, x[:, t] @ w, 0).sum() for t in range(6))

    far = mx.where(mx.arange(20) == 0, math.inf, X)
    found = restride.compile(restride.grad(loss))(W, X, far)
    assert mx.isfinite(found).all()
    assert_close(found, mx.grad(loss)(W, X, far), 1e-4)


def random_loop(seed):
    """Each step draws on its input, its state and what it has made so far."""

    def loss(w, u, b, x):
        choose = random.Random(seed).choice
        ops = [
            lambda y, _: y @ w,
            lambda y, _: y @ w.T,
            lambda y, _: mx.addmm(b, y, u),
            lambda y, z: mx.addmm(z, y, u),
            lambda y, z: mx.tanh(y) * z,
            lambda y, _: mx.stop_gradient(y @ w),
        ]
        body = [(choose(ops), choose(range(2 + k)), choose(range(2 + k))) for k in range(5)]
        h, total = x[:, 0] * b, 0
        for t in range(6):
            values = [h, x[:, t]]
            for op, first, second in body:
                values.append(op(values[first], values[second]))
            h = mx.tanh(sum(values))
            total = total + (h * values[-1]).mean()
        return total

    return loss


@pytest.mark.parametrize("seed", range(4))
def test_random_loops(seed):
    loss, grad = random_loop(seed), [restride.value_and_grad, mx.value_and_grad][seed % 2]
    found = restride.compile(grad(loss, (0, 1, 2, 3)), tune=False)(W, U, B, X)
    assert_close(found, mx.value_and_grad(loss, (0, 1, 2, 3))(W, U, B, X), 1e-4)
