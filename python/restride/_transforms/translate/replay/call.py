"""A primitive without its operands."""

from collections.abc import Callable
from typing import Any, NamedTuple

import mlx.core as mx

from ...capture.graph import Type


class Call(NamedTuple):
    name: str
    arguments: tuple[Any, ...]
    results: tuple[Type, ...]

    @property
    def dtype(self) -> mx.Dtype:
        return self.results[0].dtype

    @property
    def shape(self) -> tuple[int, ...]:
        return self.results[0].shape


Replay = Callable[..., Any]
"""Takes a `Call` and its operands, and gives an array or a sequence of them."""
