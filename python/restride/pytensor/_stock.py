"""Ops with no translation go to PyTensor's own MLX dispatch, where that gives the right answer."""

from collections.abc import Callable
from typing import Any

import mlx.core as mx
from pytensor.graph.basic import Apply, Variable
from pytensor.link.mlx.dispatch.basic import float64_supported, mlx_funcify, mlx_typify
from pytensor.tensor.basic import ExtractDiag, Eye
from pytensor.tensor.blas import BatchedDot, Gemv
from pytensor.tensor.einsum import Einsum
from pytensor.tensor.extra_ops import Repeat
from pytensor.tensor.math import Dot
from pytensor.tensor.pad import Pad
from pytensor.tensor.signal.conv import Convolve1d
from pytensor.tensor.sort import ArgSortOp, SortOp

from .. import _tf32
from .._launch import mlx_dtype
from ._schedule import is_discrete
from ._trace import Trace

Function = Callable[..., list[mx.array]]

# These multiply matrices or convolve. On a GPU they do so in float32, also for float64.
_PRODUCTS = (BatchedDot, Convolve1d, Dot, Einsum, Gemv)
# Of the other stock functions, many compute float64 with the precision of float32.
_KEEP_FLOAT64 = (ArgSortOp, Einsum, ExtractDiag, Eye, Gemv, Pad, Repeat, SortOp)


def convert(node: Apply) -> Function | None:
    """The stock function of a node, made to return a list, if there is one to rely on."""
    op = getattr(node.op, "core_op", node.op)
    dtypes = {getattr(x.type, "dtype", None) for x in (*node.inputs, *node.outputs)}
    if "float64" in dtypes and float64_supported() and not isinstance(op, _KEEP_FLOAT64):
        return None
    # MLX too runs these on the CPU, and where a factorization fails it gives no NaN.
    if type(op).__module__.startswith("pytensor.tensor.linalg."):
        return None
    try:
        function = mlx_funcify(node.op, node=node, storage_map={})
    except (NotImplementedError, TypeError, ValueError):  # each is used to refuse an op
        return None

    def as_list(*arguments: Any) -> list[mx.array]:
        results = function(*arguments)
        results = results if len(node.outputs) > 1 else [results]
        return [x if isinstance(x, mx.array) else mx.array(x) for x in results]

    return as_list


def call(trace: Trace, node: Apply, function: Function) -> None:
    """Adds the node to the region as an opaque call, or else runs it on the host."""
    is_product = isinstance(getattr(node.op, "core_op", node.op), _PRODUCTS)
    if is_product and node.outputs[0].type.dtype != "float16" and _tf32.is_in_use():
        _tf32.warn_once()
    bound = {
        x: mlx_typify(trace.contents(x))
        for x in node.inputs
        if trace.is_fixed(x) and _may_be_a_setting(x)
    }
    variables = list(dict.fromkeys(x for x in node.inputs if x not in bound))

    def on_arrays(*arrays: mx.array) -> list[mx.array]:
        given = bound | dict(zip(variables, arrays, strict=True))
        return function(*(given[x] for x in node.inputs))

    operands = [trace.value(x) for x in variables]
    try:
        results = _result_types(on_arrays, [(x.dtype, x.shape) for x in operands])
    except Exception:
        # It reads the contents of an operand, or MLX lacks the case. Bad input raises again there.
        trace.run_on_host(node)
        return
    host = on_arrays if len(results) > 1 else lambda *arrays: on_arrays(*arrays)[0]
    trace.define(node, trace.region.call(str(node.op), host, operands, results))


def _may_be_a_setting(x: Variable) -> bool:
    """Whether a stock function may read it as a Python value, such as a size or an axis."""
    return not hasattr(x.type, "dtype") or (is_discrete(x) and x.type.ndim <= 2)


def _result_types(function: Function, operands: list[Any]) -> list[Any]:
    """Traces the function on placeholders, whose contents raise when they are read."""
    results: list[Any] = []

    def probe(*arrays: mx.array) -> list[mx.array]:
        results.extend((x.dtype, x.shape) for x in function(*arrays))
        return list(arrays)

    zeros = [mx.zeros(shape, mlx_dtype(name)) for name, shape in operands]
    if not zeros:
        probe()
        return results
    # Unlike `mx.compile`, this traces even where compilation is switched off.
    mx.export_function(lambda record: None, probe, *zeros)
    return results
