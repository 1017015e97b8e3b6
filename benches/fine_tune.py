"""Fine-tunes a pretrained model under restride.compile and in plain MLX, and compares the losses.

Downloads the model, unless it is a folder. Exits 1 if the curves part, or the loss does not fall.
"""

import argparse
import importlib
import sys
import warnings
from pathlib import Path

import mlx.core as mx
import timing
from model_runs.steps import Training, transforms
from models.base import Problem, cross_entropy

import restride

TEXT = Path(__file__).resolve().parent.parent / "README.md"
# Of the first loss. Adam divides each gradient by its size, which magnifies the rounding of small
# ones, and CUDA multiplies float32 with ten bits of mantissa.
TOLERANCES = {"cpu": 1e-3, "gpu": 1e-2}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="one that mlx-lm loads")
    add("--text", type=Path, default=TEXT, help="each step trains on the start of this file")
    add("--device", choices=list(TOLERANCES), help="by default, MLX's own choice")
    add("--steps", type=int, default=6)
    add("--tokens", type=int, default=16)
    add("--learning-rate", type=float, default=1e-5)
    options = parser.parse_args()
    if options.steps < 2 or options.tokens < 1:
        parser.error("a curve needs two steps and a token")
    return options


def loss_curve(form: str, options: argparse.Namespace) -> list[float]:
    network, tokenizer = importlib.import_module("mlx_lm").load(options.model)
    network.set_dtype(mx.float32)
    tokens = mx.array([tokenizer.encode(options.text.read_text())[: options.tokens + 1]])
    problem = Problem(network, (tokens[:, :-1],), tokens[:, 1:], cross_entropy)
    step = Training(problem, *transforms(form, mlx_gradients=False), options.learning_rate)
    mx.eval(step.state, step.batch)
    losses = []
    for _ in range(options.steps):
        (loss, _), state = step()
        mx.eval(loss, state)
        losses.append(float(loss))
    return losses


def main() -> None:
    options = parse_options()
    device = timing.use_device(options.device)
    warnings.simplefilter("error", restride.FallbackWarning)
    wanted, got = loss_curve("plain", options), loss_curve("restride", options)
    print(f"{options.model}, {timing.setting()}\n")
    print("| step | plain MLX | restride | difference |\n|--:|--:|--:|--:|")
    pairs = list(zip(wanted, got, strict=True))
    for number, (want, have) in enumerate(pairs, 1):
        print(f"| {number} | {want:.5f} | {have:.5f} | {have - want:.1e} |")
    if not all(abs(have - want) <= TOLERANCES[device] * wanted[0] for want, have in pairs):
        sys.exit("The curves part.")
    if not wanted[-1] < wanted[0]:
        sys.exit("The loss does not fall, so the curves show little.")


if __name__ == "__main__":
    main()
