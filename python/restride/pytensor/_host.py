"""Ops that run on the host, through PyTensor's own implementation."""

from collections.abc import Callable, Sequence
from typing import Any

import mlx.core as mx
import numpy as np
import pytensor
from pytensor.graph.basic import Apply, Constant, Variable
from pytensor.graph.rewriting.db import RewriteDatabaseQuery
from pytensor.scalar.basic import ScalarType
from pytensor.scan.op import Scan
from pytensor.tensor.elemwise import Elemwise
from pytensor.tensor.type import DenseTensorType

from .._launch import evaluate

Implementation = Callable[..., Sequence[Any]]


def is_array(variable: Variable) -> bool:
    """Whether it is dense numbers, and not a random generator, a sparse matrix or the like."""
    return isinstance(variable.type, DenseTensorType | ScalarType)


def has_foreign_value(node: Apply) -> bool:
    """Whether MLX cannot hold one of the node's inputs or outputs."""
    return any(
        x.type.dtype == "complex128" if is_array(x) else not isinstance(x, Constant)
        for x in (*node.inputs, *node.outputs)
    )


def downloader(variables: Sequence[Variable], *, copy: bool) -> Implementation:
    """A function that gives the values of these variables as PyTensor holds them."""
    # A GPU has narrowed float64, so the dtype is named.
    dtypes = [np.dtype(x.type.dtype) if is_array(x) else None for x in variables]
    convert = np.array if copy else np.asarray

    def download(*values: Any) -> list[Any]:
        # One wait serves them all, and an error inside the buffer protocol would end the process.
        evaluate([x for x in values if type(x) is mx.array])
        pairs = zip(values, dtypes, strict=True)
        return [x if dtype is None else convert(x, dtype, order="C") for x, dtype in pairs]

    return download


def implementation(node: Apply) -> Implementation:
    """The node as a function of NumPy's or MLX's arrays, which returns its outputs."""
    download = downloader(node.inputs, copy=False)
    function = _compiled(node) if _is_a_python_loop(node) else performer(node)

    def run(*values: Any) -> Sequence[Any]:
        with np.errstate(all="ignore"):  # compiled back ends are silent too
            return function(*download(*values))

    return run


def performer(node: Apply) -> Implementation:
    """The node's Python implementation."""
    node = _apart(node)
    cells: dict[Variable, list[Any]] = {x: [None] for x in (*node.inputs, *node.outputs)}
    thunk = node.op.make_thunk(node, cells, {x: [True] for x in cells}, [], impl="py")
    inputs, outputs = ([cells[x] for x in each] for each in (node.inputs, node.outputs))

    def perform(*values: Any) -> list[Any]:
        for cell, value in zip(inputs, values, strict=True):
            cell[0] = value
        thunk()
        results = [cell[0] for cell in outputs]
        # An op may write into the output that it finds, which is the last call's result.
        for cell in cells.values():
            cell[0] = None
        return results

    return perform


def _is_a_python_loop(node: Apply) -> bool:
    if isinstance(node.op, Elemwise):
        return getattr(node.op.scalar_op, "nfunc_spec", None) is None
    return isinstance(node.op, Scan)


def _compiled(node: Apply) -> Implementation:
    """The node under PyTensor's default linker. The graph has had its other rewrites already."""
    node = _apart(node)
    mode = pytensor.Mode(optimizer=RewriteDatabaseQuery(include=["fusion", "inplace"]))
    return pytensor.function(
        node.inputs, node.outputs, mode=mode, on_unused_input="ignore", trust_input=True
    )


def _apart(node: Apply) -> Apply:
    """A copy with a new variable for each input."""
    return Apply(node.op, [x.type() for x in node.inputs], [x.type() for x in node.outputs])
