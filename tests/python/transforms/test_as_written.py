"""A rare shape runs MLX's own graph, unfused, and still meets no hazard."""

import re
import threading

import mlx.core as mx
import numpy as np
import pytest
from graphs import KERNEL, ON_GPU, assert_close, normal, primitives

import restride
from restride._native import hazards
from restride._transforms import as_written, shapes
from restride._transforms.capture.survey import Survey

X = mx.arange(1.0, 321).reshape(40, 8)
REVERSED = X[0, ::-1]
mx.eval(X, REVERSED)


def padding(x):
    """Enough primitives to be worth leaving alone. No rewritten form has a `Negative`."""
    for _ in range(shapes._FEW_PRIMITIVES):
        x = -x
    return x


def is_as_written(results):
    return primitives(results)["Negative"] >= shapes._FEW_PRIMITIVES


def after_many_lengths(function, lengths=9, **options):
    """It runs `function` on ten rows or more, and has been called with fewer."""
    f = restride.compile(lambda x: [padding(x), function(x) if len(x) > 9 else x], **options)
    for rows in range(10 - lengths, 10):
        f(X[:rows])
    return f


def test_a_length_gets_more_as_it_comes_again(monkeypatch):
    monkeypatch.setattr(shapes, "_BYTES_IN_A_REWRITE", dict.fromkeys(["cpu", "cuda", "metal"], 900))
    runs = []
    f = after_many_lengths(lambda x: runs.append(1) or mx.roll(x, 1, 1) + x)
    forms = []
    for _ in range(65):
        results = f(X[:10])
        forms.append((is_as_written(results), KERNEL in primitives(results)))
        assert_close(results, [X[:10], mx.roll(X[:10], 1, 1) + X[:10]])
    assert forms == [(True, False)] * 3 + [(False, False)] * 60 + [(False, True)] * 2
    assert len(runs) == 3


def test_nothing_is_fused_but_later_traces_of_mlx_are():
    def fused(results):
        return any(label.startswith("Compiled") for label in primitives(results))

    assert not fused(after_many_lengths(lambda x: mx.exp(x) * x + 1)(X[:10]))
    found = []
    thread = threading.Thread(target=lambda: found.append(restride.compile(mx.exp)(X)))
    thread.start()
    thread.join(60)
    assert found and fused(mx.compile(lambda x: mx.exp(x) * x + 1)(X))


def halves(x):
    return -mx.split(x, 2)[0] if isinstance(x, mx.array) else -np.split(x, 2)[0]


N = np.array(X[:10])
HAZARDS = {
    "const_digits": (lambda x: abs(x) * 0.123456789, N * np.float32(0.123456789), True),
    "const_negative_zero": (lambda x: 1 / (abs(x) * -0.0), np.full_like(N, -np.inf), True),
    "const_digits_run_together": (
        lambda x: mx.stack([x * 2 + 34, x[:] * 23 + 4]),
        np.stack([N * 2 + 34, N * 23 + 4]),
        True,
    ),
    "closed-over flip": (lambda x: halves(REVERSED), halves(N[0, ::-1]), False),
    "split_of_flip": (lambda x: halves(x[0, ::-1]), halves(N[0, ::-1]), False),
    "strided_of_view": (lambda x: mx.as_strided(x[0, ::2], (2,), (1,)), N[0, :4:2], None),
    "empty_sum": (lambda x: x[10:].T.sum(1), np.zeros(8), False),
    "a divisor of 0": (lambda x: x.astype(mx.int32) % 0, N, False),
    "a divisor of -1": (lambda x: (x.astype(mx.int32) * 0 + -(2**31)) % -1, 0, False),
    "a divisor of 3": (lambda x: x.astype(mx.int32) // 3, N // 3, True),
    "take_of_transpose": (
        lambda x: mx.take(x.reshape(5, 2, 8).T, mx.array([1]), axis=2),
        N.reshape(5, 2, 8).T[:, :, [1]],
        None,
    ),
    "cumsum_unit_axis": (lambda x: mx.cumsum(x[:1, 5:], axis=0), N[:1, 5:], None),
    "half_sum": (lambda x: mx.tile(x > 0, 64).astype(mx.bfloat16).sum(), 5120, None),
    "log_bases_merged": (lambda x: mx.log(x[0, 7]) < mx.log2(x[0, 7]), True, None),
    "scalar_output": (lambda x: (x * 2, mx.array(2.0)), 2, None),
}
"""A function, its last result, and whether it stays as written, unless that is by release."""


@pytest.mark.parametrize("name", HAZARDS)
def test_a_hazard_is_avoided_at_the_tenth_length(name):
    function, wanted, stays = HAZARDS[name]
    results = after_many_lengths(function)(X[:10])
    assert stays in (None, is_as_written(results))
    got = results[1][-1] if isinstance(results[1], tuple) else results[1]
    np.testing.assert_array_equal(np.array(mx.contiguous(got.astype(mx.float32))), wanted)


def test_an_argument_may_be_a_reversed_view_at_a_later_call():
    def function(x):
        batch = x.reshape(5, 4, 4)
        return halves(x), batch @ batch, x.sum(1)

    f = after_many_lengths(function)
    for x in (X[:10], X[:10][::-1, ::-1], X[:10][::-1]):
        assert is_as_written(results := f(x))
        assert_close(results[1], function(mx.contiguous(x)), 1e-2 if ON_GPU else 0)


def test_a_hazard_that_the_user_names_counts(monkeypatch):
    f = after_many_lengths(mx.sum)
    assert is_as_written(f(X[:10]))
    monkeypatch.setenv("RESTRIDE_AVOID", "long_sum")
    assert not is_as_written(f(X[:11]))


def test_a_gradient_of_restrides_is_never_left_to_mlx():
    results = after_many_lengths(restride.grad(lambda x: x[:, 2:3:2].sum()))(X[:10])
    assert not is_as_written(results)
    assert results[1].tolist() == [[0, 0, 1, 0, 0, 0, 0, 0]] * 10


def test_what_is_closed_over_may_be_lazy_or_an_argument_too():
    lazy, scale = X[0] + X[1], mx.array(3.0)
    f = restride.compile(lambda x, s: padding(x) * s * scale + lazy)
    calls = [(rows, f(X[:rows], scale if rows == 7 else mx.array(3.0))) for rows in range(1, 9)]
    calls += [(rows, f(X[:rows], mx.array(3.0))) for rows in range(1, 9)]
    for rows, result in calls:
        assert_close(result, X[:rows] * 9 + X[0] + X[1])


def test_a_lazy_array_that_is_closed_over_is_left_as_it_was(monkeypatch):
    monkeypatch.setenv("RESTRIDE_AVOID", "matmul_flipped_batch")
    first, second = mx.split(X, 2)
    assert is_as_written(after_many_lengths(lambda x: first * 2)(X[:10]))
    assert "Contiguous" not in primitives(first)
    assert_close(second + first, X[20:] + X[:20])


def test_an_argument_is_copied_only_where_a_reversed_one_would_be_misread():
    present = hazards(**restride.current_target())
    assert is_as_written(results := after_many_lengths(lambda x: x[:2])(X[:10]))
    is_packed = "Contiguous" in primitives(results)
    assert is_packed == any(map(as_written.NEED_A_REVERSED_VIEW.fullmatch, present))


def test_a_shapeless_function_is_rewritten_for_a_length_that_repeats():
    f = restride.compile(padding, shapeless=True)
    for rows in range(1, 7):
        *_, last = (f(X[:rows]) for _ in range(16))
        assert not any("Negative" in label for label in primitives(last))


def test_state_and_random_keys(monkeypatch):
    monkeypatch.setattr(shapes, "_BYTES_IN_A_REWRITE", dict.fromkeys(["cpu", "cuda", "metal"], 1))

    def run(compile):
        mx.random.seed(3)
        own = {"w": normal(8), "steps": mx.array(0), "fixed": normal(8, seed=1)}

        def step(x):
            noise = mx.random.uniform(shape=(8,))
            own["w"] -= mx.grad(lambda w: (padding(x) * w).mean())(own["w"]) * own["fixed"]
            own["steps"] += 1
            return noise

        state = [own, mx.random.state]
        f = compile(step, inputs=state, outputs=state)
        return [f(X[:rows]) for rows in (1, 2, 3, 4, 5, 6, 5, 7, 6, 5)], own, mx.random.uniform()

    assert_close(run(restride.compile), run(lambda step, **_: step), 1e-4)


def test_the_survey_has_each_dtype_and_counts_each_array_once():
    x = X[::2].astype(mx.bfloat16)
    survey = Survey([x * x, x > x])
    wanted = {("Slice", mx.float32), ("Multiply", mx.bfloat16), ("Greater", mx.bool_)}
    assert wanted <= survey.kinds
    assert survey.count - Survey([x]).count == 2
    assert survey.bytes - Survey([x]).bytes == 3 * x.size
    assert Survey([mx.zeros((2,) * 12)[..., ::-1]]).has_reversed_view
    assert Survey([mx.as_strided(X, (2,), (-1,), 1)]).has_reversed_view
    assert not Survey([mx.as_strided(X[::2], (2,), (1,))]).has_reversed_view


NOT_EXPOSED = {
    "they need a fused kernel": """
        fused_flip const_.* same_kernel_other_dtype signed_overflow kernel_buffers shapeless_.*""",
    "they need a reversed view": as_written.NEED_A_REVERSED_VIEW.pattern,
    "they need an empty array": "empty_.*",
    "MLX raises, and the graph is rewritten": "scalar_output",
    "they come about before MLX has a graph": """
        get_.* set_(?!duplicates).* inc_duplicates inc_negative_stop inc_float_into_int
        grad_(?!layer_norm).* jvp_.* trunc_.* along_axis_below_rank float64_python_float
        wide_.* int_matmul float64_on_gpu int_plus_python_float""",
    "restride.compile keeps MLX's meaning": """
        set_duplicates sign_nan scan_drops_nan int_floor_divide float_floor_divide
        remainder_zero_sign tf32_product complex_to_bool""",
}


def test_each_hazard_of_the_catalogue_has_been_thought_of():
    others = "|".join(" ".join(NOT_EXPOSED.values()).split())
    assert {name for name in hazards() if not re.fullmatch(others, name)} == {*as_written.EXPOSED}
