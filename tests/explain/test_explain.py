"""`restride.explain`, and dumps from inside a Python host."""

import json
import subprocess
import sys

import mlx.core as mx
import pytest
from harness.cases import CASES

import restride


def loss(x):
    return (x[:, :32] * x[:, 32:]).sum()


def repeated(dump):
    """What the command that is named in the dump writes."""
    command = (dump / "input.sexp").read_text().splitlines()[1].removeprefix("; ").split()
    command = [sys.executable, "-m", *command]
    return subprocess.run(command, cwd=dump, capture_output=True, text=True, check=True).stdout


def test_it_reports_on_the_very_code_that_compile_runs(tmp_path, monkeypatch):
    def step(x):
        return mx.sort(restride.grad(loss)(x), axis=1)

    x = mx.ones((128, 64))
    explanation = restride.explain(step, x)
    monkeypatch.setenv("RESTRIDE_DUMP", str(tmp_path))
    restride.compile(step, strict=True)(x)
    monkeypatch.delenv("RESTRIDE_DUMP")

    (dump,) = tmp_path.iterdir()
    assert explanation.optimized.python() == (dump / "emitted.py").read_text() == repeated(dump)
    report = json.loads(explanation.json())
    assert report["after"]["bytes"] < report["before"]["bytes"]
    assert str(explanation).startswith(f"step, for MLX {mx.__version__}")
    assert all(step["rule"] in str(explanation) for step in report["steps"]) and report["steps"]


def test_options_name_another_target():
    explanation = restride.explain(
        lambda x: mx.exp(x[::-1]) * x, mx.ones(8), mlx="0.31.1", device="metal"
    )
    assert "fused_flip" in [each["hazard"] for each in json.loads(explanation.json())["hazards"]]


def test_state_is_left_as_it_was():
    state = {"x": mx.ones((4, 64))}

    def step(rate):
        state["x"] -= rate * restride.grad(loss)(state["x"])

    explanation = restride.explain(step, mx.array(0.5), inputs=state, outputs=state)
    assert json.loads(explanation.json())["steps"]
    assert state["x"].tolist() == [[1.0] * 64] * 4


def test_a_compiled_function_brings_its_state_and_its_exactness():
    state = {"x": mx.ones(4)}

    @restride.compile(inputs=state, outputs=state, exact=True)
    def step(*, rate):
        state["x"] = state["x"] * rate + mx.zeros(4)

    explanation = restride.explain(step, kwargs={"rate": mx.array(0.5)})
    assert "+ 0.0" in explanation.optimized.python()
    assert state["x"].tolist() == [1.0] * 4


def with_a_gradient_in_a_checkpoint(x):
    slope = mx.checkpoint(restride.grad(lambda x: mx.sin(x).sum()))
    return restride.grad(lambda x: slope(x).sum())(x)


def test_what_cannot_be_explained_is_an_error():
    with pytest.raises(restride.CaptureError, match="computes no array"):
        restride.explain(lambda x: x, mx.ones(3))
    with pytest.raises(restride.CaptureError, match="mx.checkpoint"):
        restride.explain(with_a_gradient_in_a_checkpoint, mx.ones(3))
    with pytest.raises(ZeroDivisionError):
        restride.explain(lambda x: 1 / 0, mx.ones(3))
    with pytest.raises(TypeError, match="function or a Program"):
        restride.explain("(output 1)")


def test_every_case_has_a_proof_and_a_dump_that_reproduces_it(tmp_path, monkeypatch):
    for name, case in CASES.items():
        program = restride.Program.parse(case.text)
        monkeypatch.setenv("RESTRIDE_DUMP", str(tmp_path / name))
        python = restride.optimize(program).python()
        monkeypatch.delenv("RESTRIDE_DUMP")
        dumped = restride.Program.parse((tmp_path / name / "0001" / "input.sexp").read_text())
        assert restride.explain(dumped).optimized.python() == python, name
