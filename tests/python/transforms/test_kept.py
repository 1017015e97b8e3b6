"""Modules in the kernel cache."""

import uuid

import mlx.core as mx
import pytest
from graphs import assert_close, normal

import restride
from restride import _kept
from restride._transforms import form

X = normal(4, 6)


@pytest.fixture
def searches(monkeypatch):
    """The runs of the optimizer, under a build that has kept nothing yet."""
    runs = []

    def optimize(program, **settings):
        runs.append(settings)
        return restride.optimize(program, **settings)

    monkeypatch.setattr(form, "optimize", optimize)
    monkeypatch.setattr(_kept, "_BUILD", uuid.uuid4())
    return runs


def check(scale=2.0, **options):
    def function(x):
        return mx.roll(x, 1, 1) * scale

    assert_close(restride.compile(function, **options)(X), function(X))


def test_a_program_is_searched_once(searches):
    check()
    check()
    assert len(searches) == 1


def test_but_again_for_another_constant_option_target_or_build(searches, monkeypatch):
    check()
    check(2.0000002)
    check(exact=True)
    check(assume_finite=True)
    monkeypatch.setenv("RESTRIDE_AVOID", "long_sum")
    check()
    monkeypatch.setattr(_kept, "_BUILD", uuid.uuid4())
    check()
    assert len(searches) == 6


def test_a_kept_module_calls_the_primitives_of_the_new_trace(searches):
    a = mx.array([[4.0, 2.0], [2.0, 5.0]])
    for upper in (False, True):
        for device in (mx.new_stream(mx.cpu), mx.new_stream(mx.cpu)):

            def factor(a, upper=upper, device=device):
                return mx.linalg.cholesky(a, upper=upper, stream=device)

            assert_close(restride.compile(factor)(a), factor(a))
    assert len(searches) == 1


def test_a_dump_is_written_all_the_same(searches, monkeypatch, tmp_path):
    check()
    monkeypatch.setenv("RESTRIDE_DUMP", str(tmp_path))
    check()
    assert len([*tmp_path.glob("*/emitted.py")]) == 1


def test_the_module_of_a_rare_shape_is_not_kept(searches):
    for _ in range(2):
        f = restride.compile(lambda x: mx.roll(x, 1, 1) * 2, tune=False)
        for columns in range(2, 7):
            f(X[:, :columns])
    assert len(searches) == 5 + 1
