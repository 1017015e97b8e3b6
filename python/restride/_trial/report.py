"""`restride probe --kernels`: answers and speed-ups on this device, for a bug report."""

import json
import sys
import warnings
from collections.abc import Callable
from typing import Any

import mlx.core as mx

from .. import _launch, _progress
from .._compare import compare
from .._explain import explain
from .._loader import current_target, load
from .._transforms.compile import compile
from . import machine
from .kernels import GOOD, UNTRIED, Trial

_SIDE = 1024


def _stencil(x: mx.array, ids: mx.array) -> mx.array:
    p = mx.pad(x, 1)
    return p[2:, 1:-1] + p[:-2, 1:-1] + p[1:-1, 2:] + p[1:-1, :-2] - 4 * x


def _rotation(x: mx.array, ids: mx.array) -> mx.array:
    even, odd, angle = x[:, ::2], x[:, 1::2], x[0, ::2]
    c, s = mx.cos(angle), mx.sin(angle)
    return mx.stack([even * c - odd * s, even * s + odd * c], -1).reshape(x.shape)


def _functions(x: mx.array, ids: mx.array) -> mx.array:
    y = mx.roll(x, 1, 1)
    return mx.erf(y) + mx.log1p(y * y) + mx.expm1(-mx.abs(y)) + mx.tanh(y) + y % 0.75


def _norm(x: mx.array, ids: mx.array) -> mx.array:
    y = x.astype(mx.float32)
    y = y - y.mean(1, keepdims=True)
    return (y * mx.rsqrt((y * y).mean(1, keepdims=True) + 1e-5)).astype(x.dtype)


def _column_sums(x: mx.array, ids: mx.array) -> mx.array:
    return (x * x[::-1]).astype(mx.float32).mean(0)


def _long_integers(x: mx.array, ids: mx.array) -> mx.array:
    return ((8 * x).astype(mx.int64) * ids).max(1)


def _messages(x: mx.array, ids: mx.array) -> mx.array:
    y = x.astype(mx.float32)
    return mx.zeros_like(y).at[ids].add(y * y[ids[::-1]])


def _small_updates(x: mx.array, ids: mx.array) -> list[mx.array]:
    scale = x[0, 0]
    return [mx.roll(x[k, : 3 + 40 * k], 1) * scale for k in range(12)]


def _pooling_gradient(x: mx.array, ids: mx.array) -> Any:
    return mx.grad(lambda x: x.reshape(_SIDE // 2, 2, -1, 2).max((1, 3)).square().sum())(x)


Sample = Callable[[mx.array, mx.array], Any]
_SAMPLES: list[tuple[Sample, mx.Dtype]] = [
    (_stencil, mx.float32),
    (_stencil, mx.float16),
    (_rotation, mx.bfloat16),
    (_functions, mx.float32),
    (_norm, mx.float32),
    (_norm, mx.bfloat16),
    (_column_sums, mx.float32),
    (_long_integers, mx.float32),
    (_messages, mx.float32),
    (_small_updates, mx.float32),
    (_pooling_gradient, mx.float32),
]


def _run(sample: Sample, dtype: mx.Dtype, device: str) -> dict[str, Any]:
    """Tries the kernels anew, and then compares what a user would get with `mx.compile`."""
    x = mx.random.normal((_SIDE, _SIDE), dtype, key=mx.random.key(0))
    ids = mx.random.randint(0, _SIDE, (_SIDE,), key=mx.random.key(1))
    optimized = explain(sample, x, ids).optimized
    kernels = load(optimized).traced.__globals__.get("_KERNELS", ())
    ops, programs = _launch.build(device, kernels), optimized._kernel_programs()
    verdicts = [
        Trial(program, current_target()).verdict(kernel, op, tune=False)
        for (_, program), kernel, op in zip(programs, kernels, ops, strict=True)
    ]
    found = compare(compile(sample), x, ids)
    return {
        "kernels": len(kernels),
        "faults": [f"a kernel {verdict}" for verdict in verdicts if verdict not in (GOOD, UNTRIED)],
        "speedup": found.speedup,
        "difference": found.difference,
    }


def _row(row: dict[str, Any]) -> str:
    figures = f"{'':31}"
    if "speedup" in row:
        figures = f"{row['kernels']:8}{row['speedup']:10.2f}{row['difference']:12.1e} "
    return f"{row['sample']:26}{figures} {'; '.join(row['faults']) or 'right'}"


def main(device: str, form: str) -> int:
    """Prints the report as "text" or "json". The status is 1 if a kernel is wrong or fails."""
    mx.set_default_device(mx.Device(mx.cpu if device == "cpu" else mx.gpu))
    warnings.simplefilter("ignore")  # The report has each fault.
    device, rows = current_target()["device"], []
    for sample, dtype in _SAMPLES:
        name = f"{sample.__name__.strip('_')} {str(dtype).rpartition('.')[2]}"
        try:
            with _progress.stage(name):
                rows.append({"sample": name, **_run(sample, dtype, device)})
        except Exception as error:
            rows.append({"sample": name, "faults": [f"raises {type(error).__name__}: {error}"]})
    if form == "json":
        json.dump({"machine": machine.description(device), "samples": rows}, sys.stdout, indent=2)
    else:
        print(machine.description(device))
        print(f"{'sample':26}{'kernels':>8}{'speed-up':>10}{'difference':>12}  answer")
        print(*map(_row, rows), sep="\n")
    return int(any(row["faults"] for row in rows))
