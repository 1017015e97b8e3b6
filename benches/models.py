"""Whole language models of mlx-lm: `mx.compile` against `restride.compile`, timed in turns.

The weights are random, unless --pretrained downloads the real ones. Each figure is the median
time of a call, from Python to evaluated results. The first call includes tracing and optimizing,
and building any fused kernel that MLX does not have on disk. `mx.compile` is called first.
"""

import argparse
import importlib
import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import mlx.core as mx
import mlx.nn as nn
import mlx.optimizers as optimizers
import timing

import restride

MODELS: dict[str, tuple[str, dict[str, Any]]] = {
    "smollm2": (
        "HuggingFaceTB/SmolLM2-135M-Instruct",
        {
            "model_type": "llama",
            "hidden_size": 576,
            "intermediate_size": 1536,
            "num_attention_heads": 9,
            "num_hidden_layers": 30,
            "num_key_value_heads": 3,
            "rms_norm_eps": 1e-5,
            "rope_theta": 100000,
            "tie_word_embeddings": True,
            "vocab_size": 49152,
        },
    ),
    "gpt2": (
        "openai-community/gpt2",
        {
            "model_type": "gpt2",
            "layer_norm_epsilon": 1e-5,
            "n_ctx": 1024,
            "n_embd": 768,
            "n_head": 12,
            "n_layer": 12,
            "n_positions": 1024,
            "vocab_size": 50257,
        },
    ),
}

Step = Callable[[mx.array], Any]


def load(name: str, pretrained: bool, dtype: mx.Dtype) -> Any:
    repository, config = MODELS[name]
    if pretrained:
        model, _ = importlib.import_module("mlx_lm").load(repository)
    else:
        mx.random.seed(0)
        architecture = importlib.import_module(f"mlx_lm.models.{config['model_type']}")
        model = architecture.Model(architecture.ModelArgs.from_dict(config))
    model.set_dtype(dtype)
    mx.eval(model.parameters())
    return model


def prefill(model: Any, library: Any) -> Step:
    step: Step = library.compile(lambda tokens: model(tokens))
    return step


def last_token(model: Any, library: Any) -> Step:
    step: Step = library.compile(lambda tokens: model(tokens)[:, -1])
    return step


def training(model: Any, library: Any) -> Step:
    def loss(tokens: mx.array) -> mx.array:
        logits = model(tokens[:, :-1]).astype(mx.float32)
        return nn.losses.cross_entropy(logits, tokens[:, 1:], reduction="mean")

    def step(tokens: mx.array) -> Any:
        value, gradients = (nn if library is mx else restride.nn).value_and_grad(model, loss)(
            tokens
        )
        optimizer.update(model, gradients)
        return value

    optimizer = optimizers.SGD(1e-4)
    optimizer.init(model.trainable_parameters())
    state = [model.state, optimizer.state]
    compiled = library.compile(step, inputs=state, outputs=state)
    return lambda tokens: (compiled(tokens), state)


TASKS = {"prefill": prefill, "last_token": last_token, "training": training}


def seconds(step: Step, tokens: mx.array) -> float:
    start = time.perf_counter()
    mx.eval(step(tokens))
    return time.perf_counter() - start


def compare(steps: list[Step], tokens: mx.array, rounds: int) -> str:
    first = [seconds(step, tokens) for step in steps]
    before, after = timing.median_seconds([partial(step, tokens) for step in steps], 0, rounds)
    cells = [f"{before * 1e3:.2f} ms", f"{after * 1e3:.2f} ms", f"{before / after:.2f}x"]
    return " | ".join([*cells, *(f"{each:.2f} s" for each in first)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=list(MODELS), default=list(MODELS))
    parser.add_argument("--tasks", nargs="+", choices=list(TASKS), default=list(TASKS))
    parser.add_argument("--pretrained", action="store_true")
    parser.add_argument("--device", choices=["cpu", "gpu"], help="by default, MLX's own choice")
    parser.add_argument("--dtype", choices=["float32", "float16", "bfloat16"], default="float32")
    parser.add_argument("--batch", type=int, default=1)
    parser.add_argument("--tokens", type=int, default=128, help="the length of each sequence")
    parser.add_argument("--rounds", type=int, default=9)
    options = parser.parse_args()
    timing.use_device(options.device)

    print(f"{timing.setting()}, {options.dtype}, {options.batch} x {options.tokens} tokens\n")
    print("| model | task | mx.compile | restride | gain | first call, mx | first call, restride |")
    print("|---|---|---|---|---|---|---|")
    for name in options.models:
        model = load(name, options.pretrained, getattr(mx, options.dtype))
        tokens = mx.random.randint(
            0, MODELS[name][1]["vocab_size"], (options.batch, options.tokens)
        )
        mx.eval(tokens)
        for task in options.tasks:
            steps = [TASKS[task](model, library) for library in (mx, restride)]
            print(f"| {name} | {task} | {compare(steps, tokens, options.rounds)} |", flush=True)


if __name__ == "__main__":
    with warnings.catch_warnings(action="error", category=restride.FallbackWarning):
        main()
