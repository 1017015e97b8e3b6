"""Gives each `mx.checkpoint` that restride differentiates a second copy of its work.

The gradient goes through the copy, whose operands pass an `mx.depends`. No rewrite sees through
that, so the copy is not merged with the first pass, and nothing of the first pass is kept.
"""

import dataclasses
from typing import Any

import mlx.core as mx

from ..capture.graph import Array, Graph, Node
from ..fallback import Unsupported


def with_recomputation(graph: Graph) -> Graph:
    gradients = [node for node in graph.nodes if node.name == "Gradient"]
    differentiated = Graph([node.inputs[0] for node in gradients]).nodes
    if not any(node.name == "Checkpoint" for node in differentiated):
        return graph
    varied = {variable for node in gradients for variable in node.inputs[1:]}
    for node in differentiated:
        if not varied.isdisjoint(node.inputs):
            varied.update(node.outputs)
            if node.name == "Checkpoint":
                _recompute(node, varied)
    return Graph(graph.outputs)


def _join_gradients(*arguments: mx.array) -> Any:
    """The arguments, with gradients that wait for each other.

    Otherwise MLX may leave those of the weights until last, and keep what they are made of.
    """
    identity: Any = mx.custom_function(lambda *arguments: list(arguments))
    identity.vjp(lambda _, cotangents, results: mx.depends(cotangents, []))
    return identity(*arguments)


def _recompute(checkpoint: Node, varied: set[Array]) -> None:
    """Its inputs are the function's arguments, and then a `stop_gradient` of each result."""
    count = len(checkpoint.outputs)
    arguments = list(dict.fromkeys(checkpoint.inputs[:-count]))
    results = [y.source.inputs[0] if y.source else y for y in checkpoint.inputs[-count:]]

    barrier = Node("Depends", (), [*arguments, *results])
    copies = {x: barrier.result(x.type) for x in arguments}
    wanted = [x for x in arguments if x in varied and mx.issubdtype(x.type.dtype, mx.inexact)]
    join = Node("JoinGradients", (), wanted, function=_join_gradients)
    likes = [join.result(x.type) for x in wanted] if len(wanted) > 1 else wanted
    passed = Node("WithGradientsOf", (), [*(copies[x] for x in wanted), *likes])
    copies |= {x: passed.result(x.type) for x in wanted}

    def copy_of(x: Array) -> Array:
        if x in varied and x not in copies:  # MLX gives no gradient to what is closed over.
            return Node("StopGradient", (), [x]).result(x.type)
        return copies.get(x, x)

    for node in Graph(results, until=arguments).nodes:
        if node.name in ("Collective", "Gradient"):
            raise Unsupported(
                "restride.grad meets a collective or another restride.grad in an `mx.checkpoint`",
                "Use `mx.grad` or `nn.value_and_grad` under restride.compile",
            )
        if any(x in copies for x in node.inputs):
            again = dataclasses.replace(node, inputs=[*map(copy_of, node.inputs)], outputs=[])
            for y in node.outputs:
                copies.setdefault(y, again.result(y.type))
    checkpoint.name, checkpoint.inputs = "WithGradientsOf", [*results, *map(copy_of, results)]
