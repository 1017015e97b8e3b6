"""What cannot be captured runs under MLX's own transform, with one warning."""

import logging
import os
import subprocess
import sys
import warnings

import mlx.core as mx
import pytest
from graphs import ON_GPU, assert_close, normal

import restride

X = normal(4, 6)


@pytest.fixture
def refused(monkeypatch):
    """Makes the optimizer refuse every program."""
    monkeypatch.setenv("RESTRIDE_AVOID", "no_such_hazard")


def test_one_warning_gives_the_reason_and_the_function_runs_once(refused):
    runs = []

    def function(x):
        runs.append(x.shape)
        return -x

    f = restride.compile(function)
    with pytest.warns(restride.FallbackWarning, match="no_such_hazard") as caught:
        for x in (X, X, X[0]):
            assert_close(f(x), -x)
    assert [warning.filename for warning in caught] == [__file__]
    assert f"function ({__file__}:{function.__code__.co_firstlineno})" in str(caught[0].message)
    assert runs == [(4, 6), (6,)]


def test_strict_raises_each_time_and_leaves_the_state_as_it_was(refused):
    state = [{"x": X}, mx.random.state]

    @restride.compile(inputs=state, outputs=state, strict=True)
    def f():
        state[0]["x"] = -state[0]["x"]
        state[0]["noise"] = mx.random.uniform()

    mx.random.seed(3)
    for _ in range(2):
        with pytest.raises(restride.CaptureError, match="no_such_hazard"):
            f()
    assert_close([state[0], mx.random.state[0]], [{"x": X}, mx.random.key(3)])


@pytest.mark.skipif(ON_GPU, reason="MLX needs no C++ compiler for a GPU")
def test_without_a_compiler_it_optimizes_or_says_so():
    """Before 0.32, MLX does not look for one until it has a kernel to build."""
    code = """if True:
        import mlx.core as mx, restride
        f = restride.compile(lambda x: print("runs") or x[::-1])
        assert [f(mx.arange(3)).tolist() for _ in range(2)] == [[2, 1, 0]] * 2
    """
    environment = {"PATH": "/nonexistent", "PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run(
        [sys.executable, "-c", code], env=environment, capture_output=True, text=True
    )
    outcome = (done.returncode, done.stdout.count("runs"), done.stderr.count("Install a C++"))
    assert outcome in [(0, 1, 0), (0, 2, 1)], done.stderr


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


def test_a_shapeless_function_that_falls_back_is_shapeless(refused):
    runs = []

    @restride.compile(shapeless=True)
    def f(x):
        runs.append(x.shape)
        return ~x

    with pytest.warns(restride.FallbackWarning):
        for n in range(1, 6):
            assert f(mx.zeros(n, mx.int32)).tolist() == [-1] * n
    assert runs == [(1,), (2,)]


def test_a_trace_that_is_thrown_away_leaves_nothing_behind(refused):
    def run(compile, grad):
        state = [{"count": mx.array(0)}, mx.random.state]

        def f(x):
            state[0]["count"] += 1
            x[0] = x[1] + x[0]
            return grad(lambda x: x.square().sum())(x), mx.random.split(mx.random.state[0]), draw()

        def draw():
            return mx.random.permutation(8)

        mx.random.seed(3)
        f = compile(f, inputs=state, outputs=state)
        return f(X), f(X), state[0]

    with pytest.warns(restride.FallbackWarning):
        assert_close(run(restride.compile, restride.grad), run(mx.compile, mx.grad))


def test_the_functions_own_error_comes_through_and_mlx_is_as_it_was():
    all_sum = mx.distributed.all_sum

    def f(x):
        raise KeyError(restride.grad(mx.sum)(x).shape)

    with pytest.raises(KeyError):
        restride.compile(f)(X)
    assert mx.distributed.all_sum is all_sum
    token = mx.compile(lambda: object())
    assert token() is token()


def test_a_gradient_of_a_function_that_reads_its_values():
    def f(x):
        a, b = x[0], x[1]
        X.sum().item()  # This one does no harm.
        return a * b * b if (a + b).item() > 0 else a

    with pytest.warns(restride.FallbackWarning, match="evaluates.*mx.where") as caught:
        assert restride.grad(f)(mx.ones(2)).tolist() == [1, 2]
    assert str(caught[0].message).endswith(
        f"`item` at {__file__}:{f.__code__.co_firstlineno + 3}\n"
        "    return a * b * b if (a + b).item() > 0 else a"
    )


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
    with pytest.warns(restride.FallbackWarning, match="integers"):
        assert restride.grad(lambda n: (n + 1) * 2.0)(mx.array(3)).item() == 2
