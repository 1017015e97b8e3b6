"""Calls that MLX cannot export, recorded while a function is traced.

Each leaves a stand-in in the graph: an `mx.depends` on its operands, whose results have the right
types. A graph with stand-ins must be rewritten or thrown away.
"""

from __future__ import annotations

import copy
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import mlx.core as mx

from ..tracing import placeholder

_GUARD = placeholder()


class StandIn(NamedTuple):
    name: str
    arguments: tuple[Any, ...]
    function: Callable[..., mx.array] | None
    anchor: mx.array
    """The first result of the `mx.depends`, whose last inputs are the operands."""
    operand_count: int


@dataclass
class Recording:
    """The stand-ins of one trace, in the order of the calls."""

    is_compiling: bool
    """Whether only the outputs outlive the trace. If not, a stand-in needs the right elements."""
    stand_ins: list[StandIn] = field(default_factory=list)
    changes_stream: bool = False

    def add(
        self,
        name: str,
        models: list[mx.array],
        operands: list[mx.array],
        arguments: tuple[Any, ...] = (),
        function: Callable[..., mx.array] | None = None,
    ) -> list[mx.array]:
        """Results with the elements of `models`, to which MLX's vjp hands on their cotangents."""
        results: list[mx.array] = mx.depends(models, operands)
        anchor = copy.copy(results[0])
        self.stand_ins.append(StandIn(name, arguments, function, anchor, len(operands)))
        return results

    def gradient(self, loss: mx.array, variables: list[mx.array]) -> list[mx.array]:
        """The gradients of the loss, which the builder will work out."""
        return self.add("Gradient", blanks(variables, loss), [loss, *variables])


def without_elements(x: mx.array) -> mx.array:
    """`x`, for a model whose elements are wrong: MLX refuses to evaluate it."""
    guarded: mx.array = mx.depends([x], [_GUARD])[0]
    return guarded


def without_vjp(x: mx.array) -> mx.array:
    """`x`, for a model whose gradient is wrong or slow: MLX refuses to differentiate it."""
    return x.flatten().view(mx.uint8).view(x.dtype).reshape(x.shape)


def blanks(like: list[mx.array], origin: mx.array) -> list[mx.array]:
    """Arrays of these types that come from `origin`, and have neither elements nor a vjp."""
    number = without_vjp(mx.depends([_GUARD], [origin])[0])
    return [mx.broadcast_to(number.astype(x.dtype), x.shape) for x in like]
