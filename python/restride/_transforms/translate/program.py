"""Translates a graph, node by node."""

import contextlib
from collections.abc import Callable, Hashable
from typing import Any

from ..._native import Builder, Error, Program, Value
from ..capture.graph import OPAQUE, Array, Graph, Node, Type
from . import replay
from .picks import picked_convolutions
from .prepare import prepared
from .products import gradient_model
from .replay.needs import needs
from .rules import apply_rule
from .site import Site
from .steps import with_joined_products

_WITH_RULES = ("CustomFunction", "Checkpoint")
"""Where no transform will ask for their rules, only their results matter."""


def translate(
    graph: Graph, *, exact: bool, differentiable: bool, generates: bool
) -> tuple[Program, dict[str, Callable[..., Any]]]:
    """A program whose inputs are `graph.operands()`, and its host functions.

    `generates` says whether the program will get generated kernels. The graph's nodes may change,
    but it keeps its meaning and can be translated again.
    """
    translation = _Translation(opens=generates and not exact)
    for leaf in graph.leaves:
        translation.add_leaf(leaf)
    graph = prepared(graph, exact=exact)
    if translation.opens:
        graph = with_joined_products(graph)
    differentiated = _upstream_of_gradients(graph)
    picked = picked_convolutions(graph)
    is_nested = any(node.name == "Gradient" for node in differentiated)
    for node in graph.nodes:
        site = Site(translation.builder, node, node in differentiated, is_nested, node in picked)
        if node.name == "StopGradient" and differentiable:
            results = [translation.builder.stop_gradient(*translation.call(site))]
        elif node.name in _WITH_RULES and (differentiable or site.is_differentiated):
            results = translation.call(site)
        else:
            results = translation.apply(site) or translation.call(site)
        translation.values.update(zip(node.outputs, results, strict=True))
    outputs = [translation.values[y] for y in graph.outputs]
    return translation.builder.finish(outputs), translation.host


def _upstream_of_gradients(graph: Graph) -> set[Node]:
    losses = [node.inputs[0] for node in graph.nodes if node.name == "Gradient"]
    return set(Graph(losses).nodes)


def _has_type(value: Value, type: Type) -> bool:
    return value.shape == type.shape and value.dtype == str(type.dtype).rpartition(".")[2]


class _Translation:
    def __init__(self, *, opens: bool) -> None:
        self.opens = opens
        self.builder = Builder()
        self.values: dict[Array, Value] = {}
        self.host: dict[str, Callable[..., Any]] = {}
        self.names: dict[Hashable, str] = {}
        self.originals: set[str] = set()

    def add_leaf(self, x: Array) -> None:
        if x.elements is None:
            self.values[x] = self.builder.input(f"x{len(self.values)}", *x.type)
        else:
            self.values[x] = self.builder.array(x.elements, x.type.dtype)

    def apply(self, site: Site) -> list[Value] | None:
        """The node's results as ops that the optimizer knows, if they can be."""
        node = site.node
        operands = [self.values[x] for x in node.inputs]
        if node.name == "Gradient":
            # MLX's gradient in a complex number is the conjugate of the builder's.
            gradients = self.builder.grads(operands[0], operands[1:])
            return [self.builder.unary("conjugate", gradient) for gradient in gradients]
        try:
            results = apply_rule(site, operands, opens=self.opens)
        except Error:  # Such as a view that reaches outside its operand.
            return None
        types = (y.type for y in node.outputs)
        return results if results and all(map(_has_type, results, types)) else None

    def call(self, site: Site) -> list[Value]:
        """The node's results from a host function. Equal calls share a name, and so can merge."""
        node = site.node
        call, operands = replay.call_for(node)
        types = [x.type for x in operands]
        key = node if node.name in OPAQUE else repr([call, types, [x.type for x in node.inputs]])
        if key not in self.names:
            name = self.names[key] = f"{replay.title(node)} {len(self.names)}"
            if function := replay.function_for(call, types, opens=self.opens):
                self.host[name] = function
            else:
                self.host[name] = replay.as_captured(node)
                self.originals.add(name)
        if self.names[key] in self.originals:
            # It takes the very operands that it had, and cannot work on fewer rows.
            name = self.names[key]
            return self.builder.call_host(name, [self.values[x] for x in node.inputs], call.results)
        values = [self.values[x] for x in operands]
        along = needs(call, types)

        def results(*values: Value) -> list[Value]:
            return self.builder.call_host(self.names[key], values, call.results, along=along)

        if self.opens and site.is_differentiated:
            inputs = [self.values[x] for x in node.inputs]
            # The call's own gradient serves where the builder refuses the model.
            with contextlib.suppress(Error):
                model = gradient_model(site, inputs, lambda *others: results(*others)[0])
                if model is not None:
                    return [self.builder.with_gradient_of(results(*values)[0], model)]
        return results(*values)
