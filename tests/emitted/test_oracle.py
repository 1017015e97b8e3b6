"""The oracle and the harness must be right, and must be able to fail."""

from itertools import product

import mlx.core as mx
import numpy as np
import pytest
from harness.check import agrees
from harness.mlx_process import RELEASES
from harness.worker import to_mlx, to_numpy
from oracle import dtypes, meaning
from oracle.draft import Draft
from oracle.generate import generate
from oracle.program import Unfit, Value, exactly
from oracle.shrink import shrink


def test_promotion_is_mlx_s():
    with mx.stream(mx.cpu):
        for a, b in product(dtypes.ALL, [*dtypes.ALL, True, 1, 1.5]):
            x = np.ones(1, a)
            y = np.ones(1, b) if isinstance(b, np.dtype) else b
            total = to_mlx(x) + (to_mlx(y) if isinstance(y, np.ndarray) else y)
            assert dtypes.common([x, y]) == to_numpy(total).dtype, (a, b)
            assert dtypes.summed(a) == to_numpy(to_mlx(x).sum()).dtype
            assert dtypes.floating(a) == to_numpy(to_mlx(x).mean()).dtype


def draft_with(values):
    d = Draft(0)
    d.calls = [{"x": exactly(np.array(values, np.float32))}]
    return d


def test_first_and_second_derivatives():
    d = draft_with([1, 2, 3])
    index = d.add("array", values=[2, 2, 0], dtype=dtypes.INT32)
    cubes = d.add("**", d.add("get", "x", subscript=index), 3)
    first = d.add("grad", d.add("sum", cubes), "x")
    second = d.add("grad", d.add("sum", first), "x")
    assert d.calls[0][first].array.tolist() == [3, 0, 54]
    assert d.calls[0][second].array.tolist() == [6, 0, 36]


def test_ties_share_the_gradient():
    d = draft_with([3, 1, 3])
    assert d.calls[0][d.add("grad", d.add("max", "x"), "x")].array.tolist() == [0.5, 0, 0.5]


def test_only_rounded_results_get_a_tolerance():
    d = draft_with([1, 2.5])
    assert not d.calls[0][d.add("sum", d.add("*", "x", "x"))].error.any()
    third = d.add("/", "x", 3)
    assert 0 < d.calls[0][third].error.max() < 1e-6
    with pytest.raises(Unfit):
        d.add("floor", third)


def test_comparison_sees_each_kind_of_difference():
    want = np.array([0, 1, np.nan], np.float32)
    assert agrees(want, exactly(want), exact=True)
    assert agrees(np.float32([-0.0, 1, np.nan]), exactly(want), exact=False)
    for wrong in ([-0.0, 1, np.nan], [0, 1.0000001, np.nan], [0, 1, 0], [[0, 1, np.nan]]):
        assert not agrees(np.float32(wrong), exactly(want), exact=True)
    assert not agrees(want.astype(np.float16), exactly(want), exact=False)
    assert not agrees(want + np.float32(1e-4), Value(want, np.full(3, 1e-6)), exact=False)


def test_programs_repeat_and_cover_every_op():
    assert generate(7).text() == generate(7).text()
    missing = {*meaning.ARITHMETIC, *meaning.COMPARISONS, *meaning.UNARY, *meaning.UPDATES}
    missing |= {*meaning.REDUCTIONS, *meaning.CONSTANTS, "get", "where", "astype", "grad"}
    missing |= {"flip", "roll", "pad", "concatenate", "stack", "take_along_axis", "matmul"}
    missing |= {"reshape", "broadcast_to", "transpose", "expand_dims", "squeeze", *meaning.SCANS}
    for seed in range(1000):
        missing -= {node.op for node in generate(seed).nodes}
        if not missing:
            break
    assert not missing


def test_shrinking_keeps_the_failure_and_drops_the_rest():
    def fails(program):
        return any(node.op == "pad" for node in program.nodes)

    large = next(p for p in map(generate, range(200)) if fails(p) and len(p.nodes) > 8)
    small = shrink(large, fails)
    assert fails(small)
    assert len(small.nodes) < len(large.nodes)


def test_the_harness_reports_a_crash_or_a_changed_argument_and_goes_on(start_mlx):
    mlx = start_mlx(RELEASES[-1], compiled=False)
    calls = [[(np.ones(2, np.float32), "plain")]]
    assert "SIGABRT" in mlx.run("import os; os.abort()", calls)[0]
    assert "changed argument 0" in mlx.run("def main(x):\n x[0] = 5\n return (x,)", calls)[0]
    assert mlx.run("def main(x): return (x + 1,)", calls)[0][0].tolist() == [2, 2]
