"""The order of a graph's nodes, and which of them had better run on the host."""

from pytensor.conditional.op import IfElse
from pytensor.graph.basic import Apply, Constant, Variable
from pytensor.graph.fg import FunctionGraph
from pytensor.scalar.basic import ScalarOp
from pytensor.tensor.basic import Nonzero
from pytensor.tensor.elemwise import CAReduce, Elemwise
from pytensor.tensor.shape import Shape, Shape_i
from pytensor.tensor.subtensor import AdvancedSubtensor
from pytensor.tensor.type import discrete_dtypes

from ._host import Implementation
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

    def __init__(self, graph: FunctionGraph, for_host: set[Apply]) -> None:
        self.graph = graph
        self.for_host = for_host
        """The nodes that MLX cannot run."""
        self.implementations: dict[Apply, Implementation] = {}
        """Those of the nodes that have run on the host."""
        self.nodes = _by_stage(graph.toposort(), for_host)
        self.position = {node: position for position, node in enumerate(self.nodes)}
        self.bookkeeping = _bookkeeping(self.nodes)
        """The integer arithmetic that leads to sizes, indices and conditions."""


def _by_stage(nodes: list[Apply], splitters: set[Apply]) -> list[Apply]:
    """Puts off the nodes that split the graph, so that those at one depth share a split."""
    splits = {node: node in splitters or _counts_a_mask(node) for node in nodes}
    stage: dict[Apply | None, int] = {None: 0}
    constants: set[Apply | None] = set()
    for node in nodes:
        stage[node] = max((stage[x.owner] for x in node.inputs), default=0) + splits[node]
        is_fixed = all(isinstance(x, Constant) or x.owner in constants for x in node.inputs)
        if not splits[node] and (is_fixed or _measures_argument(node)):
            constants.add(node)
    # Zeros and the like wait for their first user: across a split they would be unknown arrays.
    needed: dict[Apply | None, int] = {}
    for node in reversed(nodes):
        if node in constants:
            stage[node] = needed.get(node, stage[node])
        due = stage[node] - splits[node]
        for x in node.inputs:
            needed[x.owner] = min(needed.get(x.owner, due), due)
    return sorted(nodes, key=lambda node: (stage[node], not splits[node]))


def _measures_argument(node: Apply) -> bool:
    return isinstance(node.op, Shape | Shape_i) and node.inputs[0].owner is None


def _counts_a_mask(node: Apply) -> bool:
    return isinstance(node.op, Nonzero) or (
        isinstance(node.op, AdvancedSubtensor)
        and any(is_mask(x) and not isinstance(x, Constant) for x in node.inputs[1:])
    )


def _bookkeeping(nodes: list[Apply]) -> set[Apply]:
    wanted: set[Variable] = set()
    found = set()
    for node in reversed(nodes):
        if translation := translation_of(node):
            wanted.update(translation.sizes(node), translation.indices(node))
        if isinstance(node.op, IfElse):
            wanted.update(node.inputs[:1] if wanted.isdisjoint(node.outputs) else node.inputs)
        elif (
            not wanted.isdisjoint(node.outputs)
            and runs_on_numpy(node)
            and all(map(is_discrete, node.inputs))
        ):
            found.add(node)
            wanted.update(node.inputs)
    return found
