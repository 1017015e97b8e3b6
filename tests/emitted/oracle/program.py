"""A program with its calls and their answers, and how to write it as text."""

from dataclasses import dataclass, field, replace

import numpy as np


class Unfit(Exception):
    """The step has no one right answer that can be checked tightly, so it is not generated."""


@dataclass(frozen=True)
class Input:
    name: str
    dtype: np.dtype | None = None  # None for an `int` input
    dims: tuple = ()
    layout: str = "plain"  # how the caller passes it; see harness/worker.py

    def text(self):
        kind = "int" if self.dtype is None else f"{self.dtype.name} {atom(self.dims)}"
        return f"(input {self.name} {kind})"


@dataclass(frozen=True)
class Node:
    name: str
    op: str
    operands: tuple  # names, and bare numbers
    attrs: dict = field(default_factory=dict)
    subscript: str | None = None

    def reads(self):
        names = [x for x in self.operands if isinstance(x, str)]
        if self.op == "as_strided":
            names += [k for k in (*self.attrs["strides"], self.attrs["offset"]) if type(k) is str]
        if self.subscript:
            names += compile(f"_[{self.subscript}]", "subscript", "eval").co_names
        return names

    def text(self):
        words = [atom(x) for x in self.operands]
        if self.subscript is not None:
            words.insert(1, f'"{self.subscript}"')
        words += [f":{key} {atom(value)}" for key, value in self.attrs.items()]
        return f"(let {self.name} ({self.op} {' '.join(words)}))"


@dataclass(frozen=True)
class Value:
    array: np.ndarray
    error: np.ndarray  # how far a right result may be from `array`, for each element
    signed_zeros: bool = True  # whether NumPy defines the sign of each zero


def exactly(array, signed_zeros=True):
    return Value(array, np.zeros(array.shape), signed_zeros)


@dataclass
class Program:
    inputs: list
    nodes: list
    outputs: list
    calls: list  # for each call, the Value or the int that each name stands for
    exact: bool

    def text(self):
        lines = [item.text() for item in self.inputs + self.nodes]
        return "\n".join([*lines, f"(output {' '.join(self.outputs)})", ""])

    def uses(self, dtype):
        values = self.calls[0]
        return any(
            isinstance(values[item.name], Value) and values[item.name].array.dtype == dtype
            for item in self.inputs + self.nodes
        )

    def pruned(self):
        """Without what the outputs do not need. An input stays if it alone binds a dimension."""
        live = ancestors(self.nodes, self.outputs)
        bound = {dim for item in self.inputs if item.name in live for dim in item.dims}
        inputs = []
        for item in self.inputs:
            if item.name in live or any(isinstance(d, str) and d not in bound for d in item.dims):
                inputs.append(item)
                bound.update(item.dims)
        return replace(self, inputs=inputs, nodes=[n for n in self.nodes if n.name in live])


def ancestors(nodes, names):
    found = set(names)
    for node in reversed(nodes):
        if node.name in found:
            found.update(node.reads())
    return found


def atom(value):
    if isinstance(value, list | tuple):
        return f"({' '.join(map(atom, value))})"
    return str(value).lower() if isinstance(value, bool) else str(value)
