"""What an export assumed about the dynamic sizes of its inputs."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import sympy
import torch
from torch.export import ExportedProgram
from torch.fx import Node

from ._sizes import as_line, expression, fixed
from ._translate import example


class Guards:
    """Refuses sizes for which the module may do something other than what was traced."""

    def __init__(self, exported: ExportedProgram, inputs: Sequence[Node]) -> None:
        # The input, its axis (None for an integer) and the formula of each dynamic size.
        self._sizes: list[tuple[str, int | None, sympy.Expr]] = []
        conditions = []
        for node in inputs:
            value = example(node)
            sizes = enumerate(value.shape) if isinstance(value, torch.Tensor) else [(None, value)]
            for axis, size in sizes:
                if isinstance(size, torch.SymInt) and fixed(size) is None:
                    self._sizes.append((node.name, axis, expression(size)))
                    shapes = size.node.shape_env
                    conditions += [shapes.replace(guard.expr) for guard in shapes.guards]
        for formula, bounds in exported.range_constraints.items():
            # As in PyTorch, the bound of 2 with which every size is traced is not held against it.
            if bounds.lower > 2:
                conditions.append(sympy.Ge(formula, bounds.lower, evaluate=False))
            if bounds.upper.is_Integer:
                conditions.append(sympy.Le(formula, bounds.upper, evaluate=False))
        asserts = torch.ops.aten._assert_scalar.default
        for node in exported.graph.find_nodes(op="call_function", target=asserts):
            if isinstance(node.args[0], Node):
                conditions.append(expression(example(node.args[0])))
        self._conditions = list(dict.fromkeys(conditions))
        self._check = functools.lru_cache(maxsize=1024)(self._check_sizes)

    def check(self, inputs: Mapping[str, Any]) -> None:
        """Raises `ValueError`. An input of the wrong kind is left to the emitted code."""
        try:
            sizes = tuple(
                int(inputs[name]) if axis is None else inputs[name].shape[axis]
                for name, axis, _ in self._sizes
            )
        except (AttributeError, IndexError, TypeError):
            return
        self._check(sizes)

    def _check_sizes(self, sizes: tuple[int, ...]) -> None:
        values, labels = {}, {}
        for (name, axis, formula), size in zip(self._sizes, sizes, strict=True):
            if (line := as_line(formula)) and line[0] not in values:
                symbol, scale, offset = line
                label = name if axis is None else f"{name}.shape[{axis}]"
                if (size - offset) % scale:
                    raise ValueError(
                        f"the program was exported for {label} = {formula}, not {size}"
                    )
                values[symbol] = sympy.Integer((size - offset) // scale)
                labels[symbol] = f"{label} = {formula} = {size}"
        for condition in self._conditions:
            if condition.xreplace(values) == sympy.false:
                given = ", ".join(sorted(labels[symbol] for symbol in condition.free_symbols))
                raise ValueError(f"the program was exported for {condition}, and here {given}")
