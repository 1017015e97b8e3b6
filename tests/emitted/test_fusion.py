"""The schedule's kernels are the ones that `mx.compile` makes. Nothing is evaluated."""

import json
import random
import re

import numpy as np
import pytest
from harness.check import emit, target_flags

SHAPES = {"m": (3, 4), "r": (4,), "c": (3, 1), "s": ()}
PRIMITIVES = {
    "+": "Add",
    "-": "Subtract",
    "*": "Multiply",
    "maximum": "Maximum",
    "tan": "Tan",
    "exp": "Exp",
    "abs": "Abs",
    "where": "Select",
    "<": "Less",
}
# Makes `main` give the text of MLX's graph, so that its results stay lazy.
SHOW_GRAPH = """
import io
lazy = main
def main(*arguments):
    text = io.StringIO()
    mx.export_to_dot(text, *lazy(*arguments))
    return (mx.array(list(text.getvalue().encode()), mx.uint8),)
"""


def kernels(mlx, inputs, body):
    """The sorted primitives of each elementwise kernel, by the schedule and by MLX."""
    shapes = [SHAPES[name[0]] for name in inputs]
    head = [f"(input {x} float32 ({' '.join(map(str, SHAPES[x[0]]))}))" for x in inputs]
    text = "\n".join(head + body)
    # On 0.31.1 the plan adds ops to a kernel that compares, to tell its name from others.
    flags = [*target_flags("cpu", max(mlx.release, "0.31.2")), "--budget", "0"]

    listing = json.loads(emit(text, *flags, "--emit", "json"))
    ops = [PRIMITIVES.get(op["op"]) for op in listing["ops"]]
    scheduled = [
        sorted(ops[member] for member in task["members"] if ops[member])
        for task in listing["tasks"]
        if task["kind"] == "kernel"
    ]

    arguments = [(np.ones(shape, np.float32), "plain") for shape in shapes]
    [answer] = mlx.run(emit(text, *flags) + SHOW_GRAPH, [arguments])
    assert not isinstance(answer, str), answer
    labels = re.findall(r'label ="(\w+)"', answer[0].tobytes().decode())
    words = [re.findall("[A-Z][a-z]*", label) for label in labels]
    made = [sorted(word for word in each if word in PRIMITIVES.values()) for each in words]
    return sorted(scheduled), sorted(filter(None, made))


def program(seed):
    """Elementwise ops with sharing and broadcasts, deep or wide enough to reach MLX's limits."""
    rng = random.Random(seed)
    kinds = rng.choice(["m", "mmmmrcs", "mrrccss"])
    inputs = [f"{rng.choice(kinds)}{k}" for k in range(rng.choice([2, 6, 40]))]
    sharing = rng.choice([0, 0.05, 0.3])
    names, unread, body = list(inputs), list(inputs), []

    def operand():
        if not unread or rng.random() < sharing:
            return rng.choice(names[-8:])
        return unread.pop(rng.choice([0, 0, -1]))

    for k in range(rng.randint(3, 70)):
        a = operand()
        match rng.choices(range(5), [4, 10, 3, 2, 0.5])[0]:
            case 0:
                form = f"({rng.choice(['tan', 'exp', 'abs'])} {a})"
            case 1:
                form = f"({rng.choice(['+', '-', '*', 'maximum'])} {a} {operand()})"
            case 2:
                form = f"({rng.choice('+*')} {a} {rng.choice([2, 0.5, -3])})"
            case 3:
                form = f"(where (< {a} {operand()}) {operand()} 2)"
            case _:
                form = f"(sum (+ {a} c) :axis 0 :keepdims true)"
        body.append(f"(let v{k} {form})")
        names.append(f"v{k}")
        unread.append(f"v{k}")
    outputs = {names[-1], *rng.choices(names[len(inputs) :], k=rng.randint(0, 3))}
    return [*inputs, "c"], [*body, f"(output {' '.join(sorted(outputs))})"]


@pytest.mark.parametrize("seed", range(40))
def test_random_program(mlx, seed):
    scheduled, made = kernels(mlx, *program(seed))
    assert scheduled == made


def test_a_kernel_is_eleven_ops_deep(mlx):
    scheduled, made = kernels(mlx, ["m"], [f"(output {'(exp ' * 25}m{')' * 25})"])
    assert scheduled == made
    assert [len(kernel) for kernel in made] == [3, 11, 11]


def test_a_kernel_stops_growing_at_24_inputs(mlx):
    terms = inputs = [f"m{k}" for k in range(32)]
    while len(terms) > 1:
        terms = [f"(+ {a} {b})" for a, b in zip(terms[::2], terms[1::2], strict=True)]
    scheduled, made = kernels(mlx, inputs, [f"(output {terms[0]})"])
    assert scheduled == made
    assert [len(kernel) for kernel in made] == [7, 24]
