"""Times torch.compile(backend="restride") beside eager mode and Inductor.

    scripts/build-python --release
    PYTHONPATH=python .venvs/torch/bin/python benches/torch_backend.py [--models] [NAME ...]

It takes the classic index workloads, or with --models whole models. The three take turns, in each
of which one is called over and over, and each figure is a median. Their results are compared first.
"""

import argparse
import os
import statistics
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import libraries
import timing
from workloads import REGISTRY, classic

Call = Callable[[], Any]
Compile = Callable[[Any], Any]

WORKLOADS = [
    name
    for name, workload in REGISTRY.items()
    if workload.function.__module__ == classic.__name__ and workload.dtype == "float32"
]
MODELS = [f"{name}_{use}" for name in ("mlp", "cnn", "llama") for use in ("forward", "training")]


def workload_call(library: Any, name: str, scale: int, compiled: Compile) -> Call:
    workload = REGISTRY[name]
    arguments = library.arguments(workload, scale)
    return partial(compiled(workload.function), library.namespace, *arguments)


def model_and_input(name: str) -> tuple[Any, Any]:
    import torch
    from torch import nn

    torch.manual_seed(0)
    if name == "mlp":
        hidden = [nn.Linear(64, 128), nn.GELU(), nn.Linear(128, 128), nn.GELU()]
        return nn.Sequential(*hidden, nn.Linear(128, 10)), torch.randn(32, 64)
    if name == "cnn":
        first = [nn.Conv2d(3, 16, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)]
        second = [nn.Conv2d(16, 32, 3, padding=1), nn.ReLU(), nn.AvgPool2d(2)]
        last = [nn.Flatten(), nn.Linear(32 * 8 * 8, 10)]
        return nn.Sequential(*first, *second, *last), torch.randn(16, 3, 32, 32)
    from transformers import LlamaConfig, LlamaForCausalLM

    config = LlamaConfig(
        vocab_size=1000,
        hidden_size=128,
        intermediate_size=256,
        num_hidden_layers=2,
        num_attention_heads=4,
        use_cache=False,
    )
    return LlamaForCausalLM(config), torch.randint(1000, (2, 64))


def model_call(library: Any, name: str, compiled: Compile) -> Call:
    """A training step is the forward and the backward pass."""
    name, _, use = name.partition("_")
    model, x = (each.to(library.device) for each in model_and_input(name))
    run, parameters = compiled(model), list(model.parameters())

    def forward() -> Any:
        result = run(x)
        return getattr(result, "logits", result)

    if use == "forward":
        return library.torch.no_grad()(forward)
    return lambda: library.torch.autograd.grad(forward().square().mean(), parameters)


def times(library: Any, make: Callable[[Compile], Call], seconds: float) -> list[float]:
    """Those of eager mode, Inductor and restride."""
    from restride.torch import backend

    torch = library.torch
    torch.compiler.reset()
    compile_with = partial(partial, torch.compile, fullgraph=True, dynamic=False)
    calls = [make(each) for each in (lambda f: f, compile_with(), compile_with(backend=backend))]
    wanted, *others = (torch.utils._pytree.tree_leaves(call()) for call in calls)
    tolerance = 1e-4 if library.device == "cpu" else 1e-2  # TF32
    for results in others:
        for found, exact in zip(results, wanted, strict=True):
            scale = exact.abs().max().item()
            torch.testing.assert_close(found, exact, rtol=tolerance, atol=tolerance * scale)
    awaited = [partial(lambda call: library.wait(call()), call) for call in calls]
    return timing.median_seconds_in_runs(awaited, seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=str(__doc__).splitlines()[0])
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(WORKLOADS + MODELS))
    parser.add_argument("--models", action="store_true")
    parser.add_argument("--scale", type=int, default=4, help="the main array has 4 MiB times this")
    parser.add_argument("--seconds", type=float, default=2, help="for each row")
    parser.add_argument("--device", choices=["cpu", "gpu"], default="cpu")
    options = parser.parse_args()
    if unknown := set(options.names) - {*WORKLOADS, *MODELS}:
        parser.error(f"no such case: {', '.join(sorted(unknown))}")

    libraries.configure(options.device, Path(tempfile.gettempdir()) / f"restride-{os.getuid()}")
    timing.use_device(options.device)
    library = libraries.load("torch", options.device)
    print(f"{timing.setting()}, PyTorch {library.version}\n")
    print("| Case | Eager, µs | Inductor, µs | restride, µs | Over eager | Over Inductor |")
    print("|---|--:|--:|--:|--:|--:|")
    gains = []
    for name in options.names or (MODELS if options.models else WORKLOADS):
        if name in MODELS:
            make = partial(model_call, library, name)
        else:
            make = partial(workload_call, library, name, options.scale)
        *peers, ours = times(library, make, options.seconds)
        gains.append([peer / ours for peer in peers])
        cells = [f"{x * 1e6:,.0f}" for x in (*peers, ours)] + [f"{x:.2f}" for x in gains[-1]]
        print(f"| `{name}` | {' | '.join(cells)} |", flush=True)
    means = (f"{statistics.geometric_mean(column):.2f}" for column in zip(*gains, strict=True))
    print(f"| Geometric mean | | | | {' | '.join(means)} |")


if __name__ == "__main__":
    main()
