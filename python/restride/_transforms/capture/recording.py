"""What is recorded while a function is traced.

A collective or a gradient of restride's leaves a stand-in in the graph: an `mx.depends` on its
operands, whose result has the right type. A graph with stand-ins must be rewritten or thrown away.
"""

from __future__ import annotations

import copy
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import mlx.core as mx

from ..fallback import CallSite
from ..options import Options
from ..tracing import placeholder

GUARD = placeholder()


class StandIn(NamedTuple):
    name: str
    arguments: tuple[Any, ...]
    function: Callable[..., mx.array] | None
    anchor: mx.array
    """The result of the `mx.depends`, whose inputs are a model and then the operands."""


@dataclass
class Recording:
    """The stand-ins of one trace, in the order of the calls."""

    is_compiling: bool
    """Whether only the outputs outlive the trace. If not, it can have no stand-ins."""
    stand_ins: list[StandIn] = field(default_factory=list)
    custom: dict[int, mx.array] = field(default_factory=dict)
    """The results of each `mx.custom_function`, by the address of their primitive."""
    sites: dict[str, CallSite] = field(default_factory=dict)
    """The first call of each kind that can make the function fall back."""
    called: set[Options] = field(default_factory=set)
    """The options of each of restride's functions that was called."""

    def add(
        self,
        name: str,
        model: mx.array,
        operands: list[mx.array],
        arguments: tuple[Any, ...] = (),
        function: Callable[..., mx.array] | None = None,
    ) -> mx.array:
        """A result with the elements of `model`, to which MLX's vjp hands on its cotangent."""
        result: mx.array = mx.depends([model], operands)[0]
        self.stand_ins.append(StandIn(name, arguments, function, copy.copy(result)))
        return result

    def gradient(self, loss: mx.array, variables: list[mx.array]) -> list[mx.array]:
        """The gradients of the loss, which the builder will work out."""
        # For one node with many results and many operands, the exporter takes cubic time.
        whole = self.add("Gradient", GUARD, [loss, *variables])
        models = enumerate(blanks(variables, loss))
        return [self.add("GradientPart", model, [whole], (k,)) for k, model in models]


def without_elements(x: mx.array) -> mx.array:
    """`x`, for a model whose elements are wrong: MLX refuses to evaluate it."""
    guarded: mx.array = mx.depends([x], [GUARD])[0]
    return guarded


def _without_vjp(x: mx.array) -> mx.array:
    """`x`, for a model whose gradient is wrong: MLX refuses to differentiate it."""
    return x.flatten().view(mx.uint8).view(x.dtype).reshape(x.shape)


def blanks(like: list[mx.array], origin: mx.array) -> list[mx.array]:
    """Arrays of these types that come from `origin`, and have neither elements nor a vjp."""
    number = _without_vjp(mx.depends([GUARD], [origin])[0])
    return [mx.broadcast_to(number.astype(x.dtype), x.shape) for x in like]
