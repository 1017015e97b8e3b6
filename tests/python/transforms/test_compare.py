"""`restride.compare`, and what a slow first call shows."""

import json
import os
import pty
import subprocess
import sys

import mlx.core as mx
import pytest

import restride
from restride._compare import _difference


def stencil(x):
    return mx.pad(x, 1)[2:] + mx.pad(x, 1)[:-2]


def test_the_figures_are_attributes_and_a_few_lines():
    found = restride.compare(stencil, mx.arange(100_000.0))
    assert found.speedup == found.mlx_seconds / found.seconds
    assert (found.difference, found.kernels) == (0, 1)
    assert 400_000 <= found.peak_bytes < 800_000 <= found.mlx_peak_bytes
    assert min(found.first_call_seconds, found.mlx_first_call_seconds) > 0
    lines = str(found).splitlines()
    assert len(lines) == 6 and f"{found.speedup:.2f} times" in lines[0]


def test_state_and_random_numbers_are_left_as_they_were():
    weight = mx.arange(8.0)
    state = [{"weight": weight}, mx.random.state]

    @restride.compile(inputs=state, outputs=state, kernels=False)
    def step(x):
        state[0]["weight"] = state[0]["weight"][::-1] + x * mx.random.bernoulli(shape=(8,))

    mx.random.seed(3)
    wanted = mx.random.uniform().item()
    mx.random.seed(3)
    found = restride.compare(step, mx.ones(8))
    assert (found.difference, found.kernels) == (0, 0)
    assert state[0]["weight"] is weight and weight.tolist() == [*range(8)]
    assert mx.random.uniform().item() == wanted


def test_a_difference_shows():
    """A kernel keeps 32 bits between ops, and MLX rounds 257 to 256."""
    x = mx.full((64,), 256, mx.bfloat16)
    found = restride.compare(lambda x, y: mx.pad(x, 1) + 1 - mx.pad(y, 1), x, mx.array(x))
    assert found.difference == 1


def test_a_program_gets_made_up_arguments():
    text = '(input x float32 (50)) (input i int32 (9)) (output (get (flip (exp x)) "i"))'
    assert restride.compare(restride.Program.parse(text), budget=4).difference < 1e-5


def test_what_cannot_be_compared():
    with pytest.raises(ValueError, match="eval an array"):
        restride.compare(lambda x: x * x.sum().item(), mx.ones(3))
    with pytest.raises(ValueError, match="runs here"):
        restride.compare(stencil, mx.ones(3), device="metal", mlx="0.1.0")
    with pytest.raises(TypeError, match="needs a function"):
        restride.compare(3)


SLOW = """
import time, mlx.core as mx, restride
from restride import _progress
_progress._QUIET_SECONDS = 0.05
restride.compile(lambda x: time.sleep(0.4) or x[::-1])(mx.ones(3))
"""


def test_a_slow_first_call_shows_progress_only_on_a_terminal():
    assert subprocess.run([sys.executable, "-c", SLOW], capture_output=True).stderr == b""
    screen, terminal = pty.openpty()
    subprocess.run([sys.executable, "-c", SLOW], stderr=terminal, check=True)
    shown = os.read(screen, 1 << 16).decode()
    assert "restride: tracing (0 s)" in shown and shown.endswith("\r\x1b[K")


def test_explain_starts_from_what_mx_compile_does():
    explanation = restride.explain(lambda x: mx.softmax(x, -1), mx.ones((64, 64)))
    assert json.loads(explanation.json())["before"]["kernels"] == 1
    assert repr(explanation).split("\n\n")[1].startswith("Cost")


def test_explain_folds_the_text_for_a_large_function():
    def steps(x):
        for k in range(100):
            x = mx.tanh(x[::-1] + k)
        return x

    lines = repr(restride.explain(steps, mx.ones(8))).splitlines()
    assert len(lines) < 40 and any(line.startswith("Ops: ") for line in lines)


@pytest.mark.parametrize(("a", "b"), [(2**24, 2**24 + 1), (-(2**62), 2**62), (5, -3)])
def test_integers_differ_by_their_true_difference(a, b):
    assert _difference(mx.array([0, a], mx.int64), mx.array([0, b], mx.int64)) == abs(a - b)
