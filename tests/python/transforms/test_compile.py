"""`restride.compile` takes what `mx.compile` takes, and gives what it gives."""

import collections
import copy
import logging
import runpy
import threading
from pathlib import Path

import mlx.core as mx
import mlx.nn as nn
import mlx.optimizers as optimizers
import pytest
from graphs import ON_GPU, assert_close, normal, primitives

import restride

X = normal(4, 6)


def every_other_row(x):
    return x[mx.arange(0, len(x), 2)]


def test_the_graph_is_optimized():
    y = restride.compile(every_other_row)(X)
    assert primitives(y) == {"Slice": 1}
    assert_close(y, X[::2])


def test_trees_keywords_and_constants():
    Pair = collections.namedtuple("Pair", "first second")

    @restride.compile
    def f(tree, count, *, self, axis=0, label=None):
        """Has a docstring."""
        rows = tree["rows"][1].first[:count]
        return {"sum": rows.sum(axis), "rest": [Pair(self, label), 3], "again": (rows, rows)}

    tree = {"rows": [None, Pair(X, 2.5)]}
    for count, axis in [(1, 0), (3, 0), (3, 1)]:
        found = f(tree, count, self=X, axis=axis, label="text")
        assert_close(found, f.__wrapped__(tree, count, self=X, axis=axis, label="text"))
    assert isinstance(found["rest"][0], Pair)
    assert (f.__name__, f.__doc__) == ("f", "Has a docstring.")


@pytest.mark.parametrize("function", [lambda: None, lambda: 3, lambda: X, lambda: mx.ones(2)])
def test_no_arguments(function):
    assert_close(restride.compile(function)(), function())


def test_arguments_are_checked_as_mlx_checks_them():
    with pytest.raises(ValueError, match="trees of arrays"):
        restride.compile(lambda x: x)(object())
    with pytest.raises(TypeError, match="needs a function"):
        restride.compile(3)


def test_a_class_that_holds_the_function_passes_no_self():
    class Layer:
        pick = restride.compile(every_other_row)

    assert_close([Layer().pick(X), Layer.pick(X)], [X[::2]] * 2)


def test_a_module_that_holds_the_function_can_be_copied():
    model = nn.Sequential(restride.compile(every_other_row))
    assert_close(copy.deepcopy(model)(X), X[::2])


def test_the_function_runs_once_for_each_signature():
    seen = []

    @restride.compile
    def f(x, k):
        seen.append((x.shape, x.dtype, k))
        return x[k]

    calls = [(X, 0), (X, 1), (X[:2], 0), (X.astype(mx.float16), 0)]
    for x, k in calls * 2:
        assert_close(f(x, k), x[k])
    assert seen == [(x.shape, x.dtype, k) for x, k in calls]


def test_small_arguments_are_not_taken_for_constants():
    f = restride.compile(lambda x, i, scale: x[i] * scale)
    for i, scale in [(0, 2.0), (3, -1.0)]:
        assert_close(f(X, mx.array(i), mx.array(scale)), X[i] * scale)


def test_writing_to_an_argument_leaves_the_callers_array_alone():
    def f(x):
        x[0] = 0
        return x

    x = mx.ones(3)
    assert restride.compile(f)(x).tolist() == [0, 1, 1]
    assert x.tolist() == [1, 1, 1]


@pytest.mark.skipif(ON_GPU, reason="a GPU takes working space for the product")
def test_closed_over_weights_are_not_copied():
    weight = mx.ones((1024, 1024))
    mx.eval(weight)
    f = restride.compile(lambda x: (x @ weight)[-1], tune=False)  # A trial makes up weights.
    before = mx.get_active_memory()
    mx.reset_peak_memory()
    assert f(mx.ones((2, 1024))).tolist() == [1024] * 1024
    assert mx.get_peak_memory() - before < weight.nbytes / 2


def test_state():
    state = {"total": mx.zeros(6), "fixed": [X], "pair": (mx.array(0), "text")}

    @restride.compile(inputs=state, outputs=state)
    def f(k):
        state["total"] += state["fixed"][0][k]
        state["pair"] = (state["pair"][0] + 1, "text")
        state["last"] = k

    for k in range(4):
        assert f(mx.array(k)) is None
    assert_close(
        state, {"total": X.sum(0), "fixed": [X], "pair": (mx.array(4), "text"), "last": mx.array(3)}
    )


def test_state_that_is_only_read():
    state = [X]
    f = restride.compile(lambda: every_other_row(state[0]), inputs=state)
    assert_close([f(), state[0]], [X[::2], X])
    state[0] = -X
    assert_close(f(), -X[::2])


def train(compile, value_and_grad):
    mx.random.seed(0)
    model = nn.Sequential(nn.Linear(6, 5), nn.Dropout(0.3), nn.Linear(5, 1, bias=False))
    optimizer = optimizers.SGD(0.1, momentum=0.5)
    state = [model.state, optimizer.state, mx.random.state]

    def step(x):
        loss, gradients = value_and_grad(model, lambda x: model(x).square().sum())(x)
        optimizer.update(model, gradients)
        return loss

    step = compile(step, inputs=state, outputs=state)
    return [step(X[:3] / 4) for _ in range(4)], model.parameters(), mx.random.uniform()


@pytest.mark.parametrize("value_and_grad", [nn.value_and_grad, restride.nn.value_and_grad])
def test_an_optimizer_step_with_dropout(value_and_grad):
    assert_close(
        train(restride.compile, value_and_grad), train(lambda f, **_: f, nn.value_and_grad)
    )


@pytest.mark.parametrize("inner", [mx.compile, restride.compile])
@pytest.mark.parametrize("outer", [mx.compile, restride.compile])
def test_nesting(outer, inner):
    g = inner(lambda x: -mx.abs(x))
    f = outer(lambda x: mx.concatenate([g(every_other_row(x)), g(X)]))
    assert_close(f(-X), -mx.abs(mx.concatenate([X[::2], X])))


def test_under_grad_and_vmap():
    def plain(x):
        return (every_other_row(x) * mx.stop_gradient(x[1])).sum()

    f = restride.compile(plain)
    assert_close(f(X), plain(X))
    assert_close(mx.grad(f)(X), mx.grad(plain)(X))
    assert_close(mx.vmap(f, 1)(X), mx.vmap(plain, 1)(X))
    assert_close(mx.jvp(f, [X], [X]), mx.jvp(plain, [X], [X]))


def test_a_closed_over_tracer_gets_its_gradient():
    held = [X]
    f = restride.compile(lambda x: (x * held[0]).sum())

    def loss(x, w):
        held[0] = w
        return f(x)

    assert_close(mx.grad(loss, 1)(-X, X), -X)


def test_grad_and_vmap_inside():
    f = mx.vmap(mx.grad(lambda x: (x[::-1] * mx.stop_gradient(x)).sum()))
    assert_close(restride.compile(f)(X), X[:, ::-1])


def test_contiguous_is_kept():
    y = restride.compile(lambda x: mx.contiguous(every_other_row(x).T))(X)
    assert primitives(y).keys() == {"Slice", "Transpose", "Contiguous"}
    assert_close(y, X[::2].T)


def test_with_compilation_disabled_the_function_runs_as_written():
    seen = []
    f = restride.compile(lambda x: seen.append(x.sum().item()))
    mx.disable_compile()
    try:
        f(mx.ones(2)), f(mx.zeros(2))
    finally:
        mx.enable_compile()
    assert seen == [2, 0]


def test_another_thread():
    f, found = restride.compile(every_other_row), []
    f(X)
    thread = threading.Thread(target=lambda: found.append(primitives(f(X))))
    thread.start()
    thread.join()
    assert found == [{"Slice": 1}]


def test_a_function_never_gets_the_cache_of_one_that_another_thread_used():
    for row in range(4):
        f = restride.compile(lambda x, row=row: x[row])
        assert_close(f(X), X[row])
        thread = threading.Thread(target=f, args=[X])
        thread.start()
        thread.join()
        del f, thread


def test_a_cached_call_waits_for_the_trace_of_another_thread():
    runs, is_tracing, may_finish = [], threading.Event(), threading.Event()

    @restride.compile
    def cached(x):
        runs.append(x.shape)
        return x[::2]

    @restride.compile
    def slow(x):
        is_tracing.set()
        may_finish.wait()
        return x[1:]

    mx.eval(-X)  # MLX itself traces twice if the first trace makes the thread's stream.
    cached(X)
    thread = threading.Thread(target=slow, args=[X])
    thread.start()
    is_tracing.wait()
    threading.Timer(0.1, may_finish.set).start()
    cached(X)
    thread.join()
    assert runs == [(4, 6)]


def test_hazards_to_avoid_come_from_the_environment(monkeypatch, caplog):
    monkeypatch.setenv("RESTRIDE_AVOID", "fused_flip, const_nan")
    with caplog.at_level(logging.DEBUG, "restride"):
        restride.compile(every_other_row)(X)
    assert "avoiding const_nan, fused_flip" in caplog.text


def test_kernels_that_mlx_would_confuse():
    f = restride.compile(lambda v: (v * 2 + 34, v * 23 + 4))
    assert [y.tolist() for y in f(mx.array([1.0, 2.0]))] == [[36, 38], [27, 50]]


@pytest.mark.parametrize("outer", [lambda f: f, restride.compile], ids=["alone", "nested"])
def test_exact_keeps_the_sign_of_zero(outer):
    f = outer(restride.compile(lambda x: x + mx.zeros_like(x), exact=True))
    assert str(f(mx.array([-0.0, 1.0])).tolist()) == "[0.0, 1.0]"
    g = outer(restride.value_and_grad(lambda x: (x.sum(), x + mx.zeros_like(x)), exact=True))
    assert str(g(mx.array([-0.0, 1.0]))[0][1].tolist()) == "[0.0, 1.0]"


def test_exact_keeps_a_product_and_its_bias_together():
    def last_row(a, b, c):
        return mx.addmm(c, a, b)[-1]

    arguments = [normal(8, 32), normal(32, 64), normal(64)]
    assert "AddMM" in primitives(restride.compile(last_row, exact=True)(*arguments))


def test_the_emitted_source_is_logged(caplog):
    with caplog.at_level(logging.DEBUG, "restride"):
        restride.compile(every_other_row)(X)
    assert "[::2]" in caplog.text


def test_the_example_learns(capsys):
    runpy.run_path(Path(__file__).parents[3] / "examples" / "training_step.py")
    losses = [float(line.split()[-1]) for line in capsys.readouterr().out.splitlines()]
    assert losses[0] > 2 and losses[-1] < 0.1
