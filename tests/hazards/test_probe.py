"""`restride probe` on real MLX, which holds the catalogue to the CPU releases."""

import json
import platform
import subprocess
import venv

import pytest
from harness.check import RESTRIDE
from harness.mlx_process import RELEASES, interpreter

NEWEST = interpreter(RELEASES[-1])


def probe(python, *words, **settings):
    command = [RESTRIDE, "probe", "--python", python, *words]
    return subprocess.run(command, capture_output=True, text=True, **settings)


def wrapped(folder, python, prelude):
    """An interpreter that runs `prelude` before each program."""
    (folder / "sitecustomize.py").write_text(prelude)
    wrapper = folder / "python"
    wrapper.write_text(f'#!/bin/sh\nPYTHONPATH="{folder}" exec "{python}" "$@"\n')
    wrapper.chmod(0o755)
    return wrapper


@pytest.mark.parametrize("release", RELEASES)
def test_the_catalogue_is_right_in_both_directions(release, quick_compiler):
    done = probe(interpreter(release), "--device", "cpu", "--format", "json", env=quick_compiler)
    report = json.loads(done.stdout)
    assert (report["mlx"], report["device"]) == (release, "cpu")
    ran = [each for each in report["probes"] if each["skipped"] is None]
    assert len(ran) == len(report["probes"]) - 1
    allowed = ["agrees"] if platform.machine() == "x86_64" else ["agrees", "inconclusive"]
    assert [each for each in ran if each["verdict"] not in allowed] == []
    assert done.returncode == 0


def test_answers_exceptions_and_crashes_are_observations():
    names = ["set_bare_ellipsis", "grad_flip_unit_axis", "jvp_set_update_only"]
    done = probe(interpreter("0.31.1"), "--device", "cpu", *names)
    assert done.returncode == 0
    assert "observed raises ValueError" in done.stdout
    assert "expected [0.0, 1.0, 0.0, 0.0]\n    observed [0.0, 1.0, 1.0, 1.0]" in done.stdout
    assert "observed dies with signal" in done.stdout
    assert done.stdout.endswith(
        "3 present, 0 absent, 0 not run.\nNothing contradicts the catalogue.\n"
    )


def test_a_hazard_that_comes_back_is_passed_to_opt(tmp_path):
    prelude = "import mlx.core as mx\nmx.__version__ = '0.40.0'"
    python = wrapped(tmp_path, interpreter("0.31.2"), prelude)
    done = probe(python, "--device", "cpu", "int_floor_divide", "trunc_builtin", "sign_nan")
    assert done.returncode == 1
    assert "the catalogue is wrong about trunc_builtin, int_floor_divide" in done.stderr
    advice = done.stdout.splitlines()[-1].replace("FILE", "-").split()
    program = "(input i int32 (2)) (output (// i 4))"
    code = subprocess.check_output([RESTRIDE, *advice[1:]], input=program, text=True)
    assert "avoids int_floor_divide" in code


def test_a_hazard_that_is_gone_contradicts_the_catalogue(tmp_path):
    python = wrapped(tmp_path, NEWEST, "import mlx.core as mx\nmx.__version__ = '0.31.1'")
    done = probe(python, "--device", "cpu", "trunc_builtin")
    assert done.returncode == 1
    assert "Absent, although the catalogue lists it: trunc_builtin" in done.stdout
    assert "--avoid" not in done.stdout


def test_what_is_missing_is_a_clear_error(tmp_path):
    venv.create(tmp_path / "bare")
    hanging = wrapped(tmp_path, NEWEST, "import time\ntime.sleep(60)")
    cases = [
        (probe(tmp_path / "none"), 1, "cannot run"),
        (probe(tmp_path / "bare/bin/python"), 1, "No module named 'mlx'"),
        (probe(hanging, "--timeout", "1"), 1, "gives no answer in 1 s"),
        (probe(NEWEST, "--device", "cuda", "sign_nan"), 1, "has no cuda device"),
        (probe(NEWEST, "fused_flop"), 2, "did you mean `fused_flip`?"),
    ]
    for done, status, message in cases:
        assert (done.returncode, done.stdout) == (status, "")
        assert message in done.stderr


def test_a_missing_compiler_is_not_taken_for_a_hazard(tmp_path):
    python = interpreter("0.31.2")
    done = probe(python, "--device", "cpu", "const_digits", env={"PATH": str(tmp_path)})
    assert done.returncode == 1
    assert "`mx.compile` does not work" in done.stderr
