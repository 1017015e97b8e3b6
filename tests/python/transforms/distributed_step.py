"""What each process of test_distributed.py runs. It prints `rank N: ok` if all is well."""

import os
import tempfile
import warnings

import mlx.core as mx
import mlx.nn as nn
import mlx.optimizers as optimizers
import pytest
from graphs import assert_close, normal, primitives

import restride

GROUP = mx.distributed.init(backend="ring", strict=True)
RANK = GROUP.rank()
DATA = normal(2, 4, 6)
MINE = DATA[RANK]
mx.eval(MINE)


def collectives(*trees):
    return sum(count for name, count in primitives(*trees).items() if "All" in name)


def train(x, compile, value_and_grad, average):
    mx.random.seed(0)
    model, optimizer = nn.Linear(6, 3), optimizers.SGD(0.1)

    def step(x):
        _, gradients = value_and_grad(model, lambda x: model(x)[:, ::2].square().mean())(x)
        optimizer.update(model, average(gradients))

    state = [model.state, optimizer.state]
    step = compile(step, inputs=state, outputs=state)
    for _ in range(3):
        step(x)
        mx.eval(state)
    return model.parameters()


def data_parallel_step():
    alone = train(DATA.flatten(0, 1), lambda f, **_: f, nn.value_and_grad, lambda g: g)
    for value_and_grad in (nn.value_and_grad, restride.nn.value_and_grad):
        assert_close(train(MINE, restride.compile, value_and_grad, nn.average_gradients), alone)


def none_is_dropped_merged_or_repeated():
    @restride.compile
    def f(x):
        first, second = mx.distributed.all_sum(x), mx.distributed.all_sum(x)
        mx.distributed.all_sum(x[RANK:])  # Nothing reads it, so MLX would not run it either.
        unread = mx.distributed.all_max(x, group=GROUP)
        return mx.concatenate([first, second, first, unread])[:12], mx.distributed.all_gather(x)

    results = f(MINE)
    assert collectives(results) == 4
    assert collectives(results[0]) == 3
    assert_close(results, (mx.tile(DATA.sum(0), (3, 1)), DATA.flatten(0, 1)))


def they_run_in_the_order_of_the_calls():
    """The ranks' graphs differ, so that left to itself MLX would pair the wrong collectives."""

    @restride.compile
    def f(x):
        sums = [mx.distributed.all_sum(row) for row in x]
        return mx.stack(sums[::-1] if RANK else sums)

    assert_close(f(MINE), DATA.sum(0)[::-1] if RANK else DATA.sum(0))


def gradients_go_through_them():
    def loss(x):
        return (mx.distributed.all_gather(x) @ mx.distributed.all_sum(x).T).sum()

    expected = mx.value_and_grad(loss)(MINE)
    mx.eval(expected)
    for transform in (mx.value_and_grad, restride.value_and_grad):
        found = restride.compile(transform(loss))(MINE)
        assert collectives(found) == 2
        assert_close(found, expected)


def one_that_is_evaluated_in_the_trace():
    assert_close(restride.compile(lambda x: x[: mx.distributed.all_sum(1).item()])(MINE), MINE[:2])


def what_cannot_be_recorded_falls_back():
    all_sum = mx.distributed.all_sum

    def swap(x):
        return mx.distributed.recv_like(x, 0) if RANK else mx.distributed.send(x, 1)

    for function, expected, text in [
        (all_sum, DATA.sum(0), r"Call it as `mx.distributed.NAME"),
        (lambda x: mx.vmap(mx.distributed.all_sum)(x), DATA.sum(0), r"all_sum` at .*\n.*mx.vmap"),
        (lambda x: mx.jvp(mx.distributed.all_sum, [x], [x])[1][0], DATA.sum(0), r"\n.*x: mx.jvp"),
        (swap, DATA[0], r"(send|recv_like)` at .*distributed_step.py:\d+\n    return mx.distr"),
    ]:
        with pytest.warns(restride.FallbackWarning, match=text):
            assert_close(restride.compile(function)(MINE), expected)


if __name__ == "__main__":
    os.environ["TMPDIR"] = tempfile.mkdtemp()  # MLX does not lock its cache of CPU kernels.
    warnings.simplefilter("error", restride.FallbackWarning)
    data_parallel_step()
    none_is_dropped_merged_or_repeated()
    they_run_in_the_order_of_the_calls()
    gradients_go_through_them()
    one_that_is_evaluated_in_the_trace()
    what_cannot_be_recorded_falls_back()
    print(f"rank {RANK}: ok", flush=True)
