"""Makes the primitives that the optimizer does not know again.

Any primitive can be applied as it was captured. A public call serves where that gains something:
it works on fewer rows, and `mx.compile` merges it with the same call inside its vjp.
"""

import functools
from collections.abc import Callable
from typing import Any

import mlx.core as mx

from ...capture.graph import Array, Node, Type
from ...capture.internals import Primitive
from ..constants import before_broadcast, before_transpose, uniform_value
from . import elementwise, fast, indexing, products, whole
from .call import Call
from .quantized import dense_if_tall
from .trial import Trial

_FILES = (elementwise, fast, indexing, products, whole)
_SAME = {name: replay for file in _FILES for name, replay in file.SAME.items()}
"""Replays that must make the very same primitive. MLX is asked whether they do."""
_EQUIVALENT = {name: replay for file in _FILES for name, replay in file.EQUIVALENT.items()}
"""Replays that may give the same elements by other primitives."""

_BROADCASTS_FROM = {
    "AddMM": 2,
    "Linear": 2,
    "ScaledDotProductAttention": 3,
    "AttentionForTraining": 3,
}
"""The first operand that a call broadcasts by itself."""


def call_for(node: Node) -> tuple[Call, list[Array]]:
    """The call that replays the node, and its operands."""
    name, operands = node.name, node.inputs
    if name == "ScatterAxis" and node.arguments[0] == 0 and uniform_value(operands[0]) == 0:
        name, operands = "ScatterAxisIntoZeros", operands[1:]
    if (
        name == "AddMM"
        and len(operands[1].type.shape) == 2
        and (weight := before_transpose(operands[1]))
    ):
        name, operands = "Linear", [operands[0], weight, operands[2]]
    # A repeated number that is passed as a number can be fused, and is never laid out.
    first = 0 if name in elementwise.NAMES else _BROADCASTS_FROM.get(name, len(operands))
    compact = [*operands[:first], *map(before_broadcast, operands[first:])]
    results = tuple(y.type for y in node.outputs)
    if first > 0 or any(x.type.shape == results[0].shape for x in compact):
        operands = compact
    return Call(name, node.arguments, results), operands


def function_for(call: Call, operands: list[Type], *, opens: bool) -> Callable[..., Any] | None:
    """The public call, if there is one and a trial shows that it does what was captured.

    With `opens`, it may give the same product by faster calls.
    """
    replay = _SAME.get(call.name) or _EQUIVALENT.get(call.name)
    if replay is None:
        return None
    function: Callable[..., Any] = functools.partial(replay, call)
    try:
        trial = Trial(function, operands)
    except ValueError:  # MLX's vjps make primitives that its public calls refuse to.
        return None
    if not (trial.is_same(call) if call.name in _SAME else trial.is_equivalent(call)):
        return None
    is_affine_product = call.name == "QuantizedMatmul" and call.arguments[2] == 0
    if opens and is_affine_product and mx.default_device().type == mx.gpu:
        return functools.partial(dense_if_tall, call, function)
    return function


def as_captured(node: Node) -> Callable[..., Any]:
    """A function of the node's own inputs."""
    if (function := node.function) is None:
        assert node.origin is not None
        types = [y.type for y in node.outputs]
        if node.name != "AttentionForTraining":
            return Primitive(node.origin(), types)
        both = Primitive(node.origin(), [*types, Type(mx.float32, (*types[0].shape[:-1], 1))])
        return lambda *operands: both(*operands)[0]
    if node.name == "Collective":
        return lambda x, *earlier: function(mx.depends([x], list(earlier))[0] if earlier else x)
    return function


def title(node: Node) -> str:
    """What the node is called in emitted code."""
    return str(node.arguments[0]) if node.name == "Opaque" else node.name
