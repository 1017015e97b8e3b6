"""The right values from emitted code, where a word-for-word translation meets a hazard."""

import random

import numpy as np
import pytest
from harness.check import emit, target_flags
from harness.mlx_process import RELEASES, MlxProcess, interpreter


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("mlx")


@pytest.fixture(scope="module", params=RELEASES)
def mlx(request, scratch):
    process = MlxProcess(interpreter(request.param), scratch)
    yield process
    process.close()


def run(mlx, text, *calls, target="cpu", layout="plain", suffix=""):
    source = emit(text, *target_flags(target, mlx.release)) + suffix
    outcomes = mlx.run(source, [[(x, layout) for x in call] for call in calls])
    assert not [outcome for outcome in outcomes if isinstance(outcome, str)]
    return outcomes


def offset(*shape, dtype=np.float32):
    """Terms whose rounding errors do not cancel."""
    return (np.random.default_rng(0).random(shape) + 100).astype(dtype)


UNFUSED = "\nmain = traced"
SUMS = [
    ((2**20,), (0,)),
    ((1000003,), (0,)),
    ((257,), (0,)),
    ((100003, 3), (0,)),
    ((3, 100003), (1,)),
    ((200, 3, 50, 61), (0, 2, 3)),
    ((101, 103, 107), (0, 1, 2)),
]


@pytest.mark.parametrize("target", ["cpu", "default"])
@pytest.mark.parametrize("is_named", [False, True])
@pytest.mark.parametrize(("shape", "axes"), SUMS)
def test_a_long_sum(mlx, shape, axes, is_named, target):
    lengths = " ".join(f"n{k}" if is_named else str(n) for k, n in enumerate(shape))
    text = f"(input x float32 ({lengths})) (output (sum x :axis ({' '.join(map(str, axes))})))"
    x, layout = offset(*shape), "reversed" if is_named else "transposed"
    [[found]] = run(mlx, text, [x], target=target, layout=layout, suffix=UNFUSED)
    np.testing.assert_allclose(found, x.sum(axes, np.float64), rtol=2e-6)


@pytest.mark.parametrize("target", ["cpu", "default"])
def test_every_term_counts_once_at_any_length(mlx, target):
    shapes = [(n, 2) for n in (0, 1, 255, 256, 257, 320, 4097, 65535, 65536, 65537, 132001)] + [
        (300, 0)
    ]
    calls = [[np.random.default_rng(0).integers(1, 9, shape).astype("f")] for shape in shapes]
    text = "(input x float32 (n m)) (output (sum x :axis 0) (sum (transpose x) :axis 1) (sum x))"
    for [x], found in zip(
        calls, run(mlx, text, *calls, target=target, suffix=UNFUSED), strict=True
    ):
        assert [each.tolist() for each in found] == [x.sum(0).tolist()] * 2 + [x.sum()]


def test_ones_add_up_beyond_the_digits_of_float32(mlx):
    text = "(input x float32 (n)) (output (sum x))"
    call = "\nmain = lambda: traced(mx.ones(2**25))"
    assert run(mlx, text, [], suffix=call) == [[2**25]]


@pytest.mark.parametrize(
    ("dtype", "rtol"), [("float16", 5e-4), ("complex64", 1e-6), ("float64", 2e-15)]
)
def test_a_long_mean_in_other_dtypes(mlx, dtype, rtol):
    x = offset(2**20 + 1, dtype=dtype)
    [[found]] = run(mlx, f"(input x {dtype} (n)) (output (mean x))", [x], suffix=UNFUSED)
    np.testing.assert_allclose(found, x.astype(np.clongdouble).mean(), rtol=rtol)


def test_the_gradient_of_a_broadcast(mlx):
    text = "(input x float32 (n 2)) (input b float32 (2)) (output (grad (sum (* x b)) b))"
    x = offset(2**19, 2)
    [[found]] = run(mlx, text, [x, x[0]], suffix=UNFUSED)
    np.testing.assert_allclose(found, x.sum(0, np.float64), rtol=2e-6)


@pytest.mark.parametrize("target", ["cpu", "default"])
@pytest.mark.parametrize(
    ("left", "right"),
    [
        ("k", "k"),
        ("2 1 k", "k"),
        ("524288", "524288"),
        ("2 3 100003", "100003 2"),
        ("2 1 100003", "2 100003 3"),
    ],
)
def test_a_long_product(mlx, left, right, target):
    text = f"(input a float32 ({left})) (input b float32 ({right})) (output (matmul a b))"
    a, b = (offset(*map(int, shape.replace("k", "300007").split())) for shape in (left, right))
    [[found]] = run(mlx, text, [a, b], target=target, layout="reversed", suffix=UNFUSED)
    np.testing.assert_allclose(found, a.astype(np.float64) @ b, rtol=2e-6)


WRAPPING = {
    "(> (+ x 1) x)": lambda x: x + 1 > x,
    "(< (+ x -7) x)": lambda x: x - 7 < x,
    "(// (* x 2) 2)": lambda x: x * 2 // 2,
    "(< (abs x) 0)": lambda x: abs(x) < 0,
    "(< (square x) 0)": lambda x: x * x < 0,
    "(> (negative (minimum x -1)) 0)": lambda x: -np.minimum(x, -1) > 0,
    "(< (** (maximum x 1) 3) 0)": lambda x: np.maximum(x, 1) ** 3 < 0,
}


@pytest.mark.parametrize("dtype", ["int32", "int64"])
def test_signed_integers_wrap(mlx, dtype):
    limits = np.iinfo(dtype)
    x = np.array(
        [limits.max, limits.min, 0, -3, limits.max // 2 + 2, 46341, 3037000500 % limits.max], dtype
    )
    inputs = " ".join(f"(input x{k} {dtype} (7))" for k in range(len(WRAPPING)))
    outputs = " ".join(text.replace(" x", f" x{k}") for k, text in enumerate(WRAPPING))
    [found] = run(mlx, f"{inputs} (output {outputs})", [x] * len(WRAPPING))
    assert [each.tolist() for each in found] == [f(x).tolist() for f in WRAPPING.values()]


@pytest.mark.parametrize("target", ["cpu", "default"])
def test_outputs_that_are_equal_scalars(mlx, target):
    text = """(input a float32 ()) (input b float32 ()) (input v int32 (n))
        (let y (* a 2)) (output y (grad y a) (grad y b) (grad y b) (zeros :shape (2)) n n)"""
    [found] = run(mlx, text, [np.float32(3), np.float32(4), np.zeros(5, np.int32)], target=target)
    assert [each.tolist() for each in found] == [6, 2, 0, 0, [0, 0], 5, 5]


# Gives the most arrays that a fused kernel of MLX's own graph reads and writes. Nothing is built.
COUNT_ARRAYS = """
import collections, io, re
lazy = main
def main(*arguments):
    text, names = io.StringIO(), {f"in{k}": x for k, x in enumerate(arguments)}
    mx.export_to_dot(text, *lazy(*arguments), **names)
    text = text.getvalue()
    fused = re.findall(r'(\\d+) \\[label ="Compiled', text)
    made = re.findall(r'(\\d+) -> "(\\w+)"', text)
    arrays = {name for _, name in made} | set(names)
    counts = collections.Counter(op for op, _ in made)
    counts.update(op for name, op in re.findall(r'"(\\w+)" -> (\\d+)', text) if name in arrays)
    return (mx.array(max(counts[op] for op in fused)),)
"""


def series(seed):
    """A sum of terms with four constants each, of which Metal's code hides many."""
    rng = random.Random(seed)
    number = lambda: round(rng.uniform(0.5, 3), 3)  # noqa: E731
    factor = lambda x: f"({rng.choice(['sin', 'cos', 'abs'])} (+ (* {number()} {x}) {number()}))"  # noqa: E731
    total = "x"
    for _ in range(12):
        total = f"(+ {total} (* {factor('x')} {factor('y')}))"
    other = total.replace(" x", " u").replace(" y", " v")
    inputs = (
        "(input x float32 (4)) (input y float32 (4)) (input u float32 (3)) (input v float32 (3))"
    )
    return f"{inputs} (output {total} {other})", [np.ones(n, "f") for n in (4, 4, 3, 3)]


def wide_tree():
    terms = [f"x{k}" for k in range(32)]
    while len(terms) > 1:
        terms = [f"(+ {a} {b})" for a, b in zip(terms[::2], terms[1::2], strict=True)]
    total = terms[0]
    for k in range(32, 37):
        total = f"(+ {total} x{k})"
    inputs = " ".join(f"(input x{k} float32 (2))" for k in range(37))
    return f"{inputs} (output {total})", [np.full(2, k, "f") for k in range(37)]


def test_no_kernel_has_more_buffers_than_metal(mlx):
    def most(program, target):
        text, arguments = program
        return run(mlx, text, arguments, target=target, suffix=COUNT_ARRAYS)[0][0] + 3

    programs = [wide_tree(), *map(series, range(8))]
    assert most(programs[0], "cpu") > 31
    assert any(most(program, "cpu") > 31 for program in programs[1:])
    assert max(most(program, "metal") for program in programs) <= 31
    text, arguments = programs[0]
    assert run(mlx, text, arguments, target="metal", suffix=UNFUSED)[0][0].tolist() == [666, 666]
