"""Makes one product of those that the steps of an unrolled loop take with one matrix.

`x[:, t] @ w` need not wait for step `t`, and a launch takes far longer than its few rows do.
"""

import dataclasses
from collections import defaultdict
from collections.abc import Hashable

import mlx.core as mx

from ... import _tf32
from ..capture.graph import Array, Graph, Node, Type
from .constants import before_broadcast
from .products import is_plain_addmm, is_thin

_LEAST_STEPS = 4
_MOST_ROWS = 256
"""A product with more rows keeps a device busy by itself."""
_MOST_BYTES = 32 << 20
"""Of a joined operand and its result, which the loop would have made piece by piece."""


def with_joined_products(graph: Graph) -> Graph:
    """A graph with the same leaves. The one that is given stays as it was written."""
    groups = _groups(graph)
    if not groups:
        return graph
    copies, outputs = _copy(graph)
    for group in groups:
        _join([copies[node] for node in group])
    return Graph(outputs)


def _is_small_product(node: Node) -> bool:
    if node.name != "Matmul" and not is_plain_addmm(node):
        return False
    x, matrix, *addend = (each.type for each in node.inputs)
    # MLX multiplies a single row without TF32.
    fewest_rows = 2 if x.dtype == mx.float32 and _tf32.is_in_use() else 1
    return (
        len(x.shape) == len(matrix.shape) == 2
        and fewest_rows <= x.shape[0] <= _MOST_ROWS
        and mx.issubdtype(x.dtype, mx.floating)
        and not is_thin(node)
        and (not addend or before_broadcast(node.inputs[2]).type.shape[:-1] in ((), (1,)))
    )


def _groups(graph: Graph) -> list[list[Node]]:
    """Products with equally many others before them cannot depend on each other."""
    products = {node for node in graph.nodes if _is_small_product(node)}
    if len(products) < _LEAST_STEPS:
        return []
    through, varied = _gradients_through(graph), _gradients_varying(graph)
    depths = dict.fromkeys(graph.leaves, 0)
    alike = defaultdict(list)
    for node in graph.nodes:
        depth = max((depths[x] for x in node.inputs), default=0) + (node in products)
        depths.update(dict.fromkeys(node.outputs, depth))
        if node in products:
            x, *shared = node.inputs
            # Rows that a gradient leaves out would get its work, and a zero that may meet infinity.
            key = depth, through[node], varied[node], x.type, *map(_identity, shared)
            alike[key].append(node)
    groups = []
    for nodes in alike.values():
        operand, result = nodes[0].inputs[0].type, nodes[0].outputs[0].type
        count = max(_MOST_BYTES // max((operand.size + result.size) * result.dtype.size, 1), 1)
        groups += [nodes[k : k + count] for k in range(0, len(nodes), count)]
    return [group for group in groups if len(group) >= _LEAST_STEPS]


def _identity(x: Array) -> Hashable:
    """Equal for arrays that are one view or cast of one array. Each step makes its own `w.T`."""
    if x.source and x.source.name in ("Transpose", "Broadcast", "AsType"):
        return x.source.name, repr(x.source.arguments), x.type, _identity(x.source.inputs[0])
    return x


def _gradients_through(graph: Graph) -> dict[Node, frozenset[Node]]:
    """For each node, the gradients that flow back through it."""
    through: dict[Node, frozenset[Node]] = defaultdict(frozenset)
    for node in reversed(graph.nodes):
        if node.name == "StopGradient":
            continue
        passed = through[node] | {node} if node.name == "Gradient" else through[node]
        for x in node.inputs:
            if x.source and mx.issubdtype(x.type.dtype, mx.inexact):
                through[x.source] |= passed
    return through


def _gradients_varying(graph: Graph) -> dict[Node, frozenset[Node]]:
    """For each node, the gradients on whose variables it depends."""
    arrays: dict[Array, frozenset[Node]] = defaultdict(frozenset)
    for gradient in (node for node in graph.nodes if node.name == "Gradient"):
        for variable in gradient.inputs[1:]:
            arrays[variable] |= {gradient}
    varied = {}
    for node in graph.nodes:
        inputs = [] if node.name == "StopGradient" else node.inputs
        varied[node] = frozenset[Node]().union(*(arrays[x] for x in inputs))
        for y in node.outputs:
            arrays[y] |= varied[node]
    return varied


def _copy(graph: Graph) -> tuple[dict[Node, Node], list[Array]]:
    """A new node for each, and the new outputs."""
    nodes, arrays = {}, {x: x for x in graph.leaves}
    for node in graph.nodes:
        inputs = [arrays[x] for x in node.inputs]
        nodes[node] = dataclasses.replace(node, inputs=inputs, outputs=[])
        arrays.update((y, nodes[node].result(y.type)) for y in node.outputs)
    return nodes, [arrays[y] for y in graph.outputs]


def _join(products: list[Node]) -> None:
    """Turns each product into its rows of the joined one."""
    x, matrix, *addend = products[0].inputs
    (rows, terms), columns = x.type.shape, matrix.type.shape[1]
    tall, result = (Type(x.type.dtype, (rows * len(products), n)) for n in (terms, columns))
    operand = Node("Concatenate", (0,), [node.inputs[0] for node in products]).result(tall)
    joined = Node("Matmul", (), [operand, matrix]).result(result)
    if addend:
        bias = Node("Broadcast", (result.shape,), [before_broadcast(*addend)]).result(result)
        joined = Node("Add", (), [joined, bias]).result(result)
    for k, node in enumerate(products):
        node.name, node.inputs, node.origin = "Slice", [joined], None
        node.arguments = ([k * rows, 0], [(k + 1) * rows, columns], [1, 1])
