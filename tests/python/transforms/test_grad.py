"""`restride.grad` and `restride.value_and_grad`, by themselves and under `restride.compile`."""

import contextlib
import logging

import mlx.core as mx
import mlx.nn as nn
import pytest
from graphs import ON_GPU, assert_close, normal, primitives

import restride

X, Y = normal(4, 6), normal(4, 6, seed=1)


@pytest.fixture
def unfused():
    """Spares the wait for kernels, where they are not what is tested."""
    mx.disable_compile()
    yield
    mx.enable_compile()


@pytest.fixture(params=["alone", "compiled"])
def wrap(request):
    return restride.compile if request.param == "compiled" else lambda f: f


def written(x, subscript, value):
    x[subscript] = value
    return x


@pytest.mark.parametrize(
    ("function", "x", "expected"),
    [
        (lambda x: (x[0:3] ** 2).sum(), [0, 1, 2, 3, 4, 5], [0, 2, 4, 0, 0, 0]),
        (lambda x: (x[::-1] ** 2).sum(), [0, 1, 2, 3, 4, 5], [0, 2, 4, 6, 8, 10]),
        (lambda v: v[1::3].sum(), [1, 2, 3], [0, 1, 0]),
        (lambda v: v[::-1].sum(), [1], [1]),
        (lambda v: v[-5:0:-1].sum(), [1, 2, 3, 4], [0, 0, 0, 0]),
        (lambda v: written(mx.zeros(3), mx.array([0, 1, 0]), v).sum(), [1, 2, 3], [0, 1, 1]),
        (lambda v: v[v.astype(mx.int32)].sum(), [1, 1, 0], [1, 2, 0]),
        (lambda v: mx.zeros((3, 2)).at[mx.array([1]), 0:2].add(v).sum(), [[5, 6]], [[1, 1]]),
    ],
)
def test_right_where_mlx_has_been_wrong(wrap, function, x, expected):
    assert wrap(restride.grad(function))(mx.array(x, mx.float32)).tolist() == expected


LOSSES = {
    "stop_gradient": lambda x: mx.sin(x) * mx.stop_gradient(mx.sin(x)),
    "relu at zero": lambda x: nn.relu(x - mx.stop_gradient(x)) + mx.minimum(x, x) + nn.relu(x),
    "softmax": lambda x: mx.softmax(x, -1) * Y + mx.logsumexp(x, 0),
    "cross entropy": lambda x: nn.losses.cross_entropy(x, mx.array([0, 5, 2, 2])),
    "layer norm": lambda x: mx.fast.layer_norm(x, x[0], x[1], 1e-5) * Y,
    "addmm": lambda x: mx.addmm(x[0, :4], x, x.T) ** 2,
    "convolution": lambda x: mx.conv1d(x[None], x.reshape(2, 2, 6)) ** 2,
    "elementwise": lambda x: mx.arctan2(x, Y) + mx.logaddexp(x, x[0]) + nn.gelu(x) + x % 0.7,
    "split": lambda x: mx.split(x, 3, 1)[0] * mx.split(x, 3, 1)[2],
    "scans": lambda x: mx.cumsum(x, 1, inclusive=False) * mx.cumsum(x, 0) + x.max(0) + x.prod(0),
    "contiguous": lambda x: mx.contiguous(x[::-1]) * Y,
    "compiled constant": lambda x: x * nn.silu(Y),
    "unused": lambda x: Y,
}


@pytest.mark.parametrize("name", LOSSES)
def test_agrees_with_mlx(unfused, name):
    def loss(x):
        return LOSSES[name](x).sum()

    with mx.stream(mx.cpu):  # CUDA has the hazard grad_layer_norm_tail
        expected = mx.value_and_grad(loss)(X)
    assert_close(restride.value_and_grad(loss)(X), expected, 1e-4)


def test_a_gradient_through_complex_numbers(unfused):
    """MLX 0.31 gets it wrong, so the oracle is the same function in real numbers."""
    found = restride.grad(lambda x: (mx.abs(mx.exp(1j * x) + x[0]) ** 2).sum())(X)
    assert_close(found, mx.grad(lambda x: (2 * x[0] * mx.cos(x) + x[0] ** 2).sum())(X), 1e-4)


@pytest.mark.parametrize(
    "wanted",
    [
        {},
        {"argnums": 1},
        {"argnums": [1, 0]},
        {"argnames": ["w", "v"]},
        {"argnums": 0, "argnames": "w"},
    ],
    ids=str,
)
def test_arguments_and_extra_results(wrap, wanted):
    def f(tree, x, k, *, v, w):
        loss = (tree["a"][0] @ x.T).sum() + tree["b"][k].sum() + v[0, 0] + w[1, 1]
        return loss, {"first": x[0], "k": k}, None

    args, kwargs = ({"a": [X, X], "b": Y}, Y, 2), {"v": X, "w": X}
    found = wrap(restride.value_and_grad(f, **wanted))(*args, **kwargs)
    assert_close(found, mx.value_and_grad(f, **wanted)(*args, **kwargs))


def test_one_array_in_two_places(wrap):
    def f(x):
        return restride.grad(lambda a, b: (a * b).sum() + x.sum(), [0, 1])(x, x)

    assert_close(wrap(f)(X), (X, X))


def test_a_closed_over_scalar_that_equals_a_constant(wrap):
    two = mx.array(2.0)
    f = restride.grad(lambda a: (2 * mx.pad(X[0], 1, constant_values=a)).sum())
    assert wrap(lambda: f(two))().item() == 4


def test_a_second_derivative(wrap):
    def f(x):
        return (x * x * mx.stop_gradient(x)).sum()

    second = restride.grad(lambda x: restride.grad(f)(x).sum())
    assert_close(wrap(second)(X), 2 * X)


def test_under_mlx_transforms(unfused):
    def f(x):
        return (x[::-1] * x * mx.stop_gradient(x)).sum()

    for transform in (mx.vmap, lambda g: mx.grad(lambda x: g(x).sum())):
        assert_close(transform(restride.grad(f))(X), transform(mx.grad(f))(X))


@pytest.mark.parametrize(
    "transform",
    [
        lambda g: mx.grad(lambda x: g(x).sum()),
        mx.vmap,
        lambda g: lambda x: mx.jvp(g, [x], [x])[1],
    ],
    ids=["grad", "vmap", "jvp"],
)
def test_under_mlx_transforms_under_compile(transform):
    def f(x):
        return (x * x * x).sum()

    found = restride.compile(transform(restride.grad(f)))(X)
    assert_close(found, transform(mx.grad(f))(X))


def test_under_mx_compile():
    y = mx.compile(restride.grad(lambda x, g: (x[::-1] * g[::-1]).sum()))(X, Y)
    assert "SliceUpdate" not in primitives(y)
    assert_close(y, Y)


def test_each_call_sees_its_closure_and_equal_graphs_share_a_program(unfused, caplog):
    held = {}
    f = restride.grad(lambda x: (x * held["w"]).sum() * held["scale"])
    with caplog.at_level(logging.DEBUG, "restride"):
        for held["w"], held["scale"] in [(X, 2), (Y, 2), (Y, 3), (X, 2)]:
            assert_close(f(X), held["w"] * held["scale"])
    assert len(caplog.records) == 2


def test_a_number_that_changes_is_optimized_for_once(unfused, caplog):
    def loss(x, beta):
        return (mx.tanh(x[1:] * beta) * x[:-1] * 0.5).sum()

    f = restride.grad(loss)
    with caplog.at_level(logging.DEBUG, "restride"):
        for beta in (0.1, 0.2, 0.5, 1.0, -0.0, 0.1):
            assert_close(f(X, beta), mx.grad(loss)(X, beta))
    assert len(caplog.records) == 2


def test_integer_arrays_on_a_module(wrap):
    model = nn.Linear(6, 3)
    model.unused, model.limit = mx.array([1, 2]), mx.array(2)

    def loss(x):
        return mx.where(mx.arange(3) < model.limit, model(x), 0).square().sum()

    expected = nn.value_and_grad(model, loss)(X)
    mx.eval(expected, model)
    assert_close(wrap(restride.nn.value_and_grad(model, loss))(X), expected, 1e-4)


def test_1024_parameters(unfused):
    parameters = [mx.full(2, float(k)) for k in range(1024)]
    found = restride.grad(lambda p: sum((a * a).sum() for a in p))(parameters)
    assert mx.stack(found).tolist() == [[2 * k] * 2 for k in range(1024)]


def test_a_loop_that_evaluates_nothing():
    f, x = restride.grad(lambda x: (x * x).sum() / 4), X
    for _ in range(3):
        x = x - f(x)
    assert_close(x, X / 8)


def test_a_model_keeps_its_parameters_and_statistics(unfused):
    def run(value_and_grad):
        mx.random.seed(0)
        model = nn.Sequential(nn.Linear(6, 3), nn.BatchNorm(3), nn.Linear(3, 2))
        model.layers[0].freeze(keys="bias")
        step = value_and_grad(model, lambda x: model(x).square().sum())
        return step(X), step(Y), model.parameters()

    assert_close(run(restride.nn.value_and_grad), run(nn.value_and_grad), 1e-4)


def test_the_update_is_optimized_with_the_gradient():
    @restride.compile(kernels=False)
    def step(w, ids):
        return w - restride.grad(lambda w: w[ids].sum())(w)

    # Only a large table is worth the compact buffer in which the repeated row is summed.
    w, ids = normal(2**15, 1024 if ON_GPU else 64), mx.array([1, 1])
    mx.eval(w)
    y = step(w, ids)
    assert "Subtract" not in primitives(y) and primitives(y)["Scatter Sum"] == 2
    assert_close(y, w.at[1].add(-2))


@pytest.mark.parametrize("bias", [False, True])
def test_the_gradient_of_a_linear_layer_is_laid_out_as_by_mlx(bias):
    layer = nn.Linear(6, 3, bias)

    def strides(transform):
        _, gradients = transform(layer, lambda x: layer(x).sum())(X[None])
        return memoryview(gradients["weight"]).strides

    assert strides(restride.nn.value_and_grad) in [(24, 4), strides(nn.value_and_grad)]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: restride.grad(mx.sum, -1), "negative argument index"),
        (lambda: restride.grad(mx.sum, 1)(X), "only 1 positional"),
        (lambda: restride.grad(mx.exp)(X), "does not match cotangent shape"),
        (lambda: restride.grad(lambda x: (x.sum(), x))(X), "should be a scalar array"),
        (lambda: restride.value_and_grad(lambda x: ())(X), "empty tuple"),
    ],
)
def test_errors_are_those_of_mlx(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_the_callers_arrays_stay_in_their_containers():
    w, scale = mx.array([1.0, 2.0]), mx.array(1.0)
    parameters, others = [w], {"scale": scale}
    gradient = restride.grad(lambda p, *, o: (p[0] ** 2).sum() * o["scale"])
    for _ in range(3):
        w -= 0.25 * gradient(parameters, o=others)[0]
    assert parameters[0] is w and others["scale"] is scale
    assert w.tolist() == [0.125, 0.25]


@pytest.mark.parametrize("ending", ["returns", "falls back", "raises"])
def test_only_what_the_function_writes_changes_in_a_container(ending):
    def f(x, state):
        state["replaced"] = state["replaced"] + 1
        state["updated"] += 2
        if ending == "raises":
            raise KeyError
        return x.sum() * (x.sum().item() if ending == "falls back" else 1)

    before = {key: mx.array([1.0]) for key in ("kept", "replaced", "updated")}
    state = dict(before)
    outcomes = {
        "returns": contextlib.nullcontext(),
        "falls back": pytest.warns(restride.FallbackWarning),
        "raises": pytest.raises(KeyError),
    }
    with outcomes[ending]:
        restride.grad(f)(X, state)
    assert state["kept"] is before["kept"]
    assert [x.item() for x in before.values()] == [1, 1, 1]
    assert [x.item() for x in state.values()] == ([1, 1, 1] if ending == "raises" else [1, 2, 3])


def test_in_a_shapeless_function_mlx_differentiates():
    def f(y):
        return mx.sin(y.sum(0)).sum()

    gradient = mx.compile(restride.grad(f), shapeless=True)
    with pytest.warns(restride.FallbackWarning, match="shapeless"):
        assert_close(gradient(X[:2]), mx.grad(f)(X[:2]))
    assert_close(gradient(X), mx.grad(f)(X))
    optimized = restride.compile(restride.grad(f), shapeless=True)
    assert_close([optimized(X[:2]), optimized(X)], [gradient(X[:2]), gradient(X)])


@pytest.mark.parametrize("extreme", [mx.max, mx.min])
@pytest.mark.parametrize("dtype", [mx.float32, mx.float16], ids=str)
def test_the_gradient_of_an_extreme_shows_a_nan(wrap, extreme, dtype):
    nan, inf = float("nan"), float("inf")
    x = mx.array([[nan, 1, 2], [3, 3, 3], [inf, 0, -inf]], dtype)
    ends = [1, 0, 0] if extreme is mx.max else [0, 0, 1]
    found = wrap(restride.grad(lambda x: extreme(x, 1).sum()))(x)
    assert_close(found, mx.array([[nan] * 3, [1 / 3] * 3, ends], dtype))
