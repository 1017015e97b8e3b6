"""Integers among the arguments of a gradient."""

import mlx.core as mx

from .capture.handles import Handles


def is_integer(x: mx.array) -> bool:
    return not mx.issubdtype(x.dtype, mx.inexact)


def is_cast_into(loss: mx.array, integers: list[mx.array]) -> bool:
    """Whether one reaches the loss through a cast, which gives it a gradient in MLX.

    One that is unused, compared or an index has a gradient of zeros.
    """
    if not integers:
        return False
    named = {f"integer{k}": x for k, x in enumerate(integers)}
    graph, reached = Handles({**named, "loss": loss}), set(named)
    for name, box in graph.boxes.items():
        if box.label != "StopGradient" and not reached.isdisjoint(box.inputs):
            result = graph.arrays.get(name)
            if result is not None and mx.issubdtype(result.dtype, mx.integer):
                reached.add(name)
            elif result is not None and box.label == "AsType" and not is_integer(result):
                return True
    return False
