"""What was written for the release 55793c7 still works. README.md says what may change here."""

import json
import re
import runpy
import shutil

import interfaces
import mlx.core as mx
import mlx.nn as nn
import numpy as np
import pytest
from interfaces import STORED, command

import restride

RELEASED = json.loads((STORED / "interfaces.json").read_text())
X = np.arange(20, dtype=np.float32).reshape(5, 4)
IDS, SKIP = np.array([3, 0, 3], np.int32), 1


def written_answers():
    """The outputs of written.sexp, by NumPy."""
    added, firsts, once, gradient = X.copy(), np.zeros_like(X), X.copy(), 2 * X / X[SKIP:].size
    np.add.at(added, (IDS, slice(1, 3)), 0.5)
    firsts[[0, 1, 0], 0] = [1, 2, 3]
    once[IDS] += 1
    gradient[:SKIP] = 0
    return [
        X[SKIP:, ::-1],
        added,
        firsts,
        np.pad(X[:3], ((0, 0), (1, 1)), constant_values=-1).reshape(-1, 2),
        np.where(X > 5, np.roll(X, SKIP, 0), X[:, ::-1]),
        X[1:] + X[:-1],
        np.concatenate([X, X[[0, -1]]])[::-1].cumsum(0)[::-1],
        X.T @ once,
        np.take_along_axis(X, np.arange(5)[:, None] % 4, 1),
        X.max(1, keepdims=True).astype(np.int8),
        gradient,
    ]


def assert_written_answers(found):
    for array, expected in zip(found, written_answers(), strict=True):
        np.testing.assert_array_equal(np.array(array), expected, strict=True)


def succeeds(line, folder=STORED):
    done = command(line, folder)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture
def folder(tmp_path):
    """A copy of the stored files, with the arguments of written.sexp."""
    np.save(tmp_path / "x.npy", X)
    np.save(tmp_path / "ids.npy", IDS)
    return shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)


@pytest.fixture
def unfused():
    """On a CPU, MLX takes a second to build each fused kernel."""
    mx.disable_compile()
    yield
    mx.enable_compile()


# Programs, dumps and emitted modules

PROGRAMS = ["written.sexp", "printed.sexp", "dump/input.sexp", "dump/extracted.sexp"]


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_program_gives_its_answers(name, unfused):
    program = restride.Program.parse((STORED / name).read_text())
    module = restride.load(restride.optimize(program))
    assert_written_answers(module.main(mx.array(X), mx.array(IDS), SKIP))


def test_the_command_at_the_head_of_a_dump_repeats_it(folder, unfused):
    line = (STORED / "dump/input.sexp").read_text().splitlines()[1].removeprefix("; restride ")
    succeeds(f"{line} -o again.py", folder / "dump")
    for name in ["emitted.py", "again.py"]:
        main = runpy.run_path(folder / "dump" / name)["main"]
        assert_written_answers(main(mx.array(X), mx.array(IDS), mx.array(SKIP)))


@pytest.mark.parametrize("name", ["calls.py", "again.py"])
def test_a_host_uses_an_emitted_module(name, folder, unfused):
    succeeds("opt calls.sexp --check-bounds -o again.py", folder)
    module = runpy.run_path(folder / name)
    module["HOST"]["running"] = mx.cumsum
    x = mx.array([5.0, 1.0, 3.0])
    assert [each.tolist() for each in module["main"](x, mx.array([1, 0, -1]))] == [[5, 8, 9]]
    result, *checks = module["traced"](x, mx.array([2]))
    assert result.tolist() == [3]
    assert [each.item() for each in checks] == [True] * len(module["ASSERTIONS"]) != []
    with pytest.raises(IndexError):
        module["main"](x, mx.array([3]))


# The command


def test_run_saves_its_outputs(folder):
    succeeds(f"run written.sexp x=x.npy round=ids.npy real={SKIP} --reference -o out", folder)
    count = len(written_answers())
    assert_written_answers([np.load(folder / f"out/output{k}.npy") for k in range(count)])


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("--version", 0),
        ("opt hazardous.sexp --mlx 0.31.1 --device metal --exact --budget 0 --emit rust", 0),
        ("opt hazardous.sexp --mlx 0.32.5 --device cuda --emit dot --output graph.dot -vv", 0),
        ("opt hazardous.sexp --device gpu --rules rules.sexp --emit sexp -o hazardous.sexp", 0),
        ("explain hazardous.sexp --device cpu --check-bounds --html page.html", 0),
        ("check hazardous.sexp --mlx 0.31.1 --format text", 1),
        ("rules test rules.sexp --count 20 --seed 3", 0),
        ("fuzz --count 2 --seed 1 --rules rules.sexp --max-failures 1", 0),
        ("opt missing.sexp", 1),
        ("opt", 2),
    ],
)
def test_a_command_line_keeps_its_status(line, status, folder):
    done = command(line, folder)
    assert done.returncode == status, done.stderr


def test_a_dump_has_its_files(folder):
    succeeds("opt hazardous.sexp --rules rules.sexp --dump dumps", folder)
    names = {
        "input.sexp",
        "rules.sexp",
        "egraph.json",
        "extracted.sexp",
        "emitted.py",
        "emitted.rs",
    }
    assert names <= {path.name for path in (folder / "dumps/0001").iterdir()}


def test_every_hazard_keeps_its_name():
    names = (STORED / "hazards.txt").read_text().split()
    assert "def main" in succeeds(f"opt calls.sexp --avoid {','.join(names)}")


@pytest.mark.parametrize("subcommand", RELEASED["flags"])
def test_flags_only_grow(subcommand):
    assert set(RELEASED["flags"][subcommand]) <= set(interfaces.flags(subcommand))


@pytest.mark.parametrize("line", RELEASED["keys"])
def test_keys_of_json_only_grow(line):
    assert set(RELEASED["keys"][line]) <= set(interfaces.keys(line))


def test_functions_of_rules_only_grow():
    assert set(RELEASED["rule_functions"]) <= set(interfaces.rule_functions())


# The Python package


def test_names_and_parameters_only_grow():
    today = interfaces.python_names()
    for name, released in RELEASED["python"].items():
        assert name in today
        if released is None:
            continue
        old, new = (re.findall(r"[^ ,][^,]*", each) for each in (released, today[name]))
        kept = [each for each in new if each in old]
        assert kept == old, name
        # A new parameter has a default, and comes after those that may be passed by position.
        positional = old.index("*") if "*" in old else len(old)
        assert new[:positional] == old[:positional], name
        assert all("=" in each or "*" in each for each in new if each not in old), name


def test_the_builder_and_its_options(unfused):
    b = restride.Builder()
    x, y = (b.input(name, "int32", ["n"]) for name in "xy")
    (ordered,) = b.call_mlx("sort", [x + y - y], [(x.dtype, x.shape)], kwargs={"axis": 0})
    (running,) = b.call_host("product", [ordered[::-1]], [(x.dtype, x.shape)])
    program = b.finish([running])
    options = {"rules": (STORED / "rules.sexp").read_text(), "exact": True, "budget": 4}
    optimized = restride.optimize(program, **restride.current_target(), **options)
    assert "(- " not in str(optimized.program) and not optimized.budget_spent
    module = restride.load(optimized, {"product": mx.cumprod})
    assert module.main(mx.array([2, 4, 3]), mx.array([7, 7, 7]))[0].tolist() == [4, 12, 24]
    assert module.source == optimized.python()
    assert "cancel" in str(restride.explain(program, **options))


def test_an_error_is_a_value_error_with_a_position():
    with pytest.raises(ValueError) as raised:
        restride.Program.parse("(output y)")
    assert isinstance(raised.value, restride.Error)
    assert (raised.value.line, raised.value.column) == (1, 9)


def test_compile():
    difference = restride.compile(lambda x: x[1:] - x[:-1], strict=True, exact=True)
    assert difference(mx.array([1.0, 2.0, 4.0])).tolist() == [1, 2]


def test_gradients(unfused):
    def loss(x, scale):
        return (x[1:] * x[:-1]).sum() * scale

    x = mx.array([1.0, 2.0, 4.0])
    assert restride.grad(loss, strict=True)(x, 2).tolist() == [4, 10, 4]
    value, gradient = restride.value_and_grad(loss, argnums=0, exact=True)(x, 2)
    assert (value.item(), gradient.tolist()) == (20, [4, 10, 4])

    model = nn.Linear(3, 1, bias=False)
    _, gradients = restride.nn.value_and_grad(model, lambda x: model(x).sum())(x)
    assert gradients["weight"].tolist() == [x.tolist()]
