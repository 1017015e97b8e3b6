"""What both `restride run` and the emitted Rust must get right, beside tests/cases."""

import math
import os
import re
from dataclasses import replace

import numpy as np
from harness.cases import CASES
from harness.check import Trial
from oracle import dtypes
from oracle.generate import generate
from oracle.program import Value, atom, exactly


def known(text, meaning, calls):
    """A trial whose answers are `meaning` of each call's arguments."""
    arguments = [[(value, "plain") for value in call] for call in calls]
    answers = [[exactly(np.asarray(x)) for x in meaning(*call)] for call in calls]
    return Trial(text, False, arguments, answers)


def iota(*shape, dtype="float32"):
    return np.arange(np.prod(shape, dtype=int)).reshape(shape).astype(dtype)


HOSTILE = r"""
(input self float32 (fn Some))
(input trace int)
(input narrow float32 (fn))
(input unused-input int8 (arrays))
(input Ok int)
(input x{}\*/ float32 ())
(let None (get self ":, trace:"))
(let r#type (+ None (get narrow ":, None")))
(let Array (roll r#type :shift 1 :axis 0))
(let é (flip Array))
(let std::process::exit (get é "::2"))
(let _ (concatenate std::process::exit None :axis 0))
(let a__B (* _ x{}\*/))
(output a__B self Array)
"""


def hostile(x, k, y, _unused, _ok, scale):
    rolled = np.roll(x[:, k:] + y[:, None], 1, 0)
    return np.concatenate([np.flip(rolled)[::2], x[:, k:]]) * scale, x, rolled


def hostile_names():
    sizes = [(3, 4, 1), (3, 4, -1), (1, 1, 0), (0, 2, 1), (2, 0, 0), (3, 4, 2**63 - 1), (3, 4, 1)]
    unused, scale = iota(2, dtype="int8"), np.float32(2)[...]
    return known(
        HOSTILE, hostile, [(iota(n, m), k, iota(n), unused, 0, scale) for n, m, k in sizes]
    )


def constants(dtype):
    """Scalars, arrays and fills of one dtype."""
    if dtype.kind in "iu":
        values = [int(np.iinfo(dtype).min), int(np.iinfo(dtype).max), 1]
    else:
        values = [True, False, True] if dtype.kind == "b" else [0.1, -np.inf, np.nan]
    text = f"""
        (input x {dtype.name} (n))
        (output (concatenate x (array :values {atom(values)} :dtype {dtype.name}) :axis 0)
                (full :shape (n 2) :value {atom(values[1])} :dtype {dtype.name})
                (pad x :width ((1 2)) :value {atom(values[0])}))"""
    data = np.array(values, dtype)

    def meaning(x):
        padded = np.concatenate([data[[0]], x, data[[0, 0]]])
        return np.concatenate([x, data]), np.full((len(x), 2), data[1]), padded

    return known(text, meaning, [[iota(n, dtype=dtype)] for n in (0, 3)])


def more_axes_than_a_tuple_has():
    shape = (2, *[1] * 16, 3)
    text = f'(input x int32 {atom(shape)}) (output (get x "..., 1:") (set x "..., :1" 7))'

    def meaning(x):
        return x[..., 1:], np.where(np.arange(3) < 1, np.int32(7), x)

    return known(text, meaning, [[iota(*shape, dtype="int32")]])


def rarer_functions():
    """Those that the random programs lack."""
    meanings = {
        **{name: getattr(np, name) for name in ("expm1", "log1p", "sinh", "cosh")},
        "rsqrt": lambda x: x**-0.5,
        "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
        "erf": np.vectorize(math.erf),
    }
    outputs = " ".join(f"({name} x)" for name in meanings)
    text = f"(input x float32 (2)) (input m bool (2)) (output {outputs} (logical_not m))"
    x, mask = np.array([0.25, 1.5], "float32"), np.array([True, False])
    answers = [Value(f(x).astype("float32"), np.full(2, 1e-5)) for f in meanings.values()]
    return Trial(text, False, [[(x, "plain"), (mask, "plain")]], [[*answers, exactly(~mask)]])


def through_the_c_interface():
    """The ops that mlx-rs does not wrap, and a view whose strides depend on the call."""
    text = """
        (input a int32 (n)) (input z complex64 (n)) (input c_out int)
        (output (bitwise_and a 6) (bitwise_or a 6) (bitwise_xor a 6) (left_shift a 1)
                (right_shift a 1) (invert a) (conjugate z) (real z) (imag z)
                (as_strided a :shape (2) :strides (c_out) :offset 1)
                (as_strided a :shape () :strides () :offset 2))"""

    def meaning(a, z, k):
        bits = a & 6, a | 6, a ^ 6, a << 1, a >> 1, ~a
        return *bits, z.conj(), z.real, z.imag, a[[1, 1 + k]], a[2]

    a, z = np.array([-3, 5, 12], "int32"), np.array([1 + 2j, -3j, 4], "complex64")
    return known(text, meaning, [(a, z, k) for k in (1, 0, -1)])


def distinct_calls(trial):
    """tests/cases repeats each call in another layout, which only Python can pass."""
    return replace(trial, arguments=trial.arguments[::2], answers=trial.answers[::2])


COMPILED = {
    **{name: distinct_calls(trial) for name, trial in CASES.items()},
    **{f"constants_{dtype.name}": constants(dtype) for dtype in dtypes.ALL},
    "rarer_functions": rarer_functions(),
    "through_the_c_interface": through_the_c_interface(),
    "hostile_names": hostile_names(),
    "more_axes_than_a_tuple_has": more_axes_than_a_tuple_has(),
}

# These run with MLX_DISABLE_COMPILE=1, since each would cost several g++ runs.
SEEDS = range(1000, 1000 + int(os.environ.get("RESTRIDE_MLX_RS_PROGRAMS", 60)))
RANDOM = {f"seed_{seed}": Trial.of(generate(seed)) for seed in SEEDS}


def input_names(trial):
    return re.findall(r"\(input (\S+)", trial.text)
