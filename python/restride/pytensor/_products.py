"""Gives back to long products the sharing that PyTensor's canonical form loses.

PyTensor flattens `a*b`, `a*b*c`, `a*b*c*d` and so on into separate products, as in the gradient of
an unrolled recurrence. Computed as they stand, n of them take n²/2 multiplications.
"""

from collections import Counter
from collections.abc import Hashable, Mapping
from itertools import groupby
from typing import NamedTuple

import numpy as np
import pytensor.tensor as pt
from pytensor.graph.basic import Apply, Constant, Variable
from pytensor.graph.fg import FunctionGraph
from pytensor.graph.traversal import ancestors
from pytensor.scalar.basic import Mul
from pytensor.tensor.elemwise import Elemwise
from pytensor.tensor.type import float_dtypes

# Fewer partial products than this are cheaper one by one than stacked and scanned.
_MIN_RUN = 8
_MAX_DEPTH = 8


def _op(node: Apply) -> type:
    return type(getattr(node.op, "scalar_op", node.op))


def most_shared_first(
    graph: FunctionGraph, node: Apply, position: Mapping[Apply, int]
) -> list[Variable]:
    """The terms of a sum or a product, in an order that starts as its neighbours' orders do."""
    return sorted(node.inputs, key=lambda x: (-_uses(graph, node, x), position.get(x.owner, -1)))


def _uses(graph: FunctionGraph, node: Apply, x: Variable) -> int:
    return sum(_op(client) is _op(node) for client, _ in graph.clients[x])


def scan_products(graph: FunctionGraph) -> None:
    """Makes the products that start as the longest does the rows of one `cumprod`."""
    position = {node: k for k, node in enumerate(graph.toposort())}
    products = [node for node in position if isinstance(node.op, Elemwise) and _op(node) is Mul]
    longest = max(products, key=lambda node: len(node.inputs), default=None)
    if longest is None or len(longest.inputs) < _MIN_RUN:
        return
    like = longest.outputs[0].type
    factors = [x for x in most_shared_first(graph, longest, position) if x.type == like]
    # Where the order is free, the odd factors go first, so that those of one kind stay together.
    kinds = Counter(x.owner and x.owner.op for x in factors)
    factors.sort(key=lambda x: (-_uses(graph, longest, x), kinds[x.owner and x.owner.op]))
    # A product from which a factor is computed cannot wait for the scan.
    upstream = set(ancestors(factors))
    found = (_as_run(node, factors) for node in products if node.outputs[0].type == like)
    runs = [run for run in found if run and run.product not in upstream]
    # The first step of a loop has the longest product, so this is the order of the gradient's rows.
    runs = sorted(runs, key=lambda run: run.length)[::-1]
    if len({run.length for run in runs}) < _MIN_RUN or like.dtype not in float_dtypes:
        return

    rows = pt.cumprod(_stacked(graph, factors[: runs[0].length]), axis=0)
    scales = np.array([run.scale for run in runs], like.dtype).reshape(-1, *[1] * like.ndim)
    rows = rows[[run.length - 1 for run in runs]] * scales
    graph.replace_all([(run.product, rows[k]) for k, run in enumerate(runs)])


class _Run(NamedTuple):
    """A product of the first `length` factors and a number."""

    product: Variable
    length: int
    scale: float


def _as_run(node: Apply, factors: list[Variable]) -> _Run | None:
    numbers = [x for x in node.inputs if isinstance(x, Constant) and x.data.size == 1]
    arrays = Counter(node.inputs) - Counter(numbers)
    length = arrays.total()
    if length == 0 or len(numbers) > 1 or arrays != Counter(factors[:length]):
        return None
    return _Run(node.outputs[0], length, numbers[0].data.item() if numbers else 1)


def _stacked(graph: FunctionGraph, rows: list[Variable], depth: int = 0) -> Variable:
    """`stack(rows)`, where neighbours that one op makes, for one use, are made by one call."""

    def maker(x: Variable) -> Hashable:
        node = x.owner
        if depth == _MAX_DEPTH or node is None or not isinstance(node.op, Elemwise):
            return None
        if len(node.outputs) > 1 or (depth > 0 and len(graph.clients[x]) > 1):
            return None
        return node.op, *(y if isinstance(y, Constant) else y.type for y in node.inputs)

    blocks = []
    for key, neighbours in groupby(rows, maker):
        group = list(neighbours)
        if key is None or len(group) < _MIN_RUN:
            blocks.append(pt.stack(group))
            continue
        columns = map(list, zip(*(x.owner.inputs for x in group), strict=True))
        operands = [
            column[0] if isinstance(column[0], Constant) else _stacked(graph, column, depth + 1)
            for column in columns
        ]
        blocks.append(group[0].owner.op(*operands))
    return pt.concatenate(blocks)
