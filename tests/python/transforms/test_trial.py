"""Trials on the user's device, with kernels that are planted to be wrong, broken or slow."""

import json
import logging
import sys
import uuid
import warnings

import mlx.core as mx
import numpy as np
import pytest
from harness.check import restride as restride_command

import restride
from restride import _kernels, _launch
from restride._transforms import fallback, form
from restride._trial import data, machine, report

X = np.arange(600 * 600, dtype=np.float32).reshape(600, 600) % 64
ENTRY = "long block) {\n"
WAIT = "  for (volatile int k = 0; k < 20000000; k++);\n"


def smooth(x):
    return mx.roll(x, 1, 0) + mx.roll(x, 1, 1)


SMOOTH = np.roll(X, 1, 0) + np.roll(X, 1, 1)


@pytest.fixture(autouse=True)
def a_new_machine(monkeypatch, caplog):
    """No verdict is known, and no warning has been given."""
    name = uuid.uuid4().hex
    monkeypatch.setattr(machine, "description", lambda device: name)
    monkeypatch.setattr(fallback, "_warned", set())
    caplog.set_level(logging.DEBUG, "restride")
    with mx.stream(mx.cpu):
        yield


@pytest.fixture
def untested(monkeypatch):
    monkeypatch.setenv("RESTRIDE_TRIAL", "1")


@pytest.fixture
def plant(monkeypatch):
    def plant(old, new):
        def build(device, kernels):
            assert all(old in kernel.source for kernel in kernels)
            edited = [k._replace(source=k.source.replace(old, new)) for k in kernels]
            return _launch.build(device, edited)

        monkeypatch.setattr(_kernels, "build", build)

    return plant


def verdicts(caplog):
    return [m.partition(" is ")[2] for m in caplog.messages if m.startswith("restride_")]


def forms(caplog):
    return [
        m.removeprefix("the program runs ") for m in caplog.messages if m.startswith("the prog")
    ]


def test_a_right_kernel_passes_and_draws_no_random_number(untested, caplog):
    mx.random.seed(7)
    wanted = mx.random.uniform().item()
    mx.random.seed(7)
    assert np.array_equal(restride.compile(smooth)(mx.array(X)), SMOOTH)
    assert verdicts(caplog)[0] == "good"
    assert mx.random.uniform().item() == wanted


def test_a_tipped_rounding_is_no_fault(untested, caplog):
    def gate(x, y):
        return (mx.sigmoid(20 * x + mx.roll(y, 1)) * y).astype(mx.bfloat16).astype(mx.float32)

    restride.compile(gate, tune=False)(mx.array(X), mx.array(X))
    assert verdicts(caplog) == ["good"]


def test_nor_is_a_cast_out_of_range(untested, caplog):
    restride.compile(lambda x: (255 * smooth(x)).astype(mx.uint32), tune=False)(mx.array(X))
    assert verdicts(caplog) == ["good"]


def test_the_ops_in_place_of_an_exact_kernel_are_exact(untested, plant):
    def f(x):
        return mx.roll(x[0] + x[1] + x[2] + x[3], 1)

    plant(ENTRY, ENTRY + "  if (block >= 0) return;\n")
    x = mx.broadcast_to(mx.array([[2.0**24], [1], [1], [-(2.0**24)]]), (4, 4096))
    with pytest.warns(restride.FallbackWarning):
        assert mx.array_equal(restride.compile(f, exact=True, tune=False)(x), f(x))


def test_a_lack_of_memory_is_no_lasting_verdict(untested, monkeypatch, caplog):
    with monkeypatch.context() as patch:
        patch.setattr(machine, "spare_bytes", lambda device: 0)
        assert np.array_equal(restride.compile(smooth)(mx.array(X)), SMOOTH)
    assert (verdicts(caplog), forms(caplog)) == (["not tried"], [])
    restride.compile(smooth)(mx.array(X))
    assert verdicts(caplog)[1] == "good" and len(forms(caplog)) == 1


def test_a_wrong_kernel_is_not_used_and_one_warning_says_so(untested, plant):
    plant(" = v1 + v2;", " = v1 - v2;")
    with pytest.warns(restride.FallbackWarning, match="wrong elements.*probe --kernels") as caught:
        for rows in (600, 300):
            x = X[:rows]
            result = restride.compile(smooth, tune=False)(mx.array(x))
            assert np.array_equal(result, np.roll(x, 1, 0) + np.roll(x, 1, 1))
    assert len(caught) == 1


def test_one_wrong_element_is_enough(untested, plant):
    plant("block);\n}\n", "block);\n  if (block == 0) ((float*)buffers[1])[0] += 0.25f;\n}\n")
    with pytest.warns(restride.FallbackWarning, match="gives 1 wrong elements of 900"):
        restride.compile(smooth, tune=False)(mx.array(X[:30, :30]))


def test_a_kernel_that_does_not_build_is_not_used(untested, plant):
    plant(ENTRY, ENTRY + "  nonsense;\n")
    with pytest.warns(restride.FallbackWarning, match="nonsense"):
        assert np.array_equal(restride.compile(smooth, tune=False)(mx.array(X)), SMOOTH)


def test_nor_is_one_that_metal_refuses_when_it_is_called(untested, monkeypatch):
    monkeypatch.setattr(_kernels, "build", lambda _, kernels: [*map(_launch.metal_op, kernels)])
    with pytest.warns(restride.FallbackWarning, match=r"does not build or run \(.*metal"):
        assert np.array_equal(restride.compile(smooth, tune=False)(mx.array(X)), SMOOTH)


@pytest.mark.parametrize(("tune", "verdict"), [(True, "slower than MLX's ops"), (False, "good")])
def test_a_slow_kernel_gives_way_unless_tuning_is_off(tune, verdict, untested, plant, caplog):
    plant(ENTRY, ENTRY + WAIT)
    program = restride.Program.parse(
        """(input x float32 (600 600))
        (output (+ (roll x :shift 1 :axis 0) (roll x :shift 1 :axis 1)))"""
    )
    optimized = restride.optimize(program, kernels=True, **restride.current_target())
    assert np.array_equal(restride.load(optimized, tune=tune).main(mx.array(X))[0], SMOOTH)
    assert verdicts(caplog) == [verdict]


def test_a_second_run_pays_nothing(untested, plant, monkeypatch, caplog):
    plant(" = v1 + v2;", " = v1 - v2;")
    with warnings.catch_warnings(action="ignore"):
        restride.compile(smooth)(mx.array(X))
        monkeypatch.delattr(data, "arguments")
        monkeypatch.delattr(form, "optimize")
        monkeypatch.delattr(restride.Optimized, "_kernel_programs")
        assert np.array_equal(restride.compile(smooth)(mx.array(X)), SMOOTH)
    assert len(forms(caplog)) == 2 and len(set(forms(caplog))) == 1


def test_a_tested_device_has_no_trial_of_kernels(caplog):
    restride.compile(smooth)(mx.array(X))
    assert bool(verdicts(caplog)) != machine.is_tested("cpu")


def mostly_a_product(x, w):
    return smooth(x) @ w


@pytest.mark.parametrize("tune", [True, False])
def test_where_the_model_is_unsure_the_fastest_form_runs(tune, plant, caplog):
    plant(ENTRY, ENTRY + WAIT)
    w = np.eye(600, 32, dtype=np.float32)
    result = restride.compile(mostly_a_product, tune=tune)(mx.array(X), mx.array(w))
    assert np.array_equal(result, SMOOTH[:, :32])
    assert ("_KERNELS" in caplog.messages[-1]) != tune


def test_no_form_is_timed_that_could_do_harm(untested, monkeypatch, caplog):
    """Made-up data could make a factorization abort."""
    monkeypatch.delattr(data, "arguments_in_bounds")

    def factor(x, a):
        return x.sum() * mx.linalg.cholesky(a, stream=mx.cpu)

    result = restride.compile(factor, kernels=False)(mx.ones((600, 600)), 4 * mx.eye(2))
    assert np.array_equal(result, 720_000 * np.eye(2))
    assert forms(caplog) == ["as chosen"]


@pytest.mark.parametrize(("index", "exists"), [("i", True), ("(- i 40)", False)])
def test_made_up_indices_are_in_range_or_there_are_none(index, exists):
    text = f'(input x float32 (20)) (input i int32 (999)) (let k {index}) (output (get x "k"))'
    arguments = data.arguments_in_bounds(
        restride.Program.parse(text), {}, restride.current_target()
    )
    assert (arguments is not None) == exists
    if exists:
        assert 0 < arguments[1].max().item() < 20


def test_the_report_for_a_bug_has_each_sample():
    words = ["probe", "--kernels", "--device", "cpu", "--format", "json"]
    found = json.loads(restride_command(*words, "--python", sys.executable, text=""))
    assert mx.__version__ in found["machine"] and len(found["samples"]) >= 10
    assert all(row["kernels"] and row["speedup"] and not row["faults"] for row in found["samples"])


def test_the_report_says_what_is_wrong(monkeypatch, capsys):
    def build(device, kernels):
        return real(device, [k._replace(source=k.source.replace("4.0f", "5.0f")) for k in kernels])

    real = _launch.build
    monkeypatch.setattr(_launch, "build", build)
    monkeypatch.setattr(report, "_SAMPLES", report._SAMPLES[:1])
    assert report.main("cpu", "text") == 1
    assert "wrong elements" in capsys.readouterr().out.splitlines()[-1]
