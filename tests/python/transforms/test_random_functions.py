"""Random chains of subscripts, as MLX takes them apart, batches them and differentiates them."""

import copy
import math
import os
import random

import mlx.core as mx
import numpy as np
import pytest
from graphs import assert_close, rewritten

SEEDS = range(int(os.environ.get("RESTRIDE_SEEDS", "40")))


def subscript(rng, shape):
    """Names no element twice, and stays clear of the forms that crash older releases."""
    count = rng.randint(1, min(shape))
    items, arrays = [], []
    for n in shape[: rng.randint(1, len(shape))]:
        kind = rng.choice(["slice", "slice", "all", "constant", "argument", "arange"])
        if kind == "all":
            items.append(slice(None))
        elif kind == "slice":
            start = rng.randrange(n)
            items.append(slice(start, rng.randint(start + 1, n), rng.choice([1, 1, 2])))
        elif kind == "arange":
            items.append(mx.arange(n - count, n))
        else:
            items.append(mx.array([k - n * rng.randint(0, 1) for k in rng.sample(range(n), count)]))
            arrays += items[-1:] if kind == "argument" else []
    return tuple(items), arrays


def step(rng, shape):
    """A function of an array of this shape, and the index arrays that are to be arguments."""
    at, arrays = subscript(rng, shape)
    axis = rng.randrange(len(shape))
    before = (slice(None),) * axis
    row, order = rng.randrange(-shape[axis], shape[axis]), rng.sample(range(len(shape)), len(shape))

    def write(x):
        y = copy.copy(x)
        y[at] = x[at] * 2
        return y

    choices = [
        lambda x: x[at],
        write,
        lambda x: x.at[at].add(x[at]),
        lambda x: x.at[at].maximum(1),
        lambda x: x[*before, ::-1] if shape[axis] > 1 else x,
        lambda x: x - mx.expand_dims(x[*before, row], axis),
        lambda x: mx.take(x, mx.array([row, 0]), axis),
        lambda x: mx.concatenate([x, -x], axis),
        lambda x: mx.roll(x, row, axis),
        lambda x: mx.pad(x, 1),
        lambda x: x.transpose(order),
        lambda x: x + x.sum(axis, keepdims=True),
    ]
    return rng.choice(choices[:3] * 2 + choices), arrays


@pytest.mark.parametrize("seed", SEEDS)
def test_chain(seed):
    rng = random.Random(seed)
    shape = [rng.randint(2, 4) for _ in range(rng.randint(1, 3))]
    # Whole numbers, so that the order of a sum makes no difference.
    batch = mx.array(np.arange(2 * math.prod(shape), dtype=np.float32).reshape(2, *shape) % 7)
    steps, arguments, y = [], [], batch[0]
    for _ in range(rng.randint(1, 4)):
        function, arrays = step(rng, y.shape)
        steps, arguments, y = [*steps, function], arguments + arrays, function(y)

    def chain(x):
        for function in steps:
            x = function(x)
        return x

    forms = [
        lambda batch, *_: [chain(batch[0])],
        lambda batch, *_: mx.vjp(chain, [batch[0]], [chain(batch[1])])[1],
    ]
    if not mx.__version__.startswith("0.31."):  # There, a batched scatter may corrupt memory.
        forms.append(lambda batch, *_: [mx.vmap(chain)(batch)])
    for form in forms:
        try:
            expected = form(batch)
        except (ValueError, RuntimeError):
            assert form is not forms[0]
            continue  # MLX cannot batch or differentiate every subscript.
        assert_close(rewritten(form, batch, *arguments), expected, tolerance=0)
