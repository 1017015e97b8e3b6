"""Sorts constant observations by the groups that they belong to, as in a hierarchical model.

The order of observations does not matter where they are only summed, or added to their groups.
So they become a matrix with one group in each row. `effect[group]` is then read once for a row, and
its gradient is a row's sum, where each observation had a gather and a scatter of its own.
"""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
import pytensor.tensor as pt
from pytensor.graph.basic import Apply, Constant, Variable
from pytensor.graph.fg import FunctionGraph
from pytensor.tensor.elemwise import Elemwise
from pytensor.tensor.math import All, Any, Sum
from pytensor.tensor.subtensor import AdvancedIncSubtensor, AdvancedSubtensor

# Fewer observations take less time than the further launch does.
_MIN_OBSERVATIONS = 1 << 15
# A wide row has less to do at its end, and a narrow one needs less filling up.
_WIDTHS = (1024, 512, 256, 128, 64)
_MOST_PLACES = 1.1


class _Rows(NamedTuple):
    order: np.ndarray
    """The observation at each place. A row is filled up with copies of its last one."""
    counts: np.ndarray
    """How many places of each row are not such copies."""


def sort_by_group(graph: FunctionGraph) -> None:
    """Rewrites each set of observations whose groups are large enough."""
    by_length: dict[int, list[Apply]] = defaultdict(list)
    points: set[Variable] = set()
    for node in graph.toposort():
        vectors = _observed(node)
        lengths = {x.type.shape[0] or 0 for x in vectors}
        are_points = all(x in points or isinstance(x, Constant) for x in vectors)
        if are_points and len(lengths) == 1 and (length := lengths.pop()) >= _MIN_OBSERVATIONS:
            by_length[length].append(node)
            points.update(node.outputs if _gives_points(node) else ())
    for nodes in by_length.values():
        inside = set(nodes)
        results = [x for node in nodes if _gives_points(node) for x in node.outputs]
        is_closed = all(user in inside for x in results for user, _ in graph.clients[x])
        labels = dict.fromkeys(x for node in nodes for x in _labels(node))
        if is_closed and labels and (rows := _rows([x.data for x in labels])):
            _replace(graph, nodes, rows)


def _labels(node: Apply) -> list[Variable]:
    """The indices of a gather or an adding scatter, if each of its axes has constant integers."""
    if isinstance(node.op, AdvancedSubtensor):
        indices = node.inputs[1:]
    elif isinstance(node.op, AdvancedIncSubtensor):
        adds_all = not (node.op.set_instead_of_inc or node.op.ignore_duplicates)
        indices = node.inputs[2:] if adds_all else []
    else:
        return []
    is_plain = node.op.idx_list == tuple(range(node.inputs[0].type.ndim))
    are_known = all(isinstance(x, Constant) and x.data.dtype.kind in "iu" for x in indices)
    return indices if is_plain and are_known else []


def _observed(node: Apply) -> list[Variable]:
    """The inputs that have an element for each observation, if the op can take them in rows."""
    if isinstance(node.op, Elemwise | Sum | All | Any):
        vectors = [x for x in node.inputs if x.type.shape != (1,)]
        # A reduction may have no axis.
        if not isinstance(node.op, Elemwise) and node.outputs[0].type.ndim:
            return []
    elif (vectors := _labels(node)) and isinstance(node.op, AdvancedIncSubtensor):
        vectors = node.inputs[1:]
    return vectors if all(x.type.ndim == 1 for x in vectors) else []


def _gives_points(node: Apply) -> bool:
    return isinstance(node.op, Elemwise | AdvancedSubtensor)


def _rows(labels: list[np.ndarray]) -> _Rows | None:
    order = np.lexsort(labels)
    changes = np.any([x[order][1:] != x[order][:-1] for x in labels], axis=0)
    ends = np.append(np.flatnonzero(changes) + 1, len(order))
    sizes = np.diff(ends, prepend=0)
    for width in _WIDTHS:
        heights = -(-sizes // width)
        if heights.sum() * width <= _MOST_PLACES * len(order):
            starts = np.concatenate([*map(np.arange, ends - sizes, ends, [width] * len(ends))])
            counts = np.minimum(np.repeat(ends, heights) - starts, width)[:, None]
            return _Rows(order[starts[:, None] + np.minimum(np.arange(width), counts - 1)], counts)
    return None


def _replace(graph: FunctionGraph, nodes: list[Apply], rows: _Rows) -> None:
    matrices: dict[Variable, Variable] = {}
    labels = {x: pt.constant(x.data[rows.order[:, 0]]) for node in nodes for x in _labels(node)}
    places = pt.arange(rows.order.shape[1], dtype="int32")[None]
    is_own = places < pt.constant(rows.counts.astype(np.int32))

    def matrix(x: Variable) -> Variable:
        if x not in matrices:
            matrices[x] = x[None] if x.type.shape == (1,) else pt.constant(x.data[rows.order])
        return matrices[x]

    def row_sums(x: Variable, dtype: str) -> Variable:
        return pt.switch(is_own, matrix(x).astype(dtype), np.zeros((), dtype)).sum(1, dtype=dtype)

    # A node is rebuilt from its present inputs, which an earlier replacement may have changed.
    for node in nodes:
        op, first, result = node.op, node.inputs[0], node.outputs[0]
        if isinstance(op, Elemwise):
            outputs = op.make_node(*map(matrix, node.inputs)).outputs
            matrices.update(zip(node.outputs, outputs, strict=True))
        elif isinstance(op, AdvancedSubtensor):
            matrices[result] = op(first, *map(labels.get, _labels(node)))[:, None]
        elif isinstance(op, AdvancedIncSubtensor):
            sums = row_sums(node.inputs[1], result.type.dtype)
            graph.replace(result, op(first, sums, *map(labels.get, _labels(node))))
        elif isinstance(op, Sum):
            dtype = first.type.dtype if first.type.dtype == result.type.dtype else op.acc_dtype
            graph.replace(result, op(row_sums(first, dtype)))
        else:
            graph.replace(result, op(op.clone(axis=1)(matrix(first))))
