"""Reductions, scans and scatters in generated kernels, for each way in which they reach threads."""

import numpy as np
import pytest
from harness.check import Trial, emit, fault, target_flags
from harness.mlx_process import RELEASES
from oracle.meaning import SCANS, scan
from oracle.program import exactly

SHAPES = {
    "a window": ((6, 3, 5, 3, 8), (1, 3)),
    "short rows": ((3001, 12), (1,)),
    "rows for a warp": ((300, 128), (1,)),
    "rows for a block": ((9, 4100), (1,)),
    "odd rows": ((37, 1031), (1,)),
    "one long row": ((1, 135_168), (1,)),
    "a prime length": ((2, 131_101), (1,)),
    "wide columns": ((20, 8200), (0,)),
    "tall columns": ((4400, 32), (0,)),
    "three columns": ((45_000, 3), (0,)),
    "channels first": ((6, 5, 40, 32), (0, 2, 3)),
    "groups of channels": ((2, 300, 8, 8), (1, 3)),
}


@pytest.fixture(params=["cpu", "cpu, sanitized", "cuda, sanitized", "metal, sanitized"])
def run(request, start_mlx):
    device, *sanitized = request.param.split(", ")
    mlx = start_mlx(RELEASES[-1], compiled=False, sanitize=bool(sanitized))
    flags = target_flags(device, RELEASES[-1], kernels=True)

    def run(text, arrays, answers=None):
        source, given = emit(text, *flags), [[(x, "plain") for x in arrays]]
        assert "_KERNELS" in source
        if answers is None:
            return mlx.run(source, given)[0]
        return fault(Trial(text, False, given, [[exactly(y) for y in answers]]), mlx, flags)

    return run


def spelled(numbers):
    return f"({' '.join(map(str, numbers))})"


@pytest.mark.parametrize("name", SHAPES)
def test_statistics_and_what_follows_from_them(name, run):
    shape, axes = SHAPES[name]
    over = f":axis {spelled(axes)} :keepdims true"
    text = f"""(input x int32 {spelled(shape)}) (let y (* x 3)) (let z (- y (max y {over})))
        (let total (sum (* z z) {over})) (output y (+ z total) total (min (+ x 1) {over}))"""
    x = np.random.default_rng(0).integers(-1000, 1000, shape, np.int32)
    z = 3 * x - (3 * x).max(axes, keepdims=True)
    total = (z * z).sum(axes, np.int32, keepdims=True)
    assert run(text, [x], [3 * x, z + total, total, x.min(axes, keepdims=True) + 1]) is None


@pytest.mark.parametrize(("shape", "axis"), [((2**18,), 0), ((16, 2**14), 1), ((2**14, 16), 0)])
@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_a_long_sum_is_accurate(shape, axis, dtype, run):
    text = f"(input x {dtype} {spelled(shape)}) (output (sum (* x 0.125) :axis {axis}))"
    x = (1 + np.random.default_rng(0).random(shape) / 100).astype(dtype)
    (total,) = run(text, [x])
    np.testing.assert_allclose(total, x.sum(axis, np.float64) / 8, 4 * np.finfo(dtype).eps)


def test_an_extreme_shows_a_nan_anywhere_in_its_row(run):
    text = "(input x float32 (71 70)) (output (max (* x 2) :axis 1) (min (* x 3) :axis 0))"
    x = np.where(np.eye(71, 70), np.nan, -np.inf).astype(np.float32)
    assert run(text, [x], [x.max(1), x.min(0)]) is None


@pytest.mark.parametrize("width", [1, 3, 96])
def test_a_gather_a_product_and_a_scatter_are_one_kernel(width, run):
    text = f"""(input h int32 (50 {width})) (input w int32 (1001 1))
        (input a int32 (1001)) (input b int32 (1001))
        (output (inc (zeros_like h) "b" (* (get h "a") w)))"""
    assert ".at[" not in emit(text, *target_flags("cpu", RELEASES[-1], kernels=True))
    random = np.random.default_rng(0)
    h, w, a, b = (
        random.integers(-50, 50, n, np.int32) for n in [(50, width), (1001, 1), 1001, 1001]
    )
    total = np.zeros_like(h)
    np.add.at(total, b, h[a] * w)
    assert run(text, [h, w, a, b], [total]) is None


def test_a_wrong_index_adds_at_the_nearest_end_of_its_axis(run):
    text = """(input x float32 (6 2)) (input i int32 (6))
        (output (inc (zeros :shape (3 2)) "i" (* x 2)))"""
    x, wild = np.ones((6, 2), np.float32), np.array([-(2**31), -4, 1, 3, 100, 2**31 - 1], np.int32)
    assert run(text, [x, wild], [np.array([[4, 4], [2, 2], [6, 6]], np.float32)]) is None


@pytest.mark.parametrize(
    ("before", "indexed", "after"), [((), (33_000,), (256,)), ((2,), (130, 257), (128,))]
)
def test_a_few_rows_of_a_large_table_need_no_array_of_zeros(before, indexed, after, run):
    shape, picked = (*before, *indexed, *after), (*before, 3, 101, *after)
    subscript = ":, " * len(before) + ", ".join("ij"[: len(indexed)])
    text = f"""(input x int32 {spelled(shape)}) (input g int32 {spelled(picked)})
        (input i int32 (3 101)) (input j int32 (3 101))
        (output (- x (* (inc (zeros_like x) "{subscript}" g) (+ x 1))))"""
    for device in ("cpu", "cuda"):
        source = emit(text, *target_flags(device, RELEASES[-1], kernels=True))
        assert "raise_to" in source and "].add(" not in source
    random = np.random.default_rng(0)
    x, g, i, j = (random.integers(-9, 9, n, np.int32) for n in [shape, picked, (3, 101), (3, 101)])
    total = np.zeros_like(x)
    np.add.at(total, (*[slice(None)] * len(before), *[i, j][: len(indexed)]), g)
    assert run(text, [x, g, i, j], [x - total * (x + 1)]) is None


def test_the_last_of_rising_numbers_wins(run):
    text = """(input i int32 (1001)) (let k (arange :stop 1001 :dtype int32))
        (output (set (zeros :shape (300) :dtype int32) "i" k))"""
    i, last = np.random.default_rng(0).integers(-250, 250, 1001, np.int32), np.zeros(300, np.int32)
    for k, place in enumerate(i):
        last[place] = k
    assert run(text, [i], [last]) is None


on_the_cpu = pytest.mark.parametrize("run", ["cpu", "cpu, sanitized"], indirect=True)


@on_the_cpu
@pytest.mark.parametrize(
    ("before", "picked", "after"),
    [
        ((), (140_000,), ()),
        ((), (131_101,), ()),
        ((), (3, 15_013), (3,)),
        ((2,), (33_013,), (4,)),
        ((500,), (12,), ()),
    ],
)
def test_scatters_and_a_sum_over_the_same_points(before, picked, after, run):
    shape, skip = (*before, *picked, *after), ":, " * len(before)
    bases = [np.zeros((*before, *own, *after), np.int32) for own in [(5,), (5, 2)]]
    text = f"""(input x int32 {spelled(shape)}) (input a int32 {spelled(bases[0].shape)})
        (input i int32 {spelled(picked)}) (input j int64 {spelled(picked)}) (let y (* x 3))
        (let b (zeros :shape {spelled(bases[1].shape)} :dtype int32))
        (output (inc a "{skip}i" y) (inc b "{skip}i, j" (* y x)) (sum (+ y x)))"""
    random = np.random.default_rng(0)
    x, i, j = (random.integers(-7, 7, own, np.int32) for own in (shape, picked, picked))
    i.flat[:2], j = (-(2**31), 2**31 - 1), j.astype(np.int64) ** 13
    first, second = (np.clip(k + n * (k < 0), 0, n - 1) for k, n in [(i, 5), (j, 2)])
    a, b, whole = bases[0] + 1, bases[1], [slice(None)] * len(before)
    given = [x, a.copy(), i, j]
    np.add.at(a, (*whole, first), 3 * x)
    np.add.at(b, (*whole, first, second), 3 * x * x)
    assert run(text, given, [a, b, np.asarray(4 * x.sum(dtype=np.int32))]) is None


@on_the_cpu
@pytest.mark.parametrize("values", ["x", "(transpose (reshape x :shape (40 300)))"])
def test_a_histogram_of_each_row_from_its_least_element(values, run):
    text = f"""(input x int32 (300 40)) (let y {values})
        (let i (- y (min y :axis 1 :keepdims true)))
        (let row (reshape (arange :stop 300) :shape (300 1)))
        (output (inc (zeros :shape (300 9) :dtype int32) "row, i" y))"""
    x = np.random.default_rng(0).integers(-4, 5, (300, 40), np.int32)
    y, counts = x if values == "x" else x.reshape(40, 300).T, np.zeros((300, 9), np.int32)
    np.add.at(counts, (np.arange(300)[:, None], y - y.min(1, keepdims=True)), y)
    assert run(text, [x], [counts]) is None


@on_the_cpu
def test_a_long_scatter_by_unsigned_indices_is_accurate(run):
    text = """(input x float32 (1048576)) (input i uint32 (1048576))
        (output (inc (zeros :shape (2)) "i" (* x 0.1)))"""
    i = np.arange(2**20, dtype=np.uint32) % 2 * (2**32 - 1)
    (total,) = run(text, [np.ones(2**20, np.float32), i])
    np.testing.assert_allclose(total, 2**19 / 10, 5e-4)  # in one sequence, the error is 4e-3


def test_small_terms_survive_a_scatter_in_16_bits(run):
    text = """(input y float16 (2)) (input x float16 (4096)) (input i int32 (4096))
        (output (inc y "i" x))"""
    given = [np.full(2, 2048, np.float16), np.ones(4096, np.float16), np.zeros(4096, np.int32)]
    assert run(text, given, [np.array([6144, 2048], np.float16)]) is None


@pytest.mark.parametrize("name", ["short rows", "odd rows", "a prime length", "tall columns"])
def test_a_product_meets_each_factor_once(name, run):
    shape, axes = SHAPES[name]
    text = f"(input x int32 {spelled(shape)}) (output (prod (+ (* x 2) 1) :axis {spelled(axes)}))"
    x = np.random.default_rng(0).integers(-1000, 1000, shape, np.int32)
    assert run(text, [x], [(2 * x + 1).prod(axes, np.int32)]) is None


@pytest.mark.parametrize(
    ("shape", "axis"), [((3001, 4), 1), ((7, 3000), 0), ((40, 16, 33), 1), ((2000, 2), 1)]
)
@pytest.mark.parametrize("op", SCANS)
def test_a_short_scan_joins_its_neighbours(op, shape, axis, run):
    x = np.random.default_rng(0).integers(-1000, 1000, shape, np.int32)
    for reverse, exclusive in [(False, False), (True, True), (axis == 0, axis == 1)]:
        form = f":axis {axis} :reverse {reverse} :exclusive {exclusive}".lower()
        text = f"(input x int32 {spelled(shape)}) (output (- ({op} (* x 3) {form}) x))"
        for device in ("cpu", "cuda"):
            assert f"mx.{op}" not in emit(text, *target_flags(device, RELEASES[-1], kernels=True))
        running = scan(op, 3 * x, x.dtype, axis, reverse, exclusive).astype(np.int32)
        assert run(text, [x], [running - x]) is None


@pytest.mark.parametrize(("rows", "length"), [(1, 63_995), (37, 1723)])
def test_blocks_of_a_scan_that_reach_beyond_its_result(rows, length, run):
    text = f"""(input x int32 ({rows} {length}))
        (let blocks (reshape (pad x :width ((0 0) (0 5))) :shape ({rows} -1 16)))
        (output (+ x (get (reshape (cumsum blocks :axis 2) :shape ({rows} -1)) ":, :-5")))"""
    x = np.random.default_rng(0).integers(-1000, 1000, (rows, length), np.int32)
    running = np.pad(x, [(0, 0), (0, 5)]).reshape(rows, -1, 16).cumsum(2, np.int32)
    assert run(text, [x], [x + running.reshape(rows, -1)[:, :-5]]) is None


def test_a_short_scan_carries_a_nan_along(run):
    text = "(input x float32 (700 5)) (output (* 2 (cummax (+ x 1) :axis 1)))"
    x = np.where(np.eye(700, 5), np.nan, 1).astype(np.float32)
    assert run(text, [x], [2 * np.maximum.accumulate(x + 1, 1)]) is None


@pytest.mark.parametrize("reverse", [False, True])
def test_a_long_exclusive_scan_for_a_gpu(reverse, start_mlx):
    text = f"""(input x int32 (100 3))
        (output (cumsum x :axis 0 :exclusive true :reverse {str(reverse).lower()}))"""
    flags, order = target_flags("gpu", RELEASES[-1]), slice(None, None, -1 if reverse else 1)
    x = np.arange(300, dtype=np.int32).reshape(100, 3)
    wanted = exactly(x[order].cumsum(0, np.int32)[order] - x)
    assert "exclusive_scan_in_place" in emit(text, *flags)
    trial = Trial(text, False, [[(x, "reversed")]], [[wanted]])
    assert fault(trial, start_mlx(RELEASES[-1], compiled=False), flags) is None
