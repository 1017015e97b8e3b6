"""Times mode="RESTRIDE" beside PyTensor's stock MLX mode.

    scripts/build-python
    PYTHONPATH=python .venvs/pytensor/bin/python benches/pytensor_mode.py [NAME ...]

The two run in turns, and each figure is a median. A turn is one call, which finds the caches as the
other mode left them, or a run of calls, as in a sampler's loop. Results are first compared with
those of PyTensor's Python back end, or for the PyMC models its default one.
"""

import argparse
import runpy
import time
import warnings
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import mlx.core as mx
import numpy as np
import pytensor
import pytensor.tensor as pt
import timing

import restride.pytensor  # noqa: F401 (it registers the mode)

RUN = 20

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
    function = pytensor.function(inputs, outputs, mode=mode or pytensor.Mode("py", None))
    return partial(function, *arguments)


def model(models: dict[str, Any], build: Any, mode: str | None) -> Call:
    function, point = models["logp_and_gradient"](build, mode)
    return partial(function, *point)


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
    if find_spec("pymc") is None:
        return found
    models = runpy.run_path(str(Path(__file__).parents[1] / "tests/pytensor_mode/pymc_models.py"))
    return found | {build.__name__: partial(model, models, build) for build in models["MODELS"]}


def seconds(call: Call) -> float:
    start = time.perf_counter()
    mx.eval(call())
    return time.perf_counter() - start


def medians(calls: list[Call], turns: int, run: int) -> np.ndarray:
    times = [[[seconds(call) for _ in range(run)] for call in calls] for _ in range(turns + 1)]
    return np.median(times[1:], axis=(0, 2))


def checked(case: Case) -> list[Call]:
    """The calls in the stock mode and in this one."""
    expected, calls = case(None)(), [case("MLX"), case("RESTRIDE")]
    for result, wanted in zip(calls[1](), expected, strict=True):
        tolerance = 1e-4 if result.dtype == mx.float32 else 1e-10
        scale = np.abs(wanted).max()
        np.testing.assert_allclose(np.asarray(result), wanted, tolerance, tolerance * scale)
    return calls


def main() -> None:
    known = cases()
    parser = argparse.ArgumentParser(description="Times the RESTRIDE mode beside the MLX mode.")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of: {', '.join(known)}")
    parser.add_argument("--turns", type=int, default=301)
    parser.add_argument("--device", choices=["cpu", "gpu"], help="by default, MLX's own choice")
    options = parser.parse_args()
    if unknown := set(options.names) - set(known):
        parser.error(f"no such case: {', '.join(sorted(unknown))}")

    warnings.simplefilter("ignore", UserWarning)
    timing.use_device(options.device)
    print(f"{timing.setting()}, PyTensor {pytensor.__version__}\n")
    print(f"| Case | Stock, µs | restride, µs | Speed-up | In runs of {RUN} |")
    print("|---|--:|--:|--:|--:|")
    for name in options.names or known:
        calls = checked(known[name])
        stock, ours = medians(calls, options.turns, 1)
        in_runs = np.divide(*medians(calls, max(options.turns // 5, 1), RUN))
        times = f"{stock * 1e6:.0f} | {ours * 1e6:.0f}"
        print(f"| {name} | {times} | {stock / ours:.2f} | {in_runs:.2f} |", flush=True)


if __name__ == "__main__":
    main()
