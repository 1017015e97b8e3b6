"""Times index graphs in mode="RESTRIDE", in PyTensor's default mode and in its stock MLX mode.

    scripts/build-python --release
    PYTHONPATH=python .venvs/pytensor/bin/python benches/pytensor_mode.py [NAME ...]

The modes take turns, in each of which one is called over and over on NumPy arguments, and each
figure is a median. Their results are compared first.
"""

import argparse
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import mlx.core as mx
import numpy as np
import pytensor
import pytensor.tensor as pt
import timing

import restride.pytensor  # noqa: F401 (it registers the mode)

Call = Callable[[], list[Any]]
Case = Callable[[str | None], Call]


def unrolled(x: Any) -> Any:
    """The stock mode turns the gradient of these 32 steps into 971 MLX primitives."""
    state = x[0]
    for t in range(1, 32):
        state = pt.tanh(state * np.float32(0.9) + x[t])
    return state


def step_writes(a: Any, x: Any) -> Any:
    state, states = x[0], pt.zeros_like(x)
    for t in range(32):
        state = a[t] * state + x[t]
        states = states[t].set(state)
    return states


def rope(x: Any, c: Any, s: Any) -> Any:
    even, odd = x[..., 0::2], x[..., 1::2]
    return pt.zeros_like(x)[..., 0::2].set(even * c - odd * s)[..., 1::2].set(even * s + odd * c)


def stencil(x: Any) -> Any:
    return x[2:, 1:-1] + x[:-2, 1:-1] + x[1:-1, 2:] + x[1:-1, :-2] - 4 * x[1:-1, 1:-1]


def embedding(table: Any, rows: Any) -> Any:
    return table[rows]


def flipped(x: Any, y: Any) -> Any:
    return (x[::-1] * y[::-1])[::-1] + pt.roll(x, 3, axis=1)


def dense(x: Any, weights: Any) -> Any:
    return pt.tanh(x @ weights)


def program(build: Callable[..., Any], arguments: list[Any], grad: bool, mode: str | None) -> Call:
    inputs = [pt.tensor(dtype=x.dtype.name, shape=(None,) * x.ndim) for x in arguments]
    outputs = [build(*inputs)]
    if grad:
        loss = pt.sin(outputs[0]) if build is unrolled else outputs[0] ** 2
        outputs = pt.grad(loss.sum(), [x for x in inputs if x.dtype == "float32"])
    function = pytensor.function(inputs, outputs, mode=mode, trust_input=True)
    return partial(function, *arguments)


def cases() -> dict[str, Case]:
    rng = np.random.default_rng(0)

    def floats(*shape: int) -> np.ndarray:
        return rng.uniform(-1, 1, shape).astype(np.float32)

    programs: dict[str, tuple[Callable[..., Any], list[Any]]] = {
        "unrolled": (unrolled, [floats(32, 64)]),
        "unrolled_wide": (unrolled, [floats(32, 4096)]),
        "step_writes": (step_writes, [floats(32, 1024), floats(32, 1024)]),
        "rope": (rope, [floats(8, 256, 64), floats(256, 32), floats(256, 32)]),
        "stencil": (stencil, [floats(512, 512)]),
        "embedding": (embedding, [floats(4096, 64), rng.integers(0, 4096, 2048)]),
        "flipped": (flipped, [floats(512, 512), floats(512, 512)]),
        "dense": (dense, [floats(128, 256), floats(256, 256)]),
        "tiny": (embedding, [floats(8, 4), rng.integers(0, 8, 4)]),
    }
    found: dict[str, Case] = {}
    for name, (build, arguments) in programs.items():
        found[name] = partial(program, build, arguments, False)
        found[f"{name}_grad"] = partial(program, build, arguments, True)
    return found


def times(case: Case, seconds: float) -> list[float]:
    """Those of the default mode, the stock mode and this one."""
    default, stock, ours = (case(mode) for mode in (None, "MLX", "RESTRIDE"))
    for found, wanted in zip(ours(), default(), strict=True):
        np.testing.assert_allclose(np.asarray(found), wanted, 1e-4, 1e-4 * np.abs(wanted).max())
    calls = [default, lambda: mx.eval(stock()), lambda: mx.eval(ours())]
    return timing.median_seconds_in_runs(calls, seconds)


def main() -> None:
    known = cases()
    parser = argparse.ArgumentParser(description=str(__doc__).splitlines()[0])
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of: {', '.join(known)}")
    parser.add_argument("--seconds", type=float, default=1.5, help="for each row")
    parser.add_argument("--device", choices=["cpu", "gpu"], help="by default, MLX's own choice")
    options = parser.parse_args()
    if unknown := set(options.names) - set(known):
        parser.error(f"no such case: {', '.join(sorted(unknown))}")

    warnings.simplefilter("ignore", UserWarning)
    timing.use_device(options.device)
    print(f"{timing.setting()}, PyTensor {pytensor.__version__}\n")
    print("| Graph | Numba, µs | Stock MLX, µs | restride, µs | Over Numba | Over stock |")
    print("|---|--:|--:|--:|--:|--:|")
    for name in options.names or known:
        *peers, ours = times(known[name], options.seconds)
        cells = [f"{x * 1e6:,.0f}" for x in (*peers, ours)] + [f"{x / ours:.2f}" for x in peers]
        print(f"| `{name}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
