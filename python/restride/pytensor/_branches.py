"""Which nodes a call needs, where the graph has `ifelse`s."""

from collections.abc import Callable, Iterator, Sequence

from pytensor.conditional.op import IfElse
from pytensor.graph.basic import Apply, Variable
from pytensor.graph.fg import FunctionGraph, Output


class Walk:
    """Goes through the nodes, and puts off those of a branch until it is known to be taken."""

    def __init__(self, graph: FunctionGraph, nodes: Sequence[Apply]) -> None:
        self._graph, self._nodes = graph, nodes
        self._done: set[Apply | None] = {None}
        self._remaining = set(nodes)
        self.branches: dict[Apply, list[Variable]] = {}
        """The inputs that each `ifelse` so far has chosen."""

    def nodes(self, is_true: Callable[[Variable], bool]) -> Iterator[Apply]:
        """Conditions are asked for last, so that those at one depth share a wait."""
        while self._remaining:
            certain, undecided = self._needed(self._certain_inputs), []
            for node in self._nodes:
                inputs = self._certain_inputs(node)
                if node not in certain or not self._done.issuperset(x.owner for x in inputs):
                    continue
                if isinstance(node.op, IfElse) and node not in self.branches:
                    undecided.append(node)
                    continue
                yield node
                self._done.add(node)
                self._remaining.remove(node)
            for node in undecided:
                first = 1 if is_true(node.inputs[0]) else 1 + node.op.n_outs
                self.branches[node] = node.inputs[first : first + node.op.n_outs]
            self._remaining = self._needed(lambda node: self.branches.get(node, node.inputs))

    def is_live(self, variable: Variable) -> bool:
        """Whether the current node or a later one may read it."""
        clients = self._graph.clients.get(variable, ())
        return any(x in self._remaining or isinstance(x.op, Output) for x, _ in clients)

    def _certain_inputs(self, node: Apply) -> list[Variable]:
        is_ifelse = isinstance(node.op, IfElse)
        return self.branches.get(node, node.inputs[:1]) if is_ifelse else node.inputs

    def _needed(self, inputs_of: Callable[[Apply], list[Variable]]) -> set[Apply]:
        """The nodes between those that are done and the outputs."""
        found: set[Apply] = set()
        stack = [x.owner for x in self._graph.outputs]
        while stack:
            if (node := stack.pop()) not in self._done and node not in found:
                found.add(node)
                stack += [x.owner for x in inputs_of(node)]
        return found
