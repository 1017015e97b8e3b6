"""A result of a generated kernel that has not been evaluated is an array like any other."""

import mlx.core as mx
import mlx.nn as nn
import pytest
from graphs import ON_GPU, assert_close, normal, primitives

import restride

X, Y = normal(4, 6), normal(4, 6, seed=1)
mx.eval(X, Y)
pytestmark = pytest.mark.skipif(ON_GPU and mx.metal.is_available(), reason="Metal has no kernels")
latest = None


def shifted(x):
    return mx.roll(x, 1, 1) * x + x[::-1]


SHIFTED = shifted(Y)
mx.eval(SHIFTED)
compiled = restride.compile(shifted)


def lazy():
    y = compiled(Y)
    assert primitives(y).keys() & {"RestrideKernel", "CustomKernel"}
    return y


def cubes(x):
    return (x * x * x[::-1]).sum()


TRANSFORMS = {
    "compile": (restride.compile, mx.compile),
    "grad": (restride.grad, mx.grad),
    "compiled grad": (lambda f: restride.compile(restride.grad(f)), mx.grad),
    "grad of grad": (
        lambda f: restride.grad(lambda x: restride.grad(f)(x).square().sum()),
        lambda f: mx.grad(lambda x: mx.grad(f)(x).square().sum()),
    ),
    "under mx.grad": (
        lambda f: mx.grad(lambda x: restride.grad(f)(x).square().sum()),
        lambda f: mx.grad(lambda x: mx.grad(f)(x).square().sum()),
    ),
    "under mx.vmap": (lambda f: mx.vmap(restride.grad(f)), lambda f: mx.vmap(mx.grad(f))),
    "under mx.compile": (lambda f: mx.compile(restride.grad(f)), mx.grad),
    "compile under mx.grad": (lambda f: mx.grad(restride.compile(f)), mx.grad),
    "compile under mx.vmap": (lambda f: mx.vmap(restride.compile(f)), mx.vmap),
    "compile under mx.compile": (lambda f: mx.compile(restride.compile(f)), mx.compile),
}


@pytest.mark.parametrize("name", TRANSFORMS)
def test_as_an_argument(name):
    ours, theirs = TRANSFORMS[name]
    assert_close(ours(cubes)(lazy()), theirs(cubes)(SHIFTED), 1e-4)


@pytest.mark.parametrize("name", TRANSFORMS)
def test_in_a_closure(name):
    def loss_with(w):
        return lambda x: (x * x * w).sum()

    ours, theirs = TRANSFORMS[name]
    assert_close(ours(loss_with(lazy()))(X), theirs(loss_with(SHIFTED))(X), 1e-4)


def in_a_global():
    global latest
    latest = lazy()
    return lambda x: (x * latest).sum()


def behind_other_ops():
    held = {"w": [lazy().T.T + 0]}
    return lambda x: (x * held["w"][0]).sum()


def in_a_model():
    class Model(nn.Module):
        def __call__(self, x):
            return (x * self.weight).sum()

    model = Model()
    model.weight = lazy()
    return model


def from_a_gradient():
    w = restride.grad(lambda x: (x * shifted(Y)).sum())(X)
    return lambda x: (x * w).sum()


def from_mx_compile():
    w = mx.compile(shifted)(Y)
    return lambda x: (x * w).sum()


@pytest.mark.parametrize(
    "make", [in_a_global, behind_other_ops, in_a_model, from_a_gradient, from_mx_compile]
)
def test_wherever_the_function_finds_it(make):
    assert_close(restride.grad(make())(X), SHIFTED)
    assert_close(restride.compile(make())(X), (X * SHIFTED).sum())


def test_in_the_argument_of_a_gradient_under_vmap():
    w = lazy()[0]
    found = mx.vmap(lambda x: restride.grad(cubes)(x * w))(X)
    assert_close(found, mx.vmap(mx.grad(cubes))(X * SHIFTED[0]), 1e-4)


def test_a_loaded_array_is_evaluated_only_if_it_is_used(tmp_path):
    mx.savez(tmp_path / "weights.npz", used=X, unused=Y)
    weights = mx.load(tmp_path / "weights.npz")
    assert_close(restride.compile(lambda x: x + weights["used"])(X), 2 * X)
    assert "Load" in primitives(weights["unused"])


def test_in_the_state():
    state = {"w": lazy(), "read": lazy()}

    @restride.compile(inputs=state, outputs=state)
    def step():
        state["w"] = shifted(state["w"]) - state["read"]

    step()
    step()
    assert_close(state["w"], shifted(shifted(SHIFTED) - SHIFTED) - SHIFTED, 1e-4)


def test_a_loop_whose_closure_is_never_evaluated():
    def run(grad):
        w = X
        gradient = grad(lambda x: (mx.roll(x, 1, 1) * x * w).sum())
        for _ in range(3):
            w = w - 0.1 * gradient(Y)
        return w

    assert_close(run(restride.grad), run(mx.grad))


@pytest.mark.parametrize("name", ["compile", "grad"])
def test_exporting_a_function(name, tmp_path):
    ours, theirs = TRANSFORMS[name]
    function, file = ours(cubes), str(tmp_path / "f.mlxfn")
    function(X)
    mx.export_function(file, function, lazy())
    assert_close(mx.import_function(file)(X), [theirs(cubes)(X)], 1e-4)


@pytest.mark.skipif(ON_GPU, reason="MLX's custom kernels do not tell their shapes")
def test_in_the_closure_of_a_shapeless_function():
    w = lazy()
    f = mx.compile(lambda x: x + w, shapeless=True)
    # MLX 0.31.1 leaves out a broadcast that the first call does not need.
    assert_close([f(X[:1]), f(X)], [X[:1] + SHIFTED, X + SHIFTED])
