"""What the first call at a new length costs, under `mx.compile` and under `restride.compile`.

The function is the gradient of a narrow Llama with 32 layers. Nothing is evaluated.
"""

import argparse
import importlib
import statistics
import time
from collections.abc import Callable
from typing import Any

import mlx.core as mx
import timing

import restride

nn = importlib.import_module("mlx.nn")
llama = importlib.import_module("mlx_lm.models.llama")

EARLY, LATER = range(9, 13), range(13, 20)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "gpu"], help="by default, MLX's own choice")
    timing.use_device(parser.parse_args().device)
    model = llama.Model(llama.ModelArgs("llama", 64, 32, 128, 4, 1e-5, 100, num_key_value_heads=2))
    mx.eval(weights := model.parameters())

    def loss(tokens: mx.array) -> Any:
        return nn.losses.cross_entropy(model(tokens[:, :-1]), tokens[:, 1:], reduction="mean")

    def seconds(function: Callable[..., Any], length: int) -> float:
        model.update(weights)
        start = time.process_time()
        function(mx.zeros((1, length), mx.int32))
        return time.process_time() - start

    forms: dict[str, tuple[Any, Any]] = {
        "mx.compile": (mx.compile, nn),
        "restride.compile": (restride.compile, nn),
        "with restride.nn.value_and_grad": (restride.compile, restride.nn),
    }
    functions = [
        compile(library.value_and_grad(model, loss), model.state, model.state)
        for compile, library in forms.values()
    ]
    times = {n: [seconds(function, n) for function in functions] for n in (*EARLY, *LATER)}
    print(f"{timing.setting()}\n")
    print("| processor seconds, without the C compiler's | first four lengths | later ones |")
    print("|---|--:|--:|")
    for k, name in enumerate(forms):
        early, later = (statistics.median(times[n][k] for n in each) for each in (EARLY, LATER))
        print(f"| {name} | {early:.2f} | {later:.2f} |")


if __name__ == "__main__":
    main()
