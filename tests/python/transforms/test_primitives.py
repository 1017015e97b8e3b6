"""Each primitive comes out of the optimizer with MLX's meaning, bit for bit."""

import mlx.core as mx
import pytest
from graphs import ON_GPU, assert_close, normal, primitives, rewritten
from mlx.utils import tree_flatten

X, Y, CUBE = normal(4, 6), normal(4, 6, seed=1), normal(3, 4, 5)
ODD = mx.array([0.0, -0.0, 2.5, -2.5, float("nan"), float("inf"), -7.0])
N, D = mx.array([-9, 9, 7, -7, 0, 3]), mx.array([4, -4, 2, -2, 5, 3])
ROWS, GRID = mx.array([2, 0, -1]), mx.array([[0, 1], [2, 1]])
KEY = mx.random.key(7)
SQUARE = X[:, :4] @ X[:, :4].T + mx.eye(4)
WIDE, STACK = normal(8, 64), normal(3, 64, 64)


def written(x, subscript, value):
    x = mx.array(x)
    x[subscript] = value
    return x


def pullback(f):
    """The vjp in the first argument, with the function's own result as the cotangent."""
    return lambda x, *rest: mx.vjp(lambda x: f(x, *rest), [x], [f(x, *rest)])[1]


def each(names, *args, module=mx, **options):
    def call(name):
        return lambda *args: getattr(module, name)(*args, **options)

    label = "".join(f"-{key}={value}" for key, value in options.items())
    kind = str(args[0].dtype).rpartition(".")[2]
    present = (name for name in names.split() if hasattr(module, name))
    return {f"{name}-{kind}{label}": (call(name), *args) for name in present}


def quantized(f, mode, weight=WIDE):
    return lambda x, *w: f(x, *w, mode=mode), normal(2, 64), *mx.quantize(weight, mode=mode)


def experts(f, **options):
    return lambda x, i, *w: f(x, *w, rhs_indices=i, **options)


CASES = {
    **each("abs negative sign floor ceil round trunc square exp expm1 log log2 log10 log1p", ODD),
    **each("sqrt rsqrt sin cos tan sinh cosh tanh arcsin arccos arctan arcsinh arccosh", ODD),
    **each("arctanh erf erfinv sigmoid isnan isinf logical_not reciprocal nan_to_num", ODD),
    **each("add subtract multiply divide floor_divide remainder power logaddexp arctan2", X, Y),
    **each("maximum minimum less less_equal greater greater_equal equal not_equal", ODD, -ODD),
    **each("floor_divide remainder divmod divide bitwise_and bitwise_or bitwise_xor", N, D),
    **each("power left_shift right_shift", N, mx.abs(D)),
    **each("add subtract multiply maximum logical_and logical_or bitwise_xor", X > 0, Y > 0),
    **each("abs sign negative square sum cumsum", N.astype(mx.int8)),
    **each("abs real imag conj exp sqrt sum square", X + 1j * Y),
    **each("sum prod mean var max min argmax argmin logsumexp softmax all any", CUBE, axis=1),
    **each("logsumexp softmax sort argsort cumsum cumprod cummax cummin", X, axis=-1),
    **each("sum max min all any cumsum", X > 0, axis=0),
    **each("cumsum cumprod", X, axis=0, reverse=True, inclusive=False),
    **each("partition argpartition", X, kth=2),
    **each("tril triu diagonal trace flatten zeros_like stop_gradient", X),
    **each("fft ifft rfft irfft fft2 rfft2 irfft2", X, module=mx.fft),
    **each("irfft rfft", X, module=mx.fft, n=11),
    **each("inv cholesky tri_inv qr svd eigh eigvalsh", SQUARE, module=mx.linalg, stream=mx.cpu),
    **each("eig eigvals pinv", SQUARE, module=mx.linalg, stream=mx.cpu),
    **each("searchsorted", mx.sort(X[0]), Y, side="right"),
    "singular values": (lambda x: mx.linalg.svd(x, compute_uv=False, stream=mx.cpu), X),
    "equal with nan": (lambda x: mx.array_equal(x, x + 0, equal_nan=True), ODD),
    "precise softmax": (lambda x: mx.softmax(x, -1, precise=True), X.astype(mx.bfloat16)),
    "casts": (lambda x: [x.astype(t) for t in (mx.int32, mx.bool_, mx.float16, mx.complex64)], X),
    "number on the left": (lambda x: [2 % x, mx.logaddexp(0, x), 2**x], X),
    "broadcast both ways": (lambda x, y: mx.arctan2(x[:, :1], y[:1]), X, Y),
    "where": (lambda x, y: mx.where(x > 0, y, -float("inf")), X, Y),
    "view": (lambda x: x.view(mx.int16), X),
    "as_strided": (lambda x: mx.as_strided(x, (3, 3), (2, 1), 4), X),
    "hadamard": (mx.hadamard_transform, WIDE),
    "aranges": (lambda n: [mx.arange(0.5, 2, 0.1), mx.arange(9, -3, -2) + n, mx.arange(3, 3)], N),
    "depends": (lambda x, y: mx.depends([x + 1, y], [x * y]), X, Y),
    "split": (lambda x: [*mx.split(x, 3, -1), *mx.split(x, [1, 1, 3])], X),
    "joins": (lambda x, y: [mx.concatenate([x, y], 1), mx.stack([x, y], 1), mx.tile(x, 2)], X, Y),
    "roll and repeat": (lambda x: [mx.roll(x, 2, 1), mx.repeat(x, 2, 0)], X),
    "pads": (lambda x: [mx.pad(x, ((1, 0), (2, 3)), constant_values=7), mx.pad(x, 2, "edge")], X),
    "pad with an array": (lambda x, v: mx.pad(x, 1, constant_values=v), X, X[0, 0]),
    "slices": (lambda x: [x[::-1], x[3:0:-2, 1::4], x[2:2], x[-1], x[:, -2], x[None, 1, ::-3]], X),
    "one index": (lambda x, i: [x[i], x[:, i], x[..., i], x[1, i], x[i, 1:3]], CUBE, ROWS),
    "two indices": (lambda x, i: [x[i, i], x[i, :, i], x[:, i, i], x[i, :, i[0]]], CUBE, GRID),
    "takes": (lambda x, i: [mx.take(x, i), mx.take(x, i, 1), mx.take(x, i[0, 1], 2)], CUBE, GRID),
    "constant indices": (lambda x: [x[mx.array(-1)], x[mx.array([1])], x[ROWS], x[:, GRID]], CUBE),
    "narrow indices": (lambda x, i: x[i], X, GRID.astype(mx.uint8)),
    "take_along_axis": (lambda x, y: mx.take_along_axis(x, mx.argsort(y, 1)[:, :2], 1), X, Y),
    "put_along_axis": (lambda x, y: mx.put_along_axis(x, mx.argsort(y, 0)[:2], y[:2], 0), X, Y),
    "gradient of take_along_axis": (
        pullback(lambda x, i: mx.take_along_axis(x, i, 1)),
        X[:2],
        GRID,
    ),
    "gradients of takes": (pullback(lambda x, i: mx.take(x, i, 1)), CUBE, GRID),
    "gradient of two indices": (pullback(lambda x, i: x[i, :, i]), CUBE, GRID),
    "gradient of a row": (pullback(lambda x: x[-2]), X),
    "set slices": (lambda x, y: [written(x, slice(None, None, -2), y[:2]), written(x, 1, 5)], X, Y),
    "set rows": (lambda x, i, y: written(x, i, y[:3]), X, ROWS, Y),
    "set columns": (lambda x, i, y: written(x, (slice(None), i), y[:, :3]), X, ROWS, Y),
    "set a window of rows": (lambda x, i, y: written(x, (i, slice(1, 3)), y[:3, :2]), X, ROWS, Y),
    "set a mask": (lambda x, y: [written(x, x > 0, y.flatten()), written(x, x[:, 0] > 0, y)], X, Y),
    "add to slices": (lambda x, y: x.at[1:3, ::2].add(y[:2, :3]), X, Y),
    "add to a row": (lambda x: x.at[2].add(1), X),
    "add to repeats": (lambda x, i: [x.at[i].add(1), x.at[:, i].subtract(2)], X, GRID),
    "other updates": (lambda x, i: [x.at[i].maximum(0), x.at[1:, i].minimum(0)], X, GRID),
    "multiply slices": (lambda x, i: [x.at[1:3].multiply(2), x.at[i].multiply(2)], X, ROWS),
    "dynamic slice": (lambda x, i: mx.slice(x, i[:1], [1], [4, 2]), X, ROWS),
    "dynamic update": (lambda x, y, i: mx.slice_update(x, y[:, :2], i[:1], [1]), X, Y, ROWS),
    "batched indices": (mx.vmap(lambda x, i: x[i]), CUBE, mx.array([[0, 1], [3, 3], [2, 0]])),
    "batched updates": (mx.vmap(lambda x, i: x.at[i].add(1), (1, None)), CUBE, GRID),
    "matmuls": (lambda x, c: [x @ x.T, x[0] @ x[1], x.T @ c, c @ c[0].T], X, CUBE),
    "addmm": (lambda x, y: [mx.addmm(x[0, :4], x, y.T), mx.addmm(x[:, :4], x, y.T, 2, 3)], X, Y),
    "conv1d": (lambda x, w: mx.conv1d(x, w, stride=2, padding=1), CUBE, normal(2, 3, 5)),
    "grouped conv2d": (
        lambda x, w: mx.conv2d(x, w, groups=2),
        normal(1, 5, 5, 4),
        normal(4, 3, 3, 2),
    ),
    "transposed conv": (lambda x, w: mx.conv_transpose1d(x, w, 2, 1), CUBE, normal(2, 3, 5)),
    "gradient of conv": (pullback(lambda w, x: mx.conv1d(x, w, padding=1)), normal(2, 3, 5), CUBE),
    "block masks": (lambda w, m: mx.block_masked_mm(w, w, 32, m, m, m), STACK[0], GRID > 0),
    "operand masks": (lambda w, m: mx.block_masked_mm(w, w, 32, None, m), STACK[0], GRID > 0),
    "gather_mm": (experts(mx.gather_mm), normal(2, 1, 64), GRID[0], STACK),
    "sorted gather_mm": (
        experts(mx.gather_mm, sorted_indices=True),
        WIDE[:2, None],
        GRID[0],
        STACK,
    ),
    "gather_qmm": (experts(mx.gather_qmm), WIDE[:2, None], GRID[0], *mx.quantize(STACK)),
    "quantize": (lambda w: mx.dequantize(*mx.quantize(w, 32, 8), 32, 8), WIDE),
    "affine matmul": quantized(mx.quantized_matmul, "affine"),
    "mxfp4 matmul": quantized(mx.quantized_matmul, "mxfp4"),
    "split a key": (lambda key: mx.random.split(key, 3), KEY),
    "even draws": (lambda key: mx.random.normal((2, 3), key=key), KEY),
    "odd draws": (lambda k: [mx.random.uniform(key=k), mx.random.normal((3, 5), key=k)], KEY),
    "odd coins": (lambda key: mx.random.bernoulli(0.3, (101,), key=key), KEY),
    "odd integers": (lambda key: mx.random.randint(0, 1000, (33,), key=key), KEY),
    "permutations": (lambda key: [mx.random.permutation(n, key=key) for n in (7, 8)], KEY),
    "categorical": (lambda x, key: mx.random.categorical(x[:3, :5], key=key), X, KEY),
    "batched keys": (mx.vmap(lambda k: mx.random.normal((3,), key=k)), mx.random.split(KEY)),
}


@pytest.mark.parametrize("name", CASES)
def test_keeps_its_meaning(name):
    function, *args = CASES[name]
    expected = [y for _, y in tree_flatten(function(*args))]
    try:
        mx.eval(expected)
    except RuntimeError as error:
        if not ON_GPU:
            raise
        pytest.skip(f"MLX itself cannot run it on this GPU: {error}")
    assert_close(rewritten(function, *args, exact=True), expected, tolerance=0)


@pytest.mark.parametrize(
    ("name", "kept"),
    [
        ("addmm", "AddMM"),
        ("take_along_axis", "GatherAxis"),
        ("gradient of take_along_axis", "ScatterAxis Sum"),
        ("set rows", "Scatter"),
    ],
)
def test_gains_no_work(name, kept):
    function, *args = CASES[name]
    found, written = primitives(rewritten(function, *args)), primitives(function(*args))
    views = {"Broadcast", "Reshape", "Squeeze", "ExpandDims", "Slice", "Transpose"}
    if ON_GPU:  # Older releases misread a reversed argument there.
        views.add("Contiguous")
    assert (found - written).keys() <= views
    assert kept in found


@pytest.mark.parametrize("name", ["sign-float32", "remainder-float32", "floor_divide-int32"])
def test_what_is_spelled_in_several_ops_gains_only_cheap_ones(name):
    function, *args = CASES[name]
    found, written = primitives(rewritten(function, *args)), primitives(function(*args))
    cheap = """Abs AsType BitwiseXor Broadcast Contiguous Equal Greater Less LogicalOr Multiply
        Negative Select Sign"""
    assert (found - written).keys() <= set(cheap.split())


@pytest.mark.parametrize("name", ["gradient of a row", "add to a row"])
def test_a_write_at_a_constant_index_needs_no_scatter(name):
    function, *args = CASES[name]
    assert not any("Scatter" in each for each in primitives(rewritten(function, *args)))


def test_a_slice_moves_through_addmm():
    def last(x, w, bias):
        return mx.addmm(bias, x, w)[:, -1]

    args = CUBE, normal(5, 7), normal(7)
    found = rewritten(last, *args)
    assert "AddMM" not in primitives(found)
    assert_close(found, [last(*args)])
