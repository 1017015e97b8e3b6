"""What a cached call of `restride.compile` costs beyond one of `mx.compile`."""

import argparse
from collections.abc import Callable
from functools import partial
from typing import Any

import mlx.core as mx
import timing

import restride

CALLS = 200


def first_doubled(arrays: list[mx.array]) -> mx.array:
    return arrays[0] + arrays[0]


def call_often(function: Callable[..., Any], arrays: list[mx.array]) -> list[mx.array]:
    """Evaluates nothing, so that the time is the call's alone."""
    for _ in range(CALLS):
        function(arrays)
    return []


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "gpu"], help="by default, MLX's own choice")
    timing.use_device(parser.parse_args().device)

    print(f"{timing.setting()}\n")
    print("| arrays passed | mx.compile, µs | restride.compile, µs |\n|--:|--:|--:|")
    for count in (1, 100):
        arrays = [mx.zeros(4) for _ in range(count)]
        functions = [library.compile(first_doubled) for library in (mx, restride)]
        times = timing.median_seconds([partial(call_often, f, arrays) for f in functions], 1)
        print(f"| {count} | {times[0] / CALLS * 1e6:.1f} | {times[1] / CALLS * 1e6:.1f} |")


if __name__ == "__main__":
    main()
