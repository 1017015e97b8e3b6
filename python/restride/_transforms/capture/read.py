"""Reads the graph behind lazy arrays, without running the function that made them again.

`mx.export_function` gives types and arguments, but first drops `stop_gradient` and copies, and
merges equal nodes. The outline has all of those. Walking the two side by side gives the whole.
"""

import re
from collections.abc import Sequence
from typing import Any

import mlx.core as mx

from ..fallback import Unsupported
from ..tracing import has_elements
from .graph import Array, Graph, Node, Type
from .outline import Box, outline
from .outside import OPAQUE, evaluate_closed_over, opaque_results
from .recording import StandIn
from .signatures import checked_arguments, may_differ_in_type

_DROPPED = ("Copy", "StopGradient")

_UNDER_MLX = "under a transform of MLX's; use restride.grad or restride.value_and_grad"

# The exporter refuses these, or worse: it reads a `Sum AllReduce` as if it were a `Reduce`.
_OBSTACLES = {
    r".* (AllReduce|ReduceScatter)|AllGather": (
        "a collective that was not called as `mx.distributed.NAME` under restride.compile"
    ),
    r"Send|Recv": "`mx.distributed.send` or `recv`",
    r"CustomTransforms": "`mx.custom_function` or `mx.checkpoint`",
    r"ScaledDotProductAttentionVJP": f"fused attention {_UNDER_MLX}",
    r"Contiguous": "`mx.contiguous` where it cannot be recorded",
    r"CrossEntropy.*": f"fused cross entropy {_UNDER_MLX}",
    OPAQUE.pattern: (
        "a custom kernel, or an array from outside that has not been evaluated; "
        "call `mx.eval` on such an array"
    ),
}
_OBSTACLE = re.compile("|".join(_OBSTACLES))

_MAX_TABLE = 4096
"""The most elements in a closed-over array of indices that the optimizer gets to see."""


def read(
    outputs: list[mx.array],
    stand_ins: Sequence[StandIn] = (),
    *,
    inputs: Sequence[mx.array] = (),
    tables: bool = True,
    holder: object = None,
) -> Graph:
    """The graph of the outputs, back to `inputs` and to the arrays that no primitive makes.

    Of the latter, single numbers become constants, and with `tables` short integer arrays too.
    `holder` leads to the arrays that the outputs close over.
    """
    (root,) = mx.depends([mx.array(0.0)], outputs)
    calls = {f"call{k}": each for k, each in enumerate(stand_ins)}
    known = {f"input{k}": x for k, x in enumerate(inputs)}
    named = {"root": root, **known, **{name: call.anchor for name, call in calls.items()}}
    boxes = outline(named)
    if opaque_results(boxes):
        evaluate_closed_over(root, inputs, holder)
        boxes = outline(named)
    _refuse_obstacles(boxes)
    records: list[Any] = []
    mx.export_function(records.append, lambda: root)
    reader = _Reader(boxes, records, calls, known, tables)
    return _with_whole_gradients(Graph(reader.read("root")))


def _with_whole_gradients(graph: Graph) -> Graph:
    """Makes the parts of each recorded gradient the results of one node."""
    for node in graph.nodes:
        if node.name == "Gradient":
            node.outputs = []
            for variable in node.inputs[1:]:
                variable.elements = None  # No rule may take it for a constant.
                node.result(variable.type)
        elif node.name == "GradientPart" and (whole := node.inputs[0].source):
            (position,), (part,) = node.arguments, node.outputs
            whole.outputs[position], part.source = part, whole
    return Graph(graph.outputs)


def _refuse_obstacles(boxes: dict[str, Box]) -> None:
    for label in sorted({box.label for box in boxes.values()}, reverse=True):
        if _OBSTACLE.fullmatch(label):
            what = next(text for names, text in _OBSTACLES.items() if re.fullmatch(names, label))
            raise Unsupported(f"it uses {what}")


class _Reader:
    def __init__(
        self,
        boxes: dict[str, Box],
        records: list[Any],
        calls: dict[str, StandIn],
        known: dict[str, mx.array],
        tables: bool,
    ) -> None:
        self.boxes, self.calls, self.known, self.tables = boxes, calls, known, tables
        headers = {record["type"]: record for record in records}
        self.constants = dict(headers["constants"]["constants"])
        self.primitives = {
            name: record
            for record in records
            if record["type"] == "primitive"
            for name, _, _ in record["outputs"]
        }
        self.root = headers["outputs"]["outputs"][0][0]
        self.arrays: dict[str, Array] = {}
        self.used: set[int] = set()
        self.unlinked: list[tuple[list[Array], list[str], list[Any]]] = []

    def read(self, root: str) -> list[Array]:
        outputs: list[Array] = []
        exported = self.primitives[self.root]["inputs"]
        self.unlinked.append((outputs, self.boxes[root].inputs[1:], exported[1:]))
        while self.unlinked:
            operands, drawn, exported = self.unlinked.pop()
            operands += [self.array(*pair) for pair in zip(drawn, exported, strict=True)]
        return outputs

    def array(self, drawn: str, exported: Any) -> Array:
        """The array with this name in the outline. Its node gets its inputs later."""
        if drawn in self.arrays:
            return self.arrays[drawn]
        name, shape, dtype = exported
        type = Type(dtype, tuple(shape))
        box = self.boxes.get(drawn)
        if drawn in self.known:
            self.arrays[drawn] = Array(type, leaf=self.known[drawn])
        elif box is None:
            self.arrays[drawn] = self.leaf(self.constants[name], type)
        elif box.label in _DROPPED:
            node = Node(box.label, (), [])
            self.arrays[drawn] = node.result(type)
            self.unlinked.append((node.inputs, box.inputs, [exported]))
        else:
            self.primitive(box, self.primitives[name])
        return self.arrays[drawn]

    def primitive(self, box: Box, record: Any) -> None:
        first = 0
        if call := self.calls.get(box.outputs[0]):
            node = Node(call.name, call.arguments, [], function=call.function)
            first = 1
        elif box.label == "Depends" and self.calls:
            raise Unsupported("it mixes `mx.depends` with calls that MLX cannot export")
        else:
            node = Node(record["name"], checked_arguments(record, box.label), [])
            if id(record) in self.used and may_differ_in_type(node.name, node.arguments):
                raise Unsupported(f"it uses {node.name} twice on one array, and MLX exports one")
            self.used.add(id(record))
        for drawn, (_, shape, dtype) in zip(box.outputs, record["outputs"], strict=True):
            self.arrays[drawn] = node.result(Type(dtype, tuple(shape)))
        self.unlinked.append((node.inputs, box.inputs[first:], record["inputs"][first:]))

    def leaf(self, leaf: mx.array, type: Type) -> Array:
        """Equal scalars get one `leaf` from the exporter, and are told apart by the outline."""
        is_table = self.tables and mx.issubdtype(type.dtype, mx.integer)
        is_known = 0 < type.size <= (_MAX_TABLE if is_table else 1) and has_elements(leaf)
        return Array(type, None, leaf, leaf.tolist() if is_known else None)
