"""Which convolutions are needed only at a few positions that gathers pick."""

import math
from collections import defaultdict

from ..capture.graph import Array, Graph, Node
from . import elementwise

_MOST_PICKED = 1 / 16
"""Up to this share of the result, a product with the picked windows beats the library's call."""


def picked_convolutions(graph: Graph) -> set[Node]:
    """Elementwise ops may lie between the convolution and its gathers."""
    convolutions = [node for node in graph.nodes if node.name == "Convolution"]
    if not convolutions:
        return set()
    shares: dict[Array, float] = defaultdict(float, dict.fromkeys(graph.outputs, math.inf))
    for node in reversed(graph.nodes):
        result = node.outputs[0]
        for position, x in enumerate(node.inputs):
            if node.name in elementwise.RULES:
                shares[x] += shares[result]
            elif node.name in ("Gather", "GatherAxis") and position == 0 and _picks_positions(node):
                shares[x] += result.type.size / max(x.type.size, 1)
            else:
                shares[x] = math.inf
    return {node for node in convolutions if shares[node.outputs[0]] <= _MOST_PICKED}


def _picks_positions(gather: Node) -> bool:
    """A gather of the batch or of the channels moves through the library's call as it is."""
    axes = gather.arguments[0] if gather.name == "Gather" else gather.arguments
    return any(0 < axis < len(gather.inputs[0].type.shape) - 1 for axis in axes)
