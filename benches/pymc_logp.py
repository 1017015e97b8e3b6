"""Times the logp and gradient of PyMC models in mode="RESTRIDE" and in PyTensor's default mode.

    scripts/build-python --release
    PYTHONPATH=python .venvs/pytensor/bin/python benches/pymc_logp.py [NAME ...]

The function is the one that NUTS calls. The modes take turns, in each of which one is called over
and over as in a sampler, and each figure is a median. Their results are compared first.
"""

import argparse
import runpy
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pymc
import timing

import restride.pytensor  # noqa: F401 (it registers the mode)

SHARED = runpy.run_path(str(Path(__file__).parents[1] / "tests/pytensor_mode/pymc_models.py"))
MODELS = {build.__name__: build for build in SHARED["MODELS"]}


def times(name: str, observations: int, seconds: float, tolerance: float) -> list[float]:
    """Those of the default mode and of this one."""
    model = SHARED["model_of"](MODELS[name], observations)
    calls = [partial(*SHARED["logp_and_gradient"](model, mode)) for mode in (None, "RESTRIDE")]
    for wanted, found in zip(calls[0](), calls[1](), strict=True):
        np.testing.assert_allclose(found, wanted, tolerance, tolerance * np.abs(wanted).max())
    return timing.median_seconds_in_runs(calls, seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=str(__doc__).splitlines()[0])
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of: {', '.join(MODELS)}")
    parser.add_argument("--sizes", type=int, nargs="+", default=[1000, 1_000_000])
    parser.add_argument("--seconds", type=float, default=2, help="for each row")
    parser.add_argument("--device", choices=["cpu", "gpu"], help="by default, MLX's own choice")
    options = parser.parse_args()
    if unknown := set(options.names) - set(MODELS):
        parser.error(f"no such model: {', '.join(sorted(unknown))}")

    warnings.simplefilter("ignore", UserWarning)
    tolerance = 1e-9 if timing.use_device(options.device) == "cpu" else 1e-3
    print(f"{timing.setting()}, PyMC {pymc.__version__}\n")
    print("| Model | Observations | Numba, µs | restride, µs | Speed-up |")
    print("|---|--:|--:|--:|--:|")
    for size in options.sizes:
        for name in options.names or MODELS:
            default, ours = times(name, size, options.seconds, tolerance)
            figures = f"{default * 1e6:,.0f} | {ours * 1e6:,.0f} | {default / ours:.2f}"
            print(f"| `{name}` | {size:,} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
