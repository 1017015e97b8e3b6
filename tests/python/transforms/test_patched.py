"""`restride.patched` optimizes code that calls `mx.compile`."""

import logging

import mlx.core as mx
import pytest
from graphs import assert_close, normal, primitives

import restride

X = normal(4, 6)
mx.eval(X)


def is_optimized(compile):
    y = compile(lambda x: x[mx.arange(0, 4, 2)])(X)
    names = primitives(y)
    assert_close(y, X[::2])
    return names == {"Slice": 1}


def test_it_is_undone_on_any_exit():
    own = mx.compile
    with pytest.raises(KeyError), restride.patched():
        with restride.patched(exact=True):
            assert str(mx.compile(lambda x: x + 0)(mx.array([-0.0])).tolist()) == "[0.0]"
        assert is_optimized(mx.compile)
        raise KeyError
    assert mx.compile is own and not is_optimized(mx.compile)


def test_assigning_works_too_and_nothing_is_optimized_twice(monkeypatch, caplog):
    monkeypatch.setattr(mx, "compile", restride.compile)
    with caplog.at_level(logging.DEBUG, "restride"):
        assert is_optimized(mx.compile)
        assert_close(restride.grad(lambda x: x[::-1].square().sum())(X), 2 * X)
    assert len(caplog.records) == 2
