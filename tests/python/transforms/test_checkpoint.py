"""`mx.checkpoint` is optimized inside, and still saves its memory."""

import mlx.core as mx
import mlx.nn as nn
import pytest
from graphs import ON_GPU, assert_close, needed_bytes, normal, primitives

import restride

X = normal(4, 6)
mx.eval(X)

GRADIENTS = {
    "by MLX": lambda f: restride.compile(mx.value_and_grad(f)),
    "by restride": lambda f: restride.compile(restride.value_and_grad(f)),
    "alone": restride.value_and_grad,
}


def block(x, scale):
    y = mx.tanh(x[mx.arange(0, 4)] * scale)
    return {"y": y, "same": x, "unused": y.sum()}


def nested(x):
    inner = mx.checkpoint(block)
    results = mx.checkpoint(lambda x: inner(inner(x, 2)["y"], x[0]))(x)
    return (results["y"] * results["same"]).sum()


def closing_over(x):
    w = mx.cos(x[0])
    return mx.checkpoint(block)(x, 1)["y"].sum() + mx.checkpoint(lambda y: y * y * w)(x * x).sum()


@pytest.mark.parametrize("how", GRADIENTS)
@pytest.mark.parametrize("loss", [nested, closing_over])
def test_it_has_mlx_s_gradient_and_is_optimized_inside(how, loss):
    found = GRADIENTS[how](loss)(X)
    assert not any(name.startswith(("Gather", "Scatter")) for name in primitives(found))
    assert_close(found, mx.value_and_grad(loss)(X), 1e-4)


def test_a_module_keeps_its_parameters():
    model = nn.Linear(6, 6)
    layer = nn.utils.checkpoint(model)

    def loss(x):
        return layer(layer(x)).square().sum()

    expected = nn.value_and_grad(model, loss)(X)
    mx.eval(expected, model)
    weight, step = model.weight, restride.nn.value_and_grad(model, loss)
    assert_close([step(X), step(X), model.weight], [expected, expected, weight], 1e-4)


@pytest.mark.parametrize("how", GRADIENTS)
def test_it_lowers_the_peak(how):
    # CUDA frees memory only after each batch of up to 100 launches, so it needs more layers.
    rows, layers = (2**13, 256) if ON_GPU else (2**9, 16)
    x, weights = normal(rows, 8), [normal(8, 256, seed=k) / 16 for k in range(layers)]
    mx.eval(x, weights)

    def peak(wrap):
        def loss(weights):
            h, layer = x, wrap(lambda h, w: mx.tanh(h @ w) @ w.T)
            for w in weights:
                h = layer(h, w)
            return h.sum()

        return needed_bytes(GRADIENTS[how](loss)(weights))

    assert peak(mx.checkpoint) < 0.8 * peak(lambda f: f)
