"""A message-passing network with gated edges, which classifies the nodes of one random graph."""

import mlx.core as mx
import mlx.nn as nn

from .base import Problem, cross_entropy, model


class GatedLayer(nn.Module):
    """Each node takes a mean of its neighbours' messages, weighted by a gate on each edge."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.own, self.message = nn.Linear(width, width), nn.Linear(width, width)
        self.source_gate, self.target_gate = nn.Linear(width, width), nn.Linear(width, width)
        self.norm = nn.LayerNorm(width)

    def __call__(self, x: mx.array, sources: mx.array, targets: mx.array) -> mx.array:
        gates = mx.sigmoid(self.source_gate(x)[sources] + self.target_gate(x)[targets])
        received = mx.zeros_like(x).at[targets].add(gates * self.message(x)[sources])
        weights = mx.zeros_like(x).at[targets].add(gates)
        return x + nn.relu(self.norm(self.own(x) + received / (weights + 1e-6)))


class GraphNetwork(nn.Module):
    def __init__(self, width: int, depth: int, classes: int) -> None:
        super().__init__()
        self.embed = nn.Linear(width, width)
        self.layers = [GatedLayer(width) for _ in range(depth)]
        self.head = nn.Linear(width, classes)

    def __call__(self, features: mx.array, sources: mx.array, targets: mx.array) -> mx.array:
        x = self.embed(features)
        for layer in self.layers:
            x = layer(x, sources, targets)
        return self.head(x)


@model()
def messages(small: bool, dtype: mx.Dtype) -> Problem:
    nodes, edges, width, depth = (100, 800, 16, 2) if small else (50000, 400000, 128, 4)
    classes = 40
    network = GraphNetwork(width, depth, classes)
    network.set_dtype(dtype)
    sources, targets = (mx.random.randint(0, nodes, (edges,)) for _ in range(2))
    inputs = (mx.random.normal((nodes, width), dtype), sources, targets)
    return Problem(network, inputs, mx.random.randint(0, classes, (nodes,)), cross_entropy)
