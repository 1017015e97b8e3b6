"""Reads the graph behind lazy arrays, without running the function that made them again.

`mx.export_function` gives types and arguments, but first drops `stop_gradient` and copies, and
merges equal nodes. The outline has all of those. Walking the two side by side gives the whole.
A primitive that restride does not know, or that is on another stream, becomes an `Opaque` node.
"""

import functools
import re
from collections.abc import Collection, Hashable, Sequence
from typing import Any

import mlx.core as mx

from ..fallback import Unsupported
from ..tracing import has_elements
from . import internals
from .graph import Array, Graph, Node, Type
from .handles import Handles
from .outline import Box, root_of
from .recording import GUARD, Recording
from .signatures import STATELESS, checked_arguments, is_exported, may_differ_in_type

_DROPPED = ("Copy", "StopGradient")

COMMUNICATION = re.compile(r".* (AllReduce|ReduceScatter)|AllGather|Send|Recv")
"""These must run in the order of their calls, which a graph does not show."""

_MAX_TABLE = 4096
"""The most elements in a closed-over array of indices that the optimizer gets to see."""


def read(
    outputs: list[mx.array],
    recording: Recording | None = None,
    *,
    inputs: Sequence[mx.array] = (),
    tables: bool = True,
) -> Graph:
    """The graph of the outputs, back to `inputs` and to the arrays that no primitive makes.

    Of the latter, single numbers become constants, and with `tables` short integer arrays too.
    """
    recording = recording or Recording(is_compiling=False)
    hidden: set[str] = set()
    while True:
        try:
            reader = _Reader(outputs, recording, inputs, tables, hidden)
            return _with_whole_gradients(Graph(reader.read()))
        except _WronglyMerged as merged:
            hidden.add(merged.args[0])


class _WronglyMerged(Exception):
    """The exporter took two primitives with this label for one, though their types may differ."""


def _with_whole_gradients(graph: Graph) -> Graph:
    """Makes the parts of each recorded gradient the results of one node."""
    if not any(node.name == "Gradient" for node in graph.nodes):
        return graph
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


class _Reader:
    def __init__(
        self,
        outputs: list[mx.array],
        recording: Recording,
        inputs: Sequence[mx.array],
        tables: bool,
        hidden: Collection[str],
    ) -> None:
        self.recording, self.tables = recording, tables
        self.calls = {f"call{k}": each for k, each in enumerate(recording.stand_ins)}
        self.known = {f"input{k}": x for k, x in enumerate(inputs)}
        named = {"root": root_of(outputs), "guard": GUARD, **self.known}
        named |= {name: call.anchor for name, call in self.calls.items()}
        self.handles = Handles(named)
        if self.handles.evaluate_closed_over(set(self.known)):
            self.handles = Handles(named)
        self.boxes = self.handles.boxes
        self.stream = internals.default_stream()
        labels = {box.label for box in self.boxes.values()}.difference(_DROPPED)
        self.hidden = {label for label in labels if label in hidden or not is_exported(label)}

        records = self.export(outputs)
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
        self.forms: dict[Hashable, tuple[Any, ...] | None] = {}
        self.used: set[int] = set()
        self.unlinked: list[tuple[list[Array], list[str], list[Any]]] = []

    def export(self, outputs: list[mx.array]) -> list[Any]:
        arrays = self.handles.arrays if self.hidden else {}
        names = (name for name, box in self.boxes.items() if box.label in self.hidden)
        root = root_of(outputs)  # The exporter changes its inputs, so it gets one of its own.
        records: list[Any] = []
        with internals.disguised([arrays[name] for name in names if name in arrays]):
            mx.export_function(records.append, lambda: root)
        return records

    def read(self) -> list[Array]:
        outputs: list[Array] = []
        exported = self.primitives[self.root]["inputs"]
        self.unlinked.append((outputs, self.boxes["root"].inputs[1:], exported[1:]))
        while self.unlinked:
            operands, drawn, exported = self.unlinked.pop()
            operands += [self.array(*pair) for pair in zip(drawn, exported, strict=True)]
        return outputs

    def array(self, drawn: str, exported: Any) -> Array:
        """The array with this name in the outline. Its node gets its inputs later."""
        if drawn in self.arrays:
            return self.arrays[drawn]
        name, shape, dtype = exported
        box = self.boxes.get(drawn)
        if drawn in self.known:
            self.arrays[drawn] = Array(Type(dtype, tuple(shape)), leaf=self.known[drawn])
        elif drawn == "guard":
            raise Unsupported(
                "a transform of MLX's is applied to a collective or to restride.grad",
                "Move that call out of the transform",
            )
        elif box is None:
            self.arrays[drawn] = self.leaf(self.constants[name], Type(dtype, tuple(shape)))
        elif box.label in _DROPPED:
            node = Node(box.label, (), [])
            self.arrays[drawn] = node.result(Type(dtype, tuple(shape)))
            self.unlinked.append((node.inputs, box.inputs, [exported]))
        else:
            self.primitive(drawn, box, self.primitives[name])
        return self.arrays[drawn]

    def primitive(self, drawn: str, box: Box, record: Any) -> None:
        first = 0
        if call := self.calls.get(box.outputs[0]):
            node = Node(call.name, call.arguments, [], function=call.function)
            first = 1
        else:
            node = Node(*self.identify(box, record), [])
            node.origin = functools.partial(_array_named, self.handles, drawn)
        for name, (_, shape, dtype) in zip(box.outputs, record["outputs"], strict=True):
            self.arrays[name] = node.result(Type(dtype, tuple(shape)))
        self.unlinked.append((node.inputs, box.inputs[first:], record["inputs"][first:]))

    def identify(self, box: Box, record: Any) -> tuple[str, tuple[Any, ...]]:
        """The node's name and arguments."""
        label, is_hidden = box.label, box.label in self.hidden
        if is_hidden and COMMUNICATION.fullmatch(label):
            raise self.refusal(label)
        if label == "CustomTransforms":
            return "CustomFunction" if box.address in self.recording.custom else "Checkpoint", ()
        if internals.stream_at(box.address) != self.stream:
            return "Opaque", (label,)
        if is_hidden:
            is_known = (len(box.inputs), len(box.outputs)) == (STATELESS.get(label), 1)
            return (label, ()) if is_known else ("Opaque", (label,))
        # The layers of a model repeat a few forms.
        form = (label, len(box.inputs), len(box.outputs), repr(record["arguments"]))
        if form not in self.forms:
            self.forms[form] = checked_arguments(record, label)
        if (arguments := self.forms[form]) is None:
            return "Opaque", (label,)
        if may_differ_in_type(record["name"], arguments):
            if id(record) in self.used:
                raise _WronglyMerged(label)
            self.used.add(id(record))
        return record["name"], arguments

    def refusal(self, label: str) -> Unsupported:
        if label in ("Send", "Recv"):
            return Unsupported(
                "it sends or receives an array, and restride could change the order of that",
                "Send and receive outside the function",
                self.recording.sites.get("transfer"),
            )
        return Unsupported(
            "it calls a collective whose place in the order of calls restride cannot see",
            "Call it as `mx.distributed.NAME(...)`, under restride.compile and outside "
            "`mx.vmap` and `mx.jvp`",
            self.recording.sites.get("collective"),
        )

    def leaf(self, leaf: mx.array, type: Type) -> Array:
        """Equal scalars get one `leaf` from the exporter, and are told apart by the outline."""
        is_table = self.tables and mx.issubdtype(type.dtype, mx.integer)
        is_known = 0 < type.size <= (_MAX_TABLE if is_table else 1) and has_elements(leaf)
        return Array(type, None, leaf, leaf.tolist() if is_known else None)


def _array_named(handles: Handles, name: str) -> mx.array:
    return handles.arrays[name]
