"""Asks MLX what a replay makes, and compares that with what was captured."""

from collections.abc import Callable
from typing import Any, NamedTuple

import mlx.core as mx

from ... import trees
from ...capture.graph import Type
from ...capture.read import read
from ..constants import RESHAPES
from .call import Call

_LAYOUT = RESHAPES | {"AsType", "Broadcast", "Contiguous", "Copy", "Transpose"}
"""What a public call may put around its primitive."""


class _Step(NamedTuple):
    name: str
    arguments: tuple[Any, ...]
    dtypes: list[mx.Dtype]
    origins: list[set[int]]
    """For each input, the positions of the replay's operands that it comes from."""


class Trial:
    """The primitives that a replay makes of operands of these types."""

    def __init__(self, function: Callable[..., Any], operands: list[Type]) -> None:
        blanks = [mx.zeros(x.shape, x.dtype) for x in operands]
        graph = read(trees.arrays(function(*blanks)), inputs=blanks)
        positions = {id(x): k for k, x in enumerate(blanks)}
        origins = {x: {positions[id(x.leaf)]} for x in graph.leaves if id(x.leaf) in positions}
        self._dtypes = [x.dtype for x in operands]
        self._results = tuple(y.type for y in graph.outputs)
        self._steps: list[_Step] = []
        for node in graph.nodes:
            sources = [origins.get(x, set()) for x in node.inputs]
            origins |= dict.fromkeys(node.outputs, set().union(*sources))
            dtypes = [x.type.dtype for x in node.inputs]
            name = node.arguments[0] if node.name == "Opaque" else node.name
            self._steps.append(_Step(name, node.arguments, dtypes, sources))

    def is_same(self, call: Call) -> bool:
        """Whether it made this very primitive, of the operands in their order, and nothing else."""
        work = [
            step
            for step in self._steps
            if step.name == call.name or (step.name not in _LAYOUT and any(step.origins))
        ]
        if self._results != call.results or len(work) != 1:
            return False
        (step,) = work
        # An operand that the call makes by itself, such as a weight of 1, has no origin.
        is_in_order = all(origins <= {k} for k, origins in enumerate(step.origins))
        return (
            _is_one(step, call.name, call.arguments) and step.dtypes == self._dtypes and is_in_order
        )

    def is_equivalent(self, call: Call) -> bool:
        """Whether it made a primitive that does the call's work, in the same mode."""
        if self._results != call.results:
            return False
        cores = _cores(call)
        is_made = any(_is_one(step, *core) for step in self._steps for core in cores)
        return is_made or call.results[0].size == 0


def _is_one(step: _Step, name: str, arguments: tuple[Any, ...]) -> bool:
    # `repr` tells 0.0 from -0.0, and has NaN equal to itself.
    return step.name == name and repr(step.arguments[: len(arguments)]) == repr(arguments)


def _cores(call: Call) -> list[tuple[str, tuple[Any, ...]]]:
    """The primitives of which an equivalent replay must make one, with their first arguments."""
    match call.name:
        case "AttentionForTraining":
            return [("ScaledDotProductAttention", call.arguments)]
        case "Linear":
            return [("AddMM", call.arguments)]
        case "ScatterAxis" | "ScatterAxisIntoZeros":
            return [("ScatterAxis", call.arguments)]
        case "Scatter" | "SliceUpdate":
            return [(name, call.arguments[:1]) for name in ("Scatter", "SliceUpdate")]
    return [(call.name, ())]
