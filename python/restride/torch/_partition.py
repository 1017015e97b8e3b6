"""Splits a graph into regions for MLX and the nodes between them, which stay in PyTorch."""

import collections
import logging
import operator
from collections.abc import Callable, Iterator

import torch
from torch.fx import Graph, Node, Proxy
from torch.fx.proxy import GraphAppendingTracer
from torch.utils._sympy.interp import sympy_interp
from torch.utils._sympy.reference import PythonReferenceAnalysis

from ._layout import is_dense, is_view
from ._ops.indices import packet
from ._sizes import expression
from ._translate import example, is_number

aten = torch.ops.aten
_log = logging.getLogger("restride.torch")

_ASK_LAYOUT = {aten.sym_stride, aten.sym_storage_offset}
_ASK_SIZE = {aten.sym_size, aten.sym_numel, *_ASK_LAYOUT}
_READ_STORAGE = {aten.as_strided, aten.as_strided_copy, aten.as_strided_scatter, *_ASK_LAYOUT}


def partition(
    graph: Graph, why_not_covered: Callable[[Node], str | None]
) -> Iterator[tuple[list[Node], list[Node]]]:
    """Each region, with the nodes that PyTorch runs after it. Either list may be empty.

    PyTorch's nodes keep their order, so that random numbers are drawn as in eager mode.
    """
    _detach_sizes(graph)
    covered: set[Node] = set()
    for node in graph.nodes:
        if node.op != "call_function" or is_number(node):
            continue
        if node.target is operator.getitem:
            if node.args[0] in covered:
                covered.add(node)
        elif reason := why_not_covered(node):
            _log.info("%s runs in PyTorch: %s", node.target, reason)
        else:
            covered.add(node)
    _keep_aliases(graph, covered)

    stages = _stages(graph, covered)
    parts: dict[int, tuple[list[Node], list[Node]]] = collections.defaultdict(lambda: ([], []))
    for node, stage in stages.items():
        parts[stage][node not in covered].append(node)
    return (parts[stage] for stage in sorted(parts))


def _stages(graph: Graph, covered: set[Node]) -> dict[Node, int]:
    """Region `k` runs before PyTorch's nodes of stage `k`. Stage -1 has no region."""
    stages: dict[Node, int] = {}
    latest = -1
    for node in graph.nodes:
        is_covered = node in covered
        after = [stages[n] + (is_covered and n not in covered) for n in node.all_input_nodes]
        stages[node] = max(after, default=0 if is_covered else -1)
        if not is_covered and node.op != "get_attr" and not is_number(node):
            stages[node] = latest = max(latest, stages[node])
    # As late as possible, so that views and constants are made in the region that uses them.
    for node in reversed(graph.nodes):
        if node in covered and node.target is not operator.getitem:
            results = [user for user in node.users if user.target is operator.getitem]
            users = [user for result in results for user in result.users] or node.users
            stage = min((stages[user] for user in users), default=stages[node])
            stages.update(dict.fromkeys([node, *results], stage))
    return stages


def _detach_sizes(graph: Graph) -> None:
    """Works sizes out from the graph's inputs, so that asking for one does not end a region."""
    tracer = GraphAppendingTracer(graph)
    symbols = {
        expression(example(node)): Proxy(node, tracer)
        for node in graph.find_nodes(op="placeholder")
        if isinstance(example(node), torch.SymInt)
    }
    for node in [node for node in graph.nodes if packet(node) in _ASK_SIZE and is_number(node)]:
        formula = expression(example(node))
        if node.args[0].op == "placeholder" or not formula.free_symbols <= symbols.keys():
            continue
        before = node.prev
        with graph.inserting_before(node):
            size = sympy_interp(PythonReferenceAnalysis, symbols, formula)
        node.target, node.args = int, (size.node if isinstance(size, Proxy) else int(formula),)
        while (before := before.next) is not node:
            before.meta["val"] = 0  # marks a step of the formula as a number


def _has_foreign_layout(node: Node) -> bool:
    """Ops such as `copy` and `slice_scatter` keep the gaps between their operand's elements."""
    tensor = example(node)
    return is_view(node) or (isinstance(tensor, torch.Tensor) and not is_dense(tensor))


def _chain(node: Node, follows: Callable[[Node], bool]) -> tuple[list[Node], Node]:
    """Goes from first operand to first operand while the test holds. Also gives where that ends."""
    chain = []
    while follows(node) and node.op == "call_function":
        chain.append(node)
        if not node.args or not isinstance(node.args[0], Node):
            break
        node = node.args[0]
    return chain, node


def _keep_aliases(graph: Graph, covered: set[Node]) -> None:
    """Has PyTorch make the views that must share storage, since a region gives dense copies.

    AOTAutograd reads the strides of outputs that alias an input or each other, and `as_strided`
    reads around its operand. The region keeps its own version of each view.
    """
    outputs = graph.output_node().all_input_nodes
    aliases = collections.Counter(_chain(node, is_view)[1] for node in outputs)
    copies: dict[Node, Node] = {}
    for user in [node for node in graph.nodes if node not in covered]:
        reads_storage = packet(user) in _READ_STORAGE
        for used in filter(covered.__contains__, user.all_input_nodes):
            chain, base = _chain(used, _has_foreign_layout if reads_storage else is_view)
            is_shared = user.op == "output" and aliases[base] > 1
            if chain and (base not in covered or reads_storage or is_shared):
                for node in reversed(chain):
                    if node in covered and node not in copies:
                        with graph.inserting_after(node):
                            copies[node] = graph.node_copy(node)
                    if node in copies and (first := node.args[0]) in chain and first in copies:
                        copies[node].update_arg(0, copies[first])
                user.replace_input_with(used, copies[used])
    for node in reversed(graph.nodes):
        if node in covered and not node.users:
            covered.remove(node)
            graph.erase_node(node)
