"""What a rule is given."""

from collections.abc import Callable
from typing import Any, NamedTuple

import mlx.core as mx

from ..._native import Builder
from ..capture.graph import Node


class Site(NamedTuple):
    """A node to translate."""

    builder: Builder
    node: Node
    is_differentiated: bool
    """Whether the builder will take a gradient through it."""
    has_higher_derivatives: bool
    """Whether the program takes the gradient of a gradient."""
    is_picked: bool
    """Whether it is a convolution of which gathers pick a few positions."""

    @property
    def arguments(self) -> tuple[Any, ...]:
        return self.node.arguments

    @property
    def dtype(self) -> mx.Dtype:
        return self.node.outputs[0].type.dtype

    @property
    def shape(self) -> tuple[int, ...]:
        return self.node.outputs[0].type.shape


Rule = Callable[..., Any]
"""Takes a `Site` and the operands, and gives a value, a list of them, or None."""
