"""Helpers for looking at MLX's lazy graphs and comparing results."""

import collections
import io
import re

import mlx.core as mx
import numpy as np
from mlx.utils import tree_flatten

from restride._transforms.capture.read import read
from restride._transforms.options import Options
from restride._transforms.rewrite import rewrite

ON_GPU = mx.default_device().type == mx.gpu
KERNEL = "CustomKernel" if ON_GPU else "RestrideKernel"


def normal(*shape, seed=0):
    return mx.array(np.random.default_rng([seed, *shape]).standard_normal(shape, np.float32))


def primitives(*trees):
    """How often each primitive occurs in the graph of arrays that have not been evaluated."""
    text = io.StringIO()
    mx.export_to_dot(text, [x for _, x in tree_flatten(trees) if isinstance(x, mx.array)])
    return collections.Counter(re.findall(r'label ="(.*?)"', text.getvalue()))


def rewritten(function, *args, exact=False):
    """The function's results by way of the optimizer, with no fused kernel to wait for."""
    mx.eval(args)
    graph = read([y for _, y in tree_flatten(function(*args))], inputs=args)
    operands = graph.operands()
    return list(rewrite(graph, Options(exact=exact, kernels=False)).traced(*operands))


def needed_bytes(results):
    """The peak of memory that evaluating them takes."""
    mx.synchronize()
    before = mx.get_active_memory()
    mx.reset_peak_memory()
    # At its limit MLX waits, where it would allocate as far ahead as the timing lets it.
    limit = mx.set_memory_limit(1)
    try:
        mx.eval(results)
    finally:
        mx.set_memory_limit(limit)
    return mx.get_peak_memory() - before


def as_numpy(x):
    return np.array(mx.contiguous(x.astype(mx.float32) if x.dtype == mx.bfloat16 else x))


def assert_close(found, expected, tolerance=1e-5):
    """Two trees have one structure, and arrays of the same types and nearly the same elements."""
    found, expected = dict(tree_flatten([found])), dict(tree_flatten([expected]))
    assert found.keys() == expected.keys()
    for path, want in expected.items():
        got = found[path]
        if not isinstance(want, mx.array):
            assert got == want
            continue
        assert (got.dtype, got.shape) == (want.dtype, want.shape), path
        if tolerance and mx.issubdtype(want.dtype, mx.inexact):
            np.testing.assert_allclose(
                as_numpy(got), as_numpy(want), tolerance, tolerance, True, path
            )
        else:
            np.testing.assert_array_equal(as_numpy(got), as_numpy(want), path)
