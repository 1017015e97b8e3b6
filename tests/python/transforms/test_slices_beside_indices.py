"""MLX spells the slices of `x[:, i]` as index arrays. They become slices again."""

import mlx.core as mx
import pytest
from graphs import assert_close, normal, primitives, rewritten

X = normal(4, 5, 6)
PICKED, GRID = mx.array([3, -1, 0]), mx.array([[0, 1], [-2, 2]])
S = slice

SLICED = [
    (S(None), PICKED),
    (..., PICKED),
    (..., GRID),
    (S(1, 3), S(None, None, 2), PICKED),
    (S(3, 0, -2), S(None), PICKED),
    (S(2, 3), PICKED, PICKED),
    (mx.arange(4)[:, None], PICKED),
]
NOT_SLICED = [
    (mx.arange(3), PICKED),
    (mx.arange(-2, 2)[:, None], PICKED),
    (mx.arange(4).reshape(2, 2, 1), PICKED),
    (mx.arange(1), PICKED),
    (PICKED, S(None), PICKED),
]


@pytest.mark.parametrize("subscript", SLICED + NOT_SLICED)
def test_reads_and_updates_keep_their_values(subscript):
    def f(x):
        picked, written = x[subscript], x + 0
        written[subscript] = picked * 2
        return [picked, written, x.at[subscript].add(picked)]

    assert_close(rewritten(f, X), f(X))


@pytest.mark.parametrize("subscript", SLICED[:-1])
def test_a_read_makes_no_index_array_of_a_slice(subscript):
    assert not {"Arange", "AsType"} & set(primitives(rewritten(lambda x: x[subscript], X)))


def test_only_the_columns_that_are_read_are_multiplied():
    h, w = normal(2, 32, 64), normal(64, 512)
    records = []
    found = rewritten(lambda h, w: (h @ w)[..., PICKED], h, w)
    mx.export_function(records.append, lambda: found)
    (product,) = (record for record in records if record.get("name") == "Matmul")
    assert product["outputs"][0][1][-1] == len(PICKED)
    assert_close(found, [(h @ w)[..., PICKED]], 2e-3)
