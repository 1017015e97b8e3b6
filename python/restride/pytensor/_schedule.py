"""The order of a graph's nodes, and which of them had better run on the host."""

from pytensor.graph.basic import Apply, Constant, Variable
from pytensor.graph.fg import FunctionGraph
from pytensor.scalar.basic import ScalarOp
from pytensor.tensor.basic import Nonzero
from pytensor.tensor.elemwise import CAReduce, Elemwise
from pytensor.tensor.subtensor import AdvancedSubtensor
from pytensor.tensor.type import discrete_dtypes

from ._registry import translation_of


def is_discrete(variable: Variable) -> bool:
    """Whether it holds integers or truth values."""
    return getattr(variable.type, "dtype", None) in discrete_dtypes


def is_mask(variable: Variable) -> bool:
    return getattr(variable.type, "dtype", None) == "bool"


def runs_on_numpy(node: Apply) -> bool:
    """Whether the op is one whose Python implementation is a plain call of NumPy."""
    if isinstance(node.op, Elemwise):
        return len(node.inputs) + len(node.outputs) <= 32  # the most that its `perform` takes
    return isinstance(node.op, CAReduce | ScalarOp) or translation_of(node) is not None


class Schedule:
    """What is worked out once for a graph, whatever its calls."""

    def __init__(self, graph: FunctionGraph) -> None:
        self.graph = graph
        self.nodes = _by_stage(graph.toposort())
        self.position = {node: position for position, node in enumerate(self.nodes)}
        self.last_use = {x: self.position[node] for node in self.nodes for x in node.inputs}
        self.last_use.update(dict.fromkeys(graph.outputs, len(self.nodes)))
        self.bookkeeping = _bookkeeping(self.nodes)
        """The integer arithmetic that leads to sizes and indices."""


def _by_stage(nodes: list[Apply]) -> list[Apply]:
    """Puts off the nodes that split the graph, so that those at one depth share a split."""
    stage: dict[Apply | None, int] = {None: 0}
    for node in nodes:
        splits = isinstance(node.op, Nonzero) or (
            isinstance(node.op, AdvancedSubtensor)
            and any(is_mask(x) and not isinstance(x, Constant) for x in node.inputs[1:])
        )
        stage[node] = max((stage[x.owner] for x in node.inputs), default=0) + splits
    return sorted(nodes, key=stage.__getitem__)


def _bookkeeping(nodes: list[Apply]) -> set[Apply]:
    wanted: set[Variable] = set()
    found = set()
    for node in reversed(nodes):
        if translation := translation_of(node):
            wanted.update(translation.sizes(node), translation.indices(node))
        if (
            not wanted.isdisjoint(node.outputs)
            and runs_on_numpy(node)
            and all(map(is_discrete, node.inputs))
        ):
            found.add(node)
            wanted.update(node.inputs)
    return found
