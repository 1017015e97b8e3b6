"""What cannot be captured runs under MLX's own transform, with one warning."""

import logging
import warnings

import mlx.core as mx
import pytest
from graphs import assert_close, normal

import restride

X = normal(4, 6)


@mx.custom_function
def doubled_gradient(x):
    return -x


@doubled_gradient.vjp
def _(x, cotangent, output):
    return 2 * cotangent


def on_another_stream(x):
    with mx.stream(mx.new_stream(mx.cpu)):
        return -x


def after_changing_the_default(x):
    usual = mx.default_stream(mx.default_device())
    mx.set_default_stream(mx.new_stream(mx.default_device()))
    try:
        return -x
    finally:
        mx.set_default_stream(usual)


OBSTACLES = {
    "custom_function": doubled_gradient,
    "checkpoint": mx.checkpoint(mx.abs),
    "LUF": lambda x: mx.linalg.lu_factor(mx.diag(x.flatten()), stream=mx.cpu)[0],
    "mx.stream": on_another_stream,
    "or the like": after_changing_the_default,
}


@pytest.mark.parametrize("reason", OBSTACLES)
def test_one_warning_gives_the_reason_and_the_function_runs_once(reason):
    runs = []

    def function(x):
        runs.append(x.shape)
        return OBSTACLES[reason](x)

    f = restride.compile(function)
    with pytest.warns(restride.FallbackWarning, match=reason) as caught:
        for x in (X, X, X[0]):
            assert_close(f(x), OBSTACLES[reason](x))
    assert [warning.filename for warning in caught] == [__file__]
    assert runs == [(4, 6), (6,)]


def test_strict_raises_each_time_and_leaves_the_state_as_it_was():
    state = [{"x": X}, mx.random.state]

    @restride.compile(inputs=state, outputs=state, strict=True)
    def f():
        state[0]["x"] = doubled_gradient(state[0]["x"])
        state[0]["noise"] = mx.random.uniform()

    mx.random.seed(3)
    for _ in range(2):
        with pytest.raises(restride.CaptureError, match="custom_function"):
            f()
    assert_close([state[0], mx.random.state[0]], [{"x": X}, mx.random.key(3)])


def test_an_interrupt_of_the_optimizer_leaves_the_state_as_it_was():
    class Interrupt(logging.Handler):
        def emit(self, record):
            raise KeyboardInterrupt

    state = {"x": X}

    @restride.compile(inputs=state, outputs=state)
    def f():
        state["x"] = -state["x"]

    log, handler = logging.getLogger("restride"), Interrupt()
    log.addHandler(handler)
    log.setLevel(logging.DEBUG)
    try:
        with pytest.raises(KeyboardInterrupt):
            f()
    finally:
        log.removeHandler(handler)
        log.setLevel(logging.NOTSET)
    assert_close(state["x"], X)
    f()
    assert_close(state["x"], -X)


def test_a_shapeless_function_that_falls_back_is_shapeless():
    runs, other = [], mx.new_stream(mx.default_device())

    @restride.compile(shapeless=True)
    def f(x):
        runs.append(x.shape)
        with mx.stream(other):
            return ~x

    with pytest.warns(restride.FallbackWarning):
        for n in range(1, 6):
            assert f(mx.zeros(n, mx.int32)).tolist() == [-1] * n
    assert runs == [(1,), (2,)]


def test_a_trace_that_is_thrown_away_leaves_nothing_behind():
    def run(compile):
        state = [{"count": mx.array(0)}, mx.random.state]

        def f(x):
            state[0]["count"] += 1
            x[0] = x[1] + x[0]
            return mx.contiguous(doubled_gradient(x)), mx.random.split(mx.random.state[0]), draw()

        def draw():
            return mx.random.permutation(8)

        mx.random.seed(3)
        f = compile(f, inputs=state, outputs=state)
        return f(X), f(X), state[0]

    with pytest.warns(restride.FallbackWarning):
        assert_close(run(restride.compile), run(mx.compile))


def test_the_functions_own_error_comes_through_and_mlx_is_as_it_was():
    contiguous = mx.contiguous

    def f(x):
        raise KeyError(mx.contiguous(x).shape)

    with pytest.raises(KeyError):
        restride.compile(f)(X)
    assert mx.contiguous is contiguous
    token = mx.compile(lambda: object())
    assert token() is token()


def test_a_custom_gradient_keeps_its_meaning():
    f = restride.grad(lambda x: doubled_gradient(x).sum())
    for each in (f, restride.compile(restride.grad(f.__wrapped__))):
        with pytest.warns(restride.FallbackWarning, match="custom_function"):
            assert_close(each(X), mx.full(X.shape, 2.0))
    with pytest.raises(restride.CaptureError, match="custom_function"):
        restride.grad(f.__wrapped__, strict=True)(X)


def test_a_gradient_of_a_function_that_reads_its_values():
    def f(x):
        a, b = x[0], x[1]
        return a * b * b if (a + b).item() > 0 else a

    with pytest.warns(restride.FallbackWarning, match="evaluates"):
        assert restride.grad(f)(mx.ones(2)).tolist() == [1, 2]


@pytest.mark.parametrize("w", [mx.array(2.0), mx.array(3.0), X], ids=["like 2", "scalar", "matrix"])
@pytest.mark.parametrize("prepare", [lambda w: w, lambda w: w * 1], ids=["evaluated", "lazy"])
def test_a_gradient_that_closes_over_an_outer_tracer(w, prepare):
    def outer(grad, w):
        return grad(lambda x: (2 * x * x * w).sum())(X).sum()

    expected = mx.grad(outer, 1)(mx.grad, w)
    with warnings.catch_warnings(action="ignore", category=restride.FallbackWarning):
        assert_close(mx.grad(outer, 1)(restride.grad, prepare(w)), expected)
    assert_close(restride.grad(outer, 1)(restride.grad, prepare(w)), expected)


def test_a_closed_over_tracer_that_equals_a_constant_under_vmap():
    def outer(grad, w):
        return mx.vmap(grad(lambda x: (2 * x * x * w).sum()))(X).sum()

    with warnings.catch_warnings(action="ignore", category=restride.FallbackWarning):
        found = mx.grad(outer, 1)(restride.grad, mx.array(2.0))
    assert_close(found, mx.grad(outer, 1)(mx.grad, mx.array(2.0)))


def test_a_gradient_in_integers():
    with pytest.warns(restride.FallbackWarning, match="integers"):
        assert restride.grad(lambda n: n * n)(mx.array(3)).item() == 6
