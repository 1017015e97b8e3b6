"""A graph of MLX's primitives."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Hashable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import mlx.core as mx

OPAQUE = ("Opaque", "CustomFunction", "Checkpoint")
"""The nodes whose arguments do not say what they compute."""


class Type(NamedTuple):
    dtype: mx.Dtype
    shape: tuple[int, ...]

    @property
    def size(self) -> int:
        return math.prod(self.shape)


@dataclass(eq=False, repr=False, slots=True)
class Array:
    """A result of a node, or a leaf of the graph."""

    type: Type
    source: Node | None = None
    leaf: mx.array | None = None
    elements: Any = None
    """`leaf.tolist()`, if the leaf is a constant that the optimizer may look into."""


@dataclass(eq=False, repr=False, slots=True)
class Node:
    """One primitive, under the name and with the arguments that `SIGNATURES` gives it."""

    name: str
    arguments: tuple[Any, ...]
    inputs: list[Array]
    outputs: list[Array] = field(default_factory=list)
    function: Callable[..., Any] | None = None
    """What makes the results, if restride is not to choose that."""
    origin: Callable[[], mx.array] | None = None
    """Gives a result of the primitive that the node was read from."""

    def result(self, type: Type) -> Array:
        """Adds an output."""
        self.outputs.append(Array(type, self))
        return self.outputs[-1]


class Graph:
    """What the outputs need: the nodes, each after its inputs, and the leaves."""

    def __init__(self, outputs: list[Array], until: Collection[Array] = ()) -> None:
        self.outputs = outputs
        self.nodes: list[Node] = []
        self.leaves: list[Array] = []
        seen: set[Node | Array] = set()
        ends = set(until)
        stack: list[Node | Array] = [*reversed(outputs)]
        while stack:
            item = stack.pop()
            if isinstance(item, Node):
                self.nodes.append(item)
            elif (item.source or item) not in seen and item not in ends:
                seen.add(item.source or item)
                if item.source:
                    stack += [item.source, *reversed(item.source.inputs)]
                else:
                    self.leaves.append(item)

    def operands(self) -> list[mx.array]:
        """The leaves that become the program's inputs."""
        return [x.leaf for x in self.leaves if x.leaf is not None and x.elements is None]

    def fingerprint(self) -> Hashable:
        """Equal for two graphs that differ only in their constants and their opaque primitives."""
        types = [y.type for node in self.nodes for y in node.outputs]
        return (*((x.type, x.elements is None) for x in self.leaves), *types, self.wiring())

    def wiring(self) -> str:
        """The nodes with their arguments, and what each of them and each output reads."""
        arrays = [*self.leaves, *(y for node in self.nodes for y in node.outputs)]
        number = {array: k for k, array in enumerate(arrays)}
        nodes = [(n.name, n.arguments, [number[x] for x in n.inputs]) for n in self.nodes]
        # `repr` tells 0.0 from -0.0, and has NaN equal to itself.
        return repr([nodes, [number[y] for y in self.outputs]])
