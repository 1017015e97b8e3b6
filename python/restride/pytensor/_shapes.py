"""Ops that make, join and rearrange arrays, and those that check them."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from pytensor.compile.ops import DeepCopyOp, TypeCastingOp
from pytensor.graph.basic import Apply, Variable
from pytensor.raise_op import CheckAndRaise
from pytensor.tensor import basic
from pytensor.tensor.elemwise import DimShuffle
from pytensor.tensor.shape import Reshape, SpecifyShape

from .. import Value
from ._region import device_dtype
from ._registry import translates
from ._schedule import is_discrete
from ._trace import Trace


def stand_in(shape: Sequence[int]) -> np.ndarray:
    """An array that takes no memory, for those checks of PyTensor's that read only a shape."""
    return np.broadcast_to(False, shape)


def _all_inputs(node: Apply) -> list[Variable]:
    return node.inputs


def _later_inputs(node: Apply) -> list[Variable]:
    return node.inputs[1:]


def _dtype(node: Apply) -> str:
    return device_dtype(node.outputs[0].type.dtype)


@translates(DeepCopyOp, TypeCastingOp, basic.ScalarFromTensor, basic.TensorFromScalar)
def _identity(trace: Trace, node: Apply) -> Value:
    return trace.value(node.inputs[0])


@translates(DimShuffle)
def _dimshuffle(trace: Trace, node: Apply) -> Value:
    op, b, x = node.op, trace.builder, trace.value(node.inputs[0])
    if op.drop:
        x = b.squeeze(x, op.drop)
    kept = sorted(op.shuffle)
    x = b.transpose(x, [kept.index(axis) for axis in op.shuffle])
    return b.expand_dims(x, op.augment) if op.augment else x


@translates(Reshape, sizes=_later_inputs)
def _reshape(trace: Trace, node: Apply) -> Value:
    shape = trace.contents(node.inputs[1]).tolist()
    if len(shape) != node.op.ndim:
        raise ValueError(f"Reshape needs {node.op.ndim} lengths, but got {shape}")
    return trace.builder.reshape(trace.value(node.inputs[0]), shape)


@translates(basic.Alloc, sizes=_later_inputs)
def _alloc(trace: Trace, node: Apply) -> Value:
    shape = [trace.integer(length) for length in node.inputs[1:]]
    node.op._check_runtime_broadcast(node, stand_in(trace.shape(node.inputs[0])), shape)
    return trace.builder.full(shape, trace.value(node.inputs[0]), _dtype(node))


@translates(basic.AllocEmpty, sizes=_all_inputs)
def _alloc_empty(trace: Trace, node: Apply) -> Value:
    return trace.builder.full([trace.integer(length) for length in node.inputs], 0, _dtype(node))


@translates(basic.ARange, sizes=_all_inputs)
def _arange(trace: Trace, node: Apply) -> Value:
    if all(map(is_discrete, [*node.inputs, *node.outputs])) and trace.is_fixed(*node.inputs):
        start, stop, step = map(trace.integer, node.inputs)
        return trace.builder.arange(start, stop, step, _dtype(node))

    # Made on the host, it is an argument, and only a new length needs a new program.
    def arange(*bounds: np.ndarray) -> list[np.ndarray]:
        return [np.arange(*(bound.item() for bound in bounds), dtype=node.op.dtype)]

    trace.compute(node.outputs, arange, node.inputs)
    return trace.value(node.outputs[0])


def _parts(trace: Trace, node: Apply) -> list[Value]:
    return [trace.cast(trace.value(x), _dtype(node)) for x in node.inputs]


@translates(basic.MakeVector)
def _make_vector(trace: Trace, node: Apply) -> Value:
    b = trace.builder
    return b.stack(_parts(trace, node)) if node.inputs else b.full([0], 0, _dtype(node))


@translates(basic.Join)
def _join(trace: Trace, node: Apply) -> Value:
    return trace.builder.concatenate(_parts(trace, node), node.op.axis)


@translates(basic.Split, sizes=_later_inputs)
def _split(trace: Trace, node: Apply) -> list[Value]:
    lengths, axis = trace.contents(node.inputs[1]).tolist(), node.op.axis
    x = trace.value(node.inputs[0])
    if len(lengths) != node.op.len_splits:
        raise ValueError("Length of splits is not equal to n_splits")
    if sum(lengths) != x.shape[axis]:
        raise ValueError(f"Split sizes sum to {sum(lengths)}; expected {x.shape[axis]}")
    if any(length < 0 for length in lengths):
        raise ValueError("Split sizes cannot be negative")
    ends = pairwise(accumulate(lengths, initial=0))
    return [x[(*[slice(None)] * axis, slice(start, stop))] for start, stop in ends]


def _stated_lengths(node: Apply) -> list[Variable]:
    return [length for length in node.inputs[1:] if is_discrete(length)]


@translates(SpecifyShape, sizes=_stated_lengths)
def _specify_shape(trace: Trace, node: Apply) -> Value:
    x, *stated = node.inputs
    node.op.perform(node, [stand_in(trace.shape(x)), *map(trace.contents, stated)], [[None]])
    return trace.value(x)


@translates(CheckAndRaise, indices=_later_inputs)
def _check_and_raise(trace: Trace, node: Apply) -> Value:
    error, message = node.op.exc_type, node.op.msg

    def check(holds: Any) -> tuple[()]:
        if not holds:
            raise error(message)
        return ()

    for condition in node.inputs[1:]:
        if trace.is_on_host(condition):
            trace.compute([], check, [condition])
        else:
            trace.region.check(trace.cast(trace.value(condition), "bool"), error, message)
    return trace.value(node.inputs[0])
