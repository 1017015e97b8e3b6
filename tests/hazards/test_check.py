"""The verdicts of `restride check`, against word-for-word translations on real MLX."""

import json
import os
import random
import subprocess
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
from harness.check import RESTRIDE
from harness.mlx_process import RELEASES, MlxProcess, interpreter

COUNT = int(os.environ.get("RESTRIDE_CHECK_CASES", 400))
INDICES = {"i": [1, 0], "j": [[0], [1]], "k": [1, 1]}
SLICES = [":", ":", "1:", ":-1", "-2:", "::2", "::-1", "1::3", "1:2", ":9", "2:1", "1:1", "-5::-1"]
ITEMS = [*SLICES, *"iiijk", "0", "1", "-1", "None", "..."]


def findings(text, *flags):
    command = [RESTRIDE, "check", "-", "--format", "json", *flags]
    done = subprocess.run(command, input=text, capture_output=True, text=True)
    assert done.stdout, done.stderr
    found = json.loads(done.stdout)["findings"]
    assert done.returncode == bool(found)
    return found


def draw(rng):
    while True:
        shape = [rng.choice([2, 3, 4]) for _ in range(rng.randint(1, 4))]
        subscript = ", ".join(rng.choices(ITEMS, k=rng.randint(1, len(shape) + 1)))
        try:
            scope = {name: np.array(index) for name, index in INDICES.items()}
            selected = list(eval(f"x[{subscript}]", scope | {"x": np.zeros(shape)}).shape)
        except IndexError:
            continue
        op = rng.choice(["get", "set", "inc", "inc_once"])
        return {
            "op": op,
            "subscript": subscript,
            "shape": shape,
            "value_shape": rng.choice([selected, selected, selected[1:], []]),
            "wrt": rng.choice([None, None, 0, 0 if op == "get" else 1]),
        }


def spelled(number, op, subscript, shape, value_shape, wrt):
    x, v = f"x{number}", f"v{number}"
    inputs = zip([x, v], [shape, value_shape], strict=True)
    line = " ".join(f"(input {name} float32 ({' '.join(map(str, n))}))" for name, n in inputs)
    result = f'({op} {x} "{subscript}" {"" if op == "get" else v})'
    if wrt is not None:
        result = f"(grad (sum {result}) {[x, v][wrt]})"
    return f"{line} (let y{number} {result})"


@pytest.mark.parametrize("release", RELEASES)
def test_the_subscripts_that_mlx_gets_wrong_are_those_that_are_flagged(release):
    rng = random.Random(release)
    cases = [draw(rng) for _ in range(COUNT)]
    lines = [
        "(let i (array :values (1 0))) (let j (array :values ((0) (1)))) "
        "(let k (array :values (1 1)))",
        *(spelled(number, **case) for number, case in enumerate(cases)),
        f"(output {' '.join(f'y{number}' for number in range(COUNT))})",
    ]
    flagged = defaultdict(list)
    for finding in findings("\n".join(lines), "--mlx", release, "--device", "cpu"):
        flagged[finding["span"]["line"] - 2].append(finding["hazard"])
    command = [interpreter(release), Path(__file__).with_name("literal.py")]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(
        command, input=json.dumps(cases), capture_output=True, text=True, env=environment
    )
    right = json.loads(done.stdout)
    assert COUNT / 50 < right.count(False) < COUNT / 2
    missed = [cases[k] for k in range(COUNT) if not right[k] and not flagged[k]]
    assert missed == []
    # A write out of bounds, or one of no elements, can give the right answer by luck.
    lucky = [(cases[k], flagged[k]) for k in range(COUNT) if right[k] and flagged[k]]
    assert len(lucky) <= COUNT / 50, lucky


@pytest.fixture(scope="module")
def trapping(tmp_path_factory):
    """Its fused kernels die where a GPU's would go wrong."""
    process = MlxProcess(interpreter("0.31.2"), tmp_path_factory.mktemp("mlx"), trap=True)
    yield process
    process.close()


@pytest.mark.parametrize(
    ("program", "python"),
    [
        ('(* 2 (get x "::-1"))', "2 * x[::-1]"),
        ('(exp (get x "::-1"))', "mx.exp(x[::-1])"),
        ('(get (* 2 x) "::-1")', "(2 * x)[::-1]"),
        ('(* 2 (get (get x "::-1") "::-1"))', "2 * x[::-1][::-1]"),
        ('(* 2 (get (get x ":, ::-1") "0"))', "2 * x[:, ::-1][0]"),
        ('(* 2 (get x "0, ::-1"))', "2 * x[0, ::-1]"),
        ("(* 2 (reshape (flip x) :shape (6)))", "2 * x[::-1, ::-1].reshape(6)"),
        ("(* 2 (reshape (flip x :axis 0) :shape (6)))", "2 * x[::-1].reshape(6)"),
        ('(* 2 (get x "i, ::-1"))', "2 * x[mx.array([1, 0]), ::-1]"),
        ('(* 2 (get x "::-1, i"))', "2 * x[::-1, mx.array([1, 0])]"),
        ('(* 2 (inc x "::-1" (get x "::-1")))', "2 * x.at[::-1].add(x[::-1])"),
        ('(grad (sum (** (get x "::-1") 2)) x)', "mx.grad(lambda x: (x[::-1] ** 2).sum())(x)"),
        (
            "(* 2 (grad (sum (* x (flip x))) x))",
            "2 * mx.grad(lambda x: (x * x[::-1, ::-1]).sum())(x)",
        ),
        ('(* 2 (get x ":0"))', "2 * x[:0]"),
    ],
)
def test_a_kernel_is_flagged_if_and_only_if_it_traps(trapping, program, python):
    text = f"(input x float32 (2 3)) (let i (array :values (1 0))) (output {program})"
    found = findings(text, "--mlx", "0.31.2", "--device", "cuda")
    source = f"import mlx.core as mx\nmain = mx.compile(lambda x: ({python},))"
    [outcome] = trapping.run(source, [[(np.ones((2, 3), np.float32), "plain")]])
    assert ("the process died" in str(outcome)) == bool(found), (outcome, found)
