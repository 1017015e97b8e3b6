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

from ._sizes import expression
from ._translate import example, is_number

aten = torch.ops.aten
_log = logging.getLogger("restride.torch")

_READ_STORAGE = {aten.as_strided, aten.as_strided_copy, aten.as_strided_scatter}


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
    for node in graph.find_nodes(op="call_function", target=aten.sym_size.int):
        formula = expression(example(node))
        if node.args[0].op == "placeholder" or not formula.free_symbols <= symbols.keys():
            continue
        before = node.prev
        with graph.inserting_before(node):
            size = sympy_interp(PythonReferenceAnalysis, symbols, formula)
        node.target, node.args = int, (size.node if isinstance(size, Proxy) else int(formula),)
        while (before := before.next) is not node:
            before.meta["val"] = 0  # marks a step of the formula as a number


def _viewed(node: Node) -> Node | None:
    """The node of which this one is a view."""
    if node.target is operator.getitem:
        return node.args[0] if _viewed(node.args[0]) else None
    return node.args[0] if getattr(node.target, "is_view", False) else None


def _views_to_base(node: Node) -> list[Node]:
    chain = [node]
    while viewed := _viewed(chain[-1]):
        chain.append(viewed)
    return chain


def _keep_aliases(graph: Graph, covered: set[Node]) -> None:
    """Has PyTorch make the views that must share storage, since a region gives copies.

    AOTAutograd reads the strides of outputs that alias an input or each other, and `as_strided`
    reads around its operand. The region keeps its own version of each view.
    """
    outputs = graph.output_node().all_input_nodes
    aliases = collections.Counter(_views_to_base(node)[-1] for node in outputs)
    copies: dict[Node, Node] = {}
    for user in [node for node in graph.nodes if node not in covered and not is_number(node)]:
        reads_storage = getattr(user.target, "overloadpacket", None) in _READ_STORAGE
        for used in user.all_input_nodes:
            *views, base = _views_to_base(used)
            is_shared = user.op == "output" and aliases[base] > 1
            if used in covered and views and (base not in covered or reads_storage or is_shared):
                for view in reversed(views):
                    if view not in copies:
                        with graph.inserting_after(view):
                            copies[view] = graph.node_copy(view, lambda n: copies.get(n, n))
                user.replace_input_with(used, copies[used])
    for node in reversed(graph.nodes):
        if node in covered and not node.users:
            covered.remove(node)
            graph.erase_node(node)
