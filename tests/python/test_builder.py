"""The builder, `optimize` and `load` from Python, against NumPy on real MLX."""

import array
import gc
import linecache
import operator
import sys
import threading
import traceback

import ml_dtypes
import mlx.core as mx
import numpy as np
import pytest

import restride
from restride import Builder, Dim, Error, Program

X = np.arange(24, dtype=np.float32).reshape(4, 6) - 7


def loaded(b, outputs, host=None, **options):
    optimized = restride.optimize(b.finish(outputs), **restride.current_target(), **options)
    return restride.load(optimized, host)


def evaluate(build, x=X):
    """The result of `build(builder, x)`, where no length of `x` is known until the call."""
    b = Builder()
    value = b.input("x", x.dtype, [f"n{axis}" for axis in range(x.ndim)])
    return np.asarray(loaded(b, [build(b, value)]).traced(mx.array(x))[0])


def assert_equal(result, expected):
    expected = np.asarray(expected)
    assert result.shape == expected.shape
    np.testing.assert_array_equal(result, expected)


SUBSCRIPTS = [
    np.s_[1],
    np.s_[-1, np.int64(2)],
    np.s_[1:, ::-2],
    np.s_[..., None, 2:5],
    np.s_[-(10**30) : 10**30],
    np.s_[[3, 0, 3], 1:],
    np.s_[np.array([[0], [2]], np.uint8), (1, -1)],
    np.s_[[True, False, False, True]],
    np.s_[[]],
    np.s_[True],
    np.s_[()],
]


@pytest.mark.parametrize("subscript", SUBSCRIPTS, ids=str)
def test_subscripts_mean_what_they_do_in_numpy(subscript):
    assert_equal(evaluate(lambda b, x: x[subscript]), X[subscript])
    written, added, once = X.copy(), X.copy(), X.copy()
    written[subscript] = 2
    np.add.at(added, subscript, 2)
    once[subscript] += 2
    assert_equal(evaluate(lambda b, x: b.set(x, subscript, 2)), written)
    assert_equal(evaluate(lambda b, x: b.inc(x, subscript, 2)), added)
    assert_equal(evaluate(lambda b, x: b.inc_once(x, subscript, 2)), once)


METHODS = {
    "get": (lambda b, x: b.get(x, (0, slice(x.shape[1] // 2, None))), X[0, 3:]),
    "mask": (lambda b, x: b.set(x, x > 0, 0, repeats="never"), np.minimum(X, 0)),
    "full": (lambda b, x: b.full([2, "n1"], x[0], "int32"), [X[0], X[0]]),
    "arange": (lambda b, x: b.arange(x.shape[1], 0, -2), [6, 4, 2]),
    "asarray": (lambda b, x: b.asarray(x.shape[0] % 3), 1),
    "unary": (lambda b, x: b.unary("sign", -abs(x)), np.sign(-abs(X))),
    "equality": (lambda b, x: b.where(x == 4, x != x, x != 2), np.where(X == 4, False, X != 2)),
    "binary": (lambda b, x: b.binary("==", x, x.shape[0]), X == 4),
    "where": (lambda b, x: b.where(x < 0, 1, x), np.where(X < 0, 1, X)),
    "astype": (lambda b, x: b.astype(x / 2, np.int8), (X / 2).astype(np.int8)),
    "along": (lambda b, x: b.take_along_axis(x, b.array([[1]]), -1), X[:, 1:2]),
    "reshape": (lambda b, x: b.reshape(x, (-1, x.shape[0])), X.reshape(6, 4)),
    "broadcast_to": (lambda b, x: b.broadcast_to(x, (2, *x.shape)), [X, X]),
    "transpose": (lambda b, x: b.transpose(b.expand_dims(x, 0), [2, 0, 1]), X.T[:, None]),
    "squeeze": (lambda b, x: b.squeeze(x[None, :, None], 2), X[None]),
    "flip": (lambda b, x: b.flip(x, -1) + b.flip(x), X[:, ::-1] + X[::-1, ::-1]),
    "roll": (lambda b, x: b.roll(x, (1, x.shape[0]), (0, 1)), np.roll(X, (1, 4), (0, 1))),
    "pad": (lambda b, x: b.pad(x, [(1, 0), [0, 2]], 9), np.pad(X + -9, [(1, 0), (0, 2)]) + 9),
    "join": (lambda b, x: b.stack([b.concatenate([x, x], 1)], -1), np.tile(X, 2)[..., None]),
    "sum": (lambda b, x: b.sum(x, 0, keepdims=True) + b.mean(x, (0,)), X.sum(0)[None] + X.mean(0)),
    "extremes": (lambda b, x: b.max(x, axis=1) * b.min(x), X.max(1) * X.min()),
    "cumsum": (lambda b, x: b.cumsum(x, 0, reverse=True), X[::-1].cumsum(0)[::-1]),
    "prod": (lambda b, x: b.prod(x % 3 + 1, 0), (X % 3 + 1).prod(0)),
    "truths": (lambda b, x: b.any(x > 5, 1) ^ b.all(x, 1), (X > 5).any(1) ^ X.all(1)),
    "cumprod": (lambda b, x: b.cumprod(x, 0, exclusive=True)[1:], X.cumprod(0)[:-1]),
    "cummax": (lambda b, x: b.cummax(x % 5, 0), np.maximum.accumulate(X % 5)),
    "cummin": (lambda b, x: b.cummin(x % 5, 0), np.minimum.accumulate(X % 5)),
    "matmul": (lambda b, x: b.matmul(x @ b.transpose(x), x), X @ X.T @ X),
    "grad": (lambda b, x: b.grad(b.sum(x[1:] ** 2), x), 2 * X * (np.arange(4) > 0)[:, None]),
    "grads": (lambda b, x: b.grads(b.sum(x * 3), [x])[0], np.full_like(X, 3)),
}


@pytest.mark.parametrize("name", METHODS)
def test_method(name):
    build, expected = METHODS[name]
    assert_equal(evaluate(build), expected)


ARITHMETIC = [operator.add, operator.sub, operator.mul, operator.floordiv, operator.mod]
OTHER_OPERATORS = [operator.truediv, pow, operator.lt, operator.le, operator.gt, operator.ge]


@pytest.mark.parametrize("op", ARITHMETIC + OTHER_OPERATORS)
def test_operators_on_either_side(op):
    x = np.array([1, 2, 4], np.float32)
    result = evaluate(lambda b, x: b.stack([op(x, 2), op(np.float32(2), x)]), x)
    assert_equal(result, [op(x, 2), op(2, x)])


@pytest.mark.parametrize("op", [*ARITHMETIC, Dim.minimum, Dim.maximum])
def test_dim_arithmetic_is_that_of_ints(op):
    b = Builder()
    k = b.int_input("k")
    module = loaded(b, [b.asarray(op(k, 3)), b.asarray(op(-7, -k))])
    op = {Dim.minimum: min, Dim.maximum: max}.get(op, op)
    for k in (-5, 2, 9):
        assert [x.item() for x in module.traced(k)] == [op(k, 3), op(-7, -k)]


def test_a_value_knows_its_type():
    x = Builder().input("x", mx.bfloat16, ("n", 3))
    n = Dim("n")
    assert (x.dtype, x.shape, x.ndim) == ("bfloat16", (n, 3), 2)
    assert n + 2 - n == 2
    assert {x: 1, x + x: 2}[x] == 1


@pytest.mark.parametrize(
    ("values", "dtype"),
    [
        ([[1, 2], [3, True]], "int32"),
        ([2**40], "int64"),
        ((0.5, 1), "float32"),
        ([1j], "complex64"),
        (True, "bool"),
        (np.zeros((0, 3), np.int16), "int16"),
        (np.array([[2**64 - 1, 0]], np.uint64).T, "uint64"),
        (np.float64(0.1), "float64"),
        (np.array([1.5], ml_dtypes.bfloat16), "bfloat16"),
        (mx.array([1.5], mx.bfloat16), "bfloat16"),
        (array.array("d", [0.1]), "float64"),
        (bytearray(b"ab"), "uint8"),
    ],
)
def test_constants(values, dtype):
    b = Builder()
    constant = b.array(values)
    expected = np.array(values.tolist() if isinstance(values, mx.array) else values)
    assert (constant.dtype, constant.shape) == (dtype, expected.shape)
    assert loaded(b, [constant]).traced()[0].tolist() == expected.tolist()


def test_opaque_calls():
    b = Builder()
    x = b.input("x", "float32", ["n", 6])
    [zeros] = b.call_mlx("zeros", [], [("int8", [2, "n"])], [(2, x.shape[0]), mx.int8])
    [ordered] = b.call_mlx("sort", [-x], [(x.dtype, x.shape)], kwargs={"axis": 0})
    halves = b.call_host('it\'s "halves"\n', [x], [("float32", ["n", 3])] * 2)
    host = {'it\'s "halves"\n': lambda x: mx.split(x, 2, axis=1)}
    results = loaded(b, [zeros, ordered, *halves], host).main(mx.array(X))
    expected = [np.zeros((2, 4)), np.sort(-X, 0), X[:, :3], X[:, 3:]]
    for result, wanted in zip(results, expected, strict=True):
        assert_equal(np.asarray(result), wanted)


def test_each_load_has_its_own_host_functions():
    b = Builder()
    x = b.input("x", "float32", [])
    optimized = restride.optimize(b.finish(b.call_host("f", [x], [("float32", [])])))
    first, second = (restride.load(optimized, {"f": f}) for f in (mx.negative, mx.square))
    assert [module.main(mx.array(3.0))[0].item() for module in (first, second)] == [-3, 9]


def test_tracebacks_show_the_source_while_the_module_lives():
    b = Builder()
    module = loaded(b, b.call_host("broken", [], [("bool", [])]), {"broken": lambda: 1 / 0})
    with pytest.raises(ZeroDivisionError) as raised:
        module.main()
    frame = traceback.extract_tb(raised.tb)[-2]
    assert "broken" in frame.line and frame.line in module.source
    del module, raised
    gc.collect()
    assert frame.filename not in linecache.cache


def test_check_bounds():
    b = Builder()
    x, i = b.input("x", "float32", [4, 6]), b.input("i", "int32", [1])
    module = loaded(b, [x[i]], check_bounds=True)
    arguments = mx.array(X), mx.array([4])
    assert not module.traced(*arguments)[1].item()
    with pytest.raises(IndexError) as raised:
        module.main(*arguments)
    assert (str(raised.value),) == module.assertions


def test_options():
    def optimized(output, **options):
        program = Program.parse(f"(input x float32 (8)) (output {output})")
        return restride.optimize(program, **options)

    assert "(output x)" in str(optimized("(flip (flip x))").program)
    assert "(output x)" not in str(optimized("(flip (flip x))", budget=0).program)
    assert "(output x)" in str(optimized("(+ x 0)").program)
    assert "(output x)" not in str(optimized("(+ x 0)", exact=True).program)
    assert not optimized("x").budget_spent
    assert "MLX 0.31.2 on metal" in optimized("x", mlx="0.31.2", device="metal").python()
    assert "mlx_rs" in optimized("x").rust()
    rule = "(rule log-of-exp (log (exp ?x)) => ?x)"
    assert "(output x)" not in str(optimized("(log (exp x))").program)
    assert "(output x)" in str(optimized("(log (exp x))", rules=rule).program)


def test_the_current_target():
    default = mx.default_device()
    mx.set_default_device(mx.cpu)
    try:
        assert restride.current_target() == {"mlx": mx.__version__, "device": "cpu", "avoid": []}
    finally:
        mx.set_default_device(default)


def test_an_error_in_text_has_its_position():
    with pytest.raises(ValueError, match="2:11: unknown name `y`") as raised:
        Program.parse("(input x float32 ())\n  (output y)")
    assert (type(raised.value), raised.value.line, raised.value.column) == (Error, 2, 11)


def containing_itself():
    items = []
    items.append(items)
    return items


def foreign():
    return Builder().input("y", "int32", [4])


MISTAKES = [
    (Error, "out of", lambda b, x: x[4]),
    (Error, "another Builder", lambda b, x: x + foreign()),
    (Error, "another Builder", lambda b, x: x[foreign()]),
    (Error, "another Builder", lambda b, x: b.finish([foreign()])),
    (Error, "unknown dtype", lambda b, x: b.astype(x, "float128")),
    (Error, "unknown unary op", lambda b, x: b.unary("+", x)),
    (Error, "`repeats`", lambda b, x: b.set(x, 0, 1, repeats="sometimes")),
    (Error, "one shape", lambda b, x: b.array([[1], [2, 3]])),
    (Error, "does not fit", lambda b, x: b.array([300], "uint8")),
    (Error, "does not fit", lambda b, x: b.asarray(2**64)),
    (Error, "does not fit", lambda b, x: b.array([1 + 2j], "float32")),
    (Error, "does not fit", lambda b, x: b.array([float("nan")], "int32")),
    (Error, "does not fit", lambda b, x: b.full([2], 1 + 2j, "float32")),
    (Error, "overflows", lambda b, x: b.roll(x, Dim("n") * 2**62 * 4)),
    (TypeError, "NoneType", lambda b, x: b.concatenate([x, x], axis=None)),
    (TypeError, "NoneType", lambda b, x: b.take_along_axis(x, x, axis=None)),
    (TypeError, "positional", lambda b, x: b.sum(x, 0, True)),
    (TypeError, "positional", lambda b, x: b.flip(x=x)),
    (Error, "nest", lambda b, x: b.array(containing_itself())),
    (Error, "nest", lambda b, x: b.call_mlx("abs", [], [], containing_itself())),
    (Error, "not a public name", lambda b, x: b.call_mlx("abs(); f", [x], [("bool", [])])),
    (Error, "not supported", lambda b, x: restride.optimize(b.finish([x]), mlx="0.30.0")),
    (Error, "unknown device", lambda b, x: restride.optimize(b.finish([x]), device="tpu")),
    (TypeError, "as an index", lambda b, x: x[1.5]),
    (TypeError, "a Value, a Dim or a number", lambda b, x: b.unary("abs", "x")),
    (TypeError, "call time", lambda b, x: bool(x)),
    (TypeError, "call time", lambda b, x: bool(Dim("n"))),
    (TypeError, "not iterable", lambda b, x: list(x)),
    (ZeroDivisionError, "by zero", lambda b, x: Dim("n") % 0),
]


@pytest.mark.parametrize(("error", "message", "mistake"), MISTAKES)
def test_a_mistake_raises_and_leaves_the_builder_usable(error, message, mistake):
    b = Builder()
    x = b.input("x", "float32", [4])
    with pytest.raises(error, match=message) as raised:
        mistake(b, x)
    assert getattr(raised.value, "line", None) is None
    assert "(output x)" in str(b.finish([x]))


def test_other_threads_run_during_optimize():
    b = Builder()
    x = b.input("x", "float32", [8])
    for _ in range(300):
        x = b.unary("sin", x[::-1])
    program, order = b.finish([x]), []

    def work():
        restride.optimize(program)
        order.append("optimized")

    # With so long an interval, this thread gets the GIL back only if the worker lets go of it.
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        worker = threading.Thread(target=work)
        worker.start()
        order.append("went on")
        worker.join()
    finally:
        sys.setswitchinterval(interval)
    assert order == ["went on", "optimized"]


def test_a_hazard_can_be_forced():
    program = restride.Program.parse("(input i int32 (2)) (output (// i 4))")
    assert "avoids" not in restride.optimize(program, mlx="0.32.5").python()
    forced = restride.optimize(program, mlx="0.32.5", avoid=["int_floor_divide"])
    assert "avoids int_floor_divide" in forced.python()


def test_a_limit_beyond_every_length_changes_nothing():
    n = Dim("n")
    assert Dim.minimum(2**63 - 1, n - 2) == n - 2
    assert Dim.maximum(n, -(2**63)) == n


def test_avoid_may_be_none():
    program = Program.parse("(input x float32 (n)) (output (flip x))")
    assert restride.optimize(program, avoid=None).python() == restride.optimize(program).python()
