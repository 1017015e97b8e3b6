"""From nodes of a functional ATen graph to a restride program."""

import operator
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch.fx import Node
from torch.fx.node import map_arg

from .. import Builder, Error, Value
from ._errors import NotCovered
from ._layout import inverse, memory_order
from ._ops import LOWERINGS, Context, Target, recognise
from ._sizes import SYMBOLIC, Sizes, expression, fixed
from ._tensors import dtype_name

# Arguments that say where a result lives, or what the node's own metadata says as well.
_IGNORED = {"dtype", "layout", "device", "pin_memory", "memory_format", "non_blocking"}
_MAX_LITERAL = 256


def example(node: Node) -> Any:
    """The fake tensor, the number or the sequence of those that PyTorch traced for a node."""
    return node.meta.get("val")


def is_number(node: Node) -> bool:
    return isinstance(example(node), (*SYMBOLIC, int, float))


def suits_literal(tensor: torch.Tensor) -> bool:
    """Whether a constant is a number or a short index, which the rules gain from seeing."""
    is_index = not (tensor.is_floating_point() or tensor.is_complex())
    return tensor.ndim == 0 or (is_index and tensor.numel() <= _MAX_LITERAL)


class Translation:
    """A program under construction.

    Nodes that give numbers are not translated. Where one is used, its formula is.
    """

    def __init__(
        self,
        inputs: Sequence[Node],
        literals: Mapping[Node, torch.Tensor],
        target: Target,
        *,
        in_memory_order: bool = False,
    ) -> None:
        """Declares the inputs, in order. With `in_memory_order`, their axes come in that."""
        self.builder = Builder()
        self._literals = literals
        self._target = target
        self._values: dict[Node, Any] = {}
        tensors = [self._checked(example(node)) for node in inputs if not is_number(node)]
        self.sizes = Sizes(length for tensor in tensors for length in tensor.shape)
        for node in inputs:
            if isinstance(example(node), torch.SymInt):
                self._values[node] = self.builder.int_input(node.name)
                if not self.sizes.knows(formula := expression(example(node))):
                    self.sizes.bind(formula, self._values[node])
            else:
                tensor = self._checked(example(node))
                order = memory_order(tensor) if in_memory_order else range(tensor.ndim)
                shape = [self.sizes.integer(expression(tensor.shape[axis])) for axis in order]
                array = self.builder.input(node.name, tensor.dtype, shape)
                self._values[node] = self.builder.transpose(array, inverse(order))

    @classmethod
    def of(
        cls, nodes: Sequence[Node], literals: Mapping[Node, torch.Tensor], target: Target
    ) -> tuple["Translation", list[Node]]:
        """Translates a part of a graph. Also returns the nodes outside it that are its inputs."""
        inside = set(nodes)
        used = dict.fromkeys(n for node in nodes for n in node.all_input_nodes if n not in inside)
        inputs = [node for node in used if not is_number(node) and node not in literals]
        sizes = Sizes(n for node in inputs for n in getattr(example(node), "shape", ()))
        for node in used:
            if isinstance(example(node), torch.SymInt):
                inputs += [] if sizes.knows(expression(example(node))) else [node]
        translation = cls(inputs, literals, target, in_memory_order=True)
        for node in nodes:
            translation.add(node)
        return translation, inputs

    def add(self, node: Node) -> None:
        """Translates one call, after those that it uses."""
        if node.target is operator.getitem:
            results, position = node.args
            self._values[node] = self._values[results].get(position)
            return
        lower = LOWERINGS.get(node.target)
        if lower is None:
            raise NotCovered("it has no translation")
        if node.meta.get("unbacked_bindings"):
            raise NotCovered("the shape of its result depends on the data")
        wanted = example(node)
        several = isinstance(wanted, (list, tuple))
        # Among several results are those that were not asked for, and sizes.
        traced = wanted if several else [self._checked(wanted)]
        tensors = {k: self._checked(x) for k, x in enumerate(traced) if isinstance(x, torch.Tensor)}
        try:
            args, kwargs = self._arguments(node)
            dtype = dtype_name(tensors[min(tensors)].dtype) if tensors else ""
            context = Context(self.builder, dtype, node, self._target, self.sizes)
            result: Any = self._shortcut(context)
            if result is None:
                result = lower(context, *args, **kwargs)
            results = result if several else [result]
            values = {k: self._conformed(results[k], tensor) for k, tensor in tensors.items()}
        except Error as error:
            raise NotCovered(str(error)) from error
        self._values[node] = values if several else values[0]

    def value(self, node: Node) -> Any:
        """What stands for a node in the program."""
        if is_number(node):
            return self._number(example(node))
        if node not in self._values:
            tensor, b = self._checked(self._literals[node]), self.builder
            is_scalar = tensor.ndim == 0
            literal = b.full((), tensor.item(), tensor.dtype) if is_scalar else b.array(tensor)
            self._values[node] = literal
        return self._values[node]

    def _shortcut(self, context: Context) -> Value | None:
        """The result of a node that has no elements, or that ends an idiom."""
        shape = [fixed(length) for length in getattr(example(context.node), "shape", ())]
        if 0 in shape and None not in shape:
            return self.builder.full([length or 0 for length in shape], 0, context.dtype)
        try:
            return recognise(context, self.value)
        except NotCovered:  # a size in its earlier steps is not known in this part of the graph
            return None

    def _number(self, number: Any) -> Any:
        if not isinstance(number, SYMBOLIC):
            return number
        formula = expression(number)
        if isinstance(number, torch.SymInt):
            return self.sizes.integer(formula)
        if isinstance(number, torch.SymBool):
            raise NotCovered(f"an argument is the condition {formula}")
        if formula.is_number:
            return float(formula)
        return self.sizes.real(self.builder, formula, "float32")

    def _arguments(self, node: Node) -> tuple[list[Any], dict[str, Any]]:
        """Every argument of the op's schema, with the defaults filled in."""
        args, kwargs = [], {}
        for position, parameter in enumerate(node.target._schema.arguments):
            if parameter.name in _IGNORED:
                continue
            if position < len(node.args):
                given = node.args[position]
            else:
                given = node.kwargs.get(parameter.name, parameter.default_value)
            argument = map_arg(given, self.value)
            if isinstance(argument, Value) and "float" in str(parameter.type):
                raise NotCovered(f"its `{parameter.name}` depends on the call")
            if parameter.kwarg_only:
                kwargs[parameter.name] = argument
            else:
                args.append(argument)
        return args, kwargs

    def _checked(self, tensor: Any) -> torch.Tensor:
        if not isinstance(tensor, torch.Tensor):
            raise NotCovered("it uses a value that is not a tensor")
        if tensor.layout != torch.strided or tensor.is_nested or tensor.device.type == "meta":
            raise NotCovered("it uses a tensor that is not a dense array of data")
        if dtype_name(tensor.dtype) == "float64" and not self._target.may_be_cpu:
            raise NotCovered("MLX has no float64 on a GPU")
        return tensor

    def _conformed(self, value: Value, tensor: torch.Tensor) -> Value:
        """The value with PyTorch's dtype, and with each length that PyTorch knows as a number.

        PyTorch knows the ranges of its symbols, and so that `x[-1:]` has length 1. Other lengths
        keep the builder's formula, since a reshape between equal shapes would hinder the rules.
        """
        if value.dtype != dtype_name(tensor.dtype):
            value = self.builder.astype(value, tensor.dtype)
        if tensor.ndim == 0:
            return self.builder.reshape(value, ())
        pairs = zip(value.shape, map(fixed, tensor.shape), strict=True)
        return self.builder.reshape(
            value, [own if known is None else known for own, known in pairs]
        )


def why_not_covered(
    node: Node, literals: Mapping[Node, torch.Tensor], target: Target
) -> str | None:
    """Tries a call on its own, since arguments and dtypes count as much as the op."""
    if node.target not in LOWERINGS:
        return "it has no translation"
    try:
        Translation.of([node], literals, target)
    except NotCovered as reason:
        return str(reason)
    return None
