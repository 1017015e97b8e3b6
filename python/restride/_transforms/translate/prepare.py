"""Changes to a graph that need more than one node in view."""

import itertools
from collections import defaultdict

import mlx.core as mx

from ..capture.graph import Array, Graph, Node
from . import replay
from .checkpoints import with_recomputation
from .constants import RESHAPES, before_transpose, index_sequence, uniform_value
from .indexing import COMBINE
from .products import is_plain_addmm


def prepared(graph: Graph, *, exact: bool) -> Graph:
    """The graph with the same leaves, made ready for translation node by node."""
    graph = with_recomputation(graph)
    readers = defaultdict(list)
    for node in graph.nodes:
        for x in node.inputs:
            readers[x].append(node)
    for y in graph.outputs:
        readers[y].append(Node("Output", (), [y]))
    for node in graph.nodes:
        if not exact and is_plain_addmm(node) and _is_mostly_unread(node, readers):
            _split_addmm(node)
        elif not exact and node.name == "Reshape":
            _unscatter_strided_gradient(node)
        elif node.name == "GatherMM" and (weights := before_transpose(node.inputs[1])):
            _take_untransposed(node, weights)
        elif node.name == "ScaledDotProductAttention" and _has_unread_result(node, readers):
            # The second result is for MLX's own vjp, which makes it again.
            node.name, node.outputs = "AttentionForTraining", node.outputs[:1]
    return Graph(_with_collectives_in_order(graph))


def _has_unread_result(node: Node, readers: dict[Array, list[Node]]) -> bool:
    return len(node.outputs) == 2 and not readers[node.outputs[1]]


def _is_mostly_unread(node: Node, readers: dict[Array, list[Node]]) -> bool:
    """Whether all that happens to the result is that at most half of it is picked out."""
    y = node.outputs[0]
    while len(readers[y]) == 1 and readers[y][0].name in RESHAPES:
        y = readers[y][0].outputs[0]
    if any(reader.name not in ("Slice", "Gather") for reader in readers[y]):
        return False
    return 2 * sum(reader.outputs[0].type.size for reader in readers[y]) <= y.type.size


def _split_addmm(node: Node) -> None:
    """Gives up the fused sum, so that a slice can move through the product."""
    a, b, c = node.inputs
    product = Node("Matmul", (), [a, b]).result(node.outputs[0].type)
    node.name, node.arguments, node.inputs = "Add", (), [product, c]


def _take_untransposed(node: Node, weights: Array) -> None:
    """Where MLX's vjp sees the transpose, it lays the gradient out as the experts' weights are."""
    product = replay.as_captured(node)
    node.name, node.inputs[1] = "GatherMMTransposed", weights
    node.function = lambda x, weights, *indices: product(x, weights.swapaxes(-1, -2), *indices)


def _unscatter_strided_gradient(reshape: Node) -> None:
    """MLX's gradient of `as_strided` scatters by a strided range. The builder's uses slices."""
    scatter, result = reshape.inputs[0].source, reshape.outputs[0].type
    if not scatter or scatter.name != "Scatter" or len(scatter.inputs) != 3:
        return
    zeros, index, update = scatter.inputs
    while index.source and index.source.name == "Reshape":
        index = index.source.inputs[0]
    if (
        not (view := index.source)
        or view.name != "AsStrided"
        or COMBINE[scatter.arguments[0]] != "add"
        or not mx.issubdtype(result.dtype, mx.floating)
        or (zeros.type.shape, update.type.size) != ((result.size,), index.type.size)
        or uniform_value(zeros) != 0
        or index_sequence(view.inputs[0]) != range(result.size)
    ):
        return
    shape, strides, offset = view.arguments
    reaches = [(length - 1) * stride for length, stride in zip(shape, strides, strict=True)]
    ends = (offset + sum(pick(reach, 0) for reach in reaches) for pick in (min, max))
    if all(0 <= end < result.size for end in ends):
        reshape.name, reshape.arguments, reshape.inputs = (
            "StridedPullback",
            view.arguments,
            [update],
        )


def _with_collectives_in_order(graph: Graph) -> list[Array]:
    """Makes each collective wait for the one called before it, and each output for those that it
    came from. Then no rewrite can drop one, or run them in another order on another rank."""
    collectives = [node for node in graph.nodes if node.name == "Collective"]
    if not collectives:
        return graph.outputs
    collectives.sort(key=lambda node: node.arguments)
    positions = {node: k for k, node in enumerate(collectives)}
    latest = dict.fromkeys(graph.leaves, -1)
    for node in graph.nodes:
        position = max([positions.get(node, -1), *(latest[x] for x in node.inputs)])
        latest.update(dict.fromkeys(node.outputs, position))
    for earlier, node in itertools.pairwise(collectives):
        done = earlier.outputs[0]
        # An earlier translation has left its own link.
        node.inputs[1:] = [Node("StopGradient", (), [done]).result(done.type)]

    def after_collectives(y: Array) -> Array:
        if latest[y] < 0 or y.source in positions:
            return y
        return Node("Depends", (), [y, collectives[latest[y]].outputs[0]]).result(y.type)

    return [after_collectives(y) for y in graph.outputs]
