"""What the emitted Python promises beyond its answers."""

import ast
import io
import re

import mlx.core as mx
import numpy as np
import pytest
from harness.cases import CASES
from harness.check import Trial, emit, fault
from harness.worker import to_mlx
from oracle.program import exactly

X = np.arange(6, dtype=np.float32)
RESERVED = """lambda mx main class import print len range slice int min max tuple isinstance
    ValueError IndexError __builtins__ __debug__ _ t0 v1 self"""
AFFECTED_GPU = ["--mlx", "0.31.1", "--device", "gpu"]
UNAFFECTED = [["--mlx", "0.32.5", "--device", "gpu"], ["--mlx", "0.31.1", "--device", "cpu"]]


def trial(text, *calls):
    """Each call is `(arguments, answers)`."""
    arguments = [[(value, "plain") for value in given] for given, _ in calls]
    answers = [[exactly(np.asarray(value)) for value in wanted] for _, wanted in calls]
    return Trial(text, False, arguments, answers)


def primitives(case, *flags):
    """The primitives in MLX's own graph for one call. Nothing is evaluated."""
    module = {}
    exec(emit(case.text, *flags), module)
    graph = io.StringIO()
    mx.export_to_dot(graph, *module["main"](*(to_mlx(value) for value, _ in case.arguments[0])))
    return re.findall(r'label ="(\w+)"', graph.getvalue())


@pytest.mark.parametrize("flags", [[], AFFECTED_GPU, *UNAFFECTED])
def test_trunc_of_integers_is_no_op(flags):
    assert primitives(CASES["trunc_int32"], *flags) == []


@pytest.mark.parametrize("name", ["reversed_inc_of_reversed", "reversed_inc", "strided_inc"])
@pytest.mark.parametrize("flags", [[], AFFECTED_GPU])
def test_safe_updates_copy_nothing_that_they_make(name, flags):
    """An argument may be a reversed view, so it alone may be made contiguous."""
    source = emit(CASES[name].text, *flags)
    assert set(re.findall(r"contiguous\(([^,)]*)", source)) <= {"x", "z"}, source


@pytest.mark.parametrize(
    "name", ["reversed_inc_of_product", "reversed_inc", "fused_flip_two_inputs"]
)
@pytest.mark.parametrize("flags", UNAFFECTED)
def test_an_unaffected_target_pays_for_no_copy(name, flags):
    assert "Contiguous" not in primitives(CASES[name], *flags)


def test_the_module_imports_only_mlx_core():
    for name, case in CASES.items():
        nodes = ast.walk(ast.parse(emit(case.text)))
        imports = [ast.unparse(n) for n in nodes if isinstance(n, ast.Import | ast.ImportFrom)]
        assert imports == ["import mlx.core as mx"], name


def test_main_runs_compiled_code():
    assert any(name.startswith("Compiled") for name in primitives(CASES["const_digits"]))


def test_one_function_serves_every_size(mlx):
    text = '(input x float32 (n)) (output (flip x) (get x "n//2:") (roll x :shift 2 :axis 0))'
    arrays = [np.arange(n, dtype=np.float32) for n in (5, 1, 0, 2, 1000, 5)]
    calls = [([x], [x[::-1], x[len(x) // 2 :], np.roll(x, 2)]) for x in arrays]
    assert fault(trial(text, *calls), mlx, []) is None


def test_updates_leave_their_arguments_alone(mlx):
    """The worker compares every argument before and after each call."""
    text = '(input x float32 (6)) (output (set x "1:" 9) x (inc x "0" 1) (set x ":" 0))'
    answers = [np.float32([0, 9, 9, 9, 9, 9]), X, np.float32([1, 1, 2, 3, 4, 5]), 0 * X]
    assert fault(trial(text, ([X], answers)), mlx, []) is None


def test_a_requirement_nested_deeper_than_python_allows():
    condition = "(and (>= k 1) (or (>= k 5) " * 200 + "(== k 3)" + "))" * 200
    text = f'(input k int) (require {condition} "no such k") (output (zeros :shape (k)))'
    module = {}
    exec(emit(text), module)
    assert module["main"](3)[0].shape == (3,)
    with pytest.raises(ValueError, match="no such k"):
        module["main"](4)


@pytest.mark.parametrize("name", RESERVED.split())
def test_a_name_cannot_break_the_module(name, start_mlx):
    roles = {"x": "x", "n": "n", "k": "k", "y": "y"}
    text = """(input {x} float32 ({n})) (input {k} int) (let {y} (* (get {x} "{k}:{n}-1") 2))
              (output (inc {x} "{k}:-1" {y}) (get {x} "{k}"))"""
    call = [X, 3], [np.float32([0, 1, 2, 9, 12, 5]), X[3]]
    for role in roles:
        renamed = trial(text.format(**roles | {role: name}), call)
        assert fault(renamed, start_mlx("0.32.5", compiled=False), ["--check-bounds"]) is None


@pytest.mark.parametrize(
    "output",
    [
        '(get x "i")',
        '(set x "i" 1)',
        '(inc x "i" 1)',
        '(inc_once x "i" 1)',
        "(take_along_axis x i :axis 0)",
        '(grad (sum (get x "i")) x)',
    ],
)
def test_check_bounds_on_index_arrays(output, mlx):
    source = emit(f"(input x float32 (n)) (input i int32 (2)) (output {output})", "--check-bounds")
    indices = [[-6, 5], [0, 6], [-7, 0]]
    good, *bad = mlx.run(source, [[(X, "plain"), (np.int32(i), "plain")] for i in indices])
    assert not isinstance(good, str), good
    for outcome in bad:
        assert str(outcome).startswith("IndexError"), outcome


@pytest.mark.parametrize("layout", ["plain", "array"])
@pytest.mark.parametrize("output", ['(get x "k")', '(set x "k" 1)'])
def test_check_bounds_on_int_inputs(output, layout, mlx):
    source = emit(f"(input x float32 (6)) (input k int) (output {output})", "--check-bounds")
    outcomes = mlx.run(source, [[(X, "plain"), (k, layout)] for k in (-6, 5, 6, -7)])
    failed = [str(outcome).startswith("IndexError") for outcome in outcomes]
    assert failed == [False, False, True, True], outcomes
