"""The step of a `Scan` as kernels that a native loop can repeat."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import mlx.core as mx
import numpy as np
from pytensor.graph.basic import Apply
from pytensor.graph.fg import FunctionGraph
from pytensor.tensor.subtensor import AdvancedIncSubtensor, IncSubtensor

from .. import Error, current_target, optimize
from .._direct import Direct, direct
from ._host import has_foreign_value
from ._path import Fixed, Path
from ._region import Settings, upload
from ._registry import translation_of
from ._schedule import Schedule
from ._trace import RUN_BY_THE_TRACE, Trace

# A kernel writes all of a state in each step, where PyTensor's loop writes the part that changes.
_LARGE_STATE = 512
_SMALL_PART = 1 / 16


class StepKernels(NamedTuple):
    direct: Direct
    inputs: list[int | np.ndarray]
    """For each input of the program, the position of one of the step's, or a constant."""
    shapes: list[tuple[int, ...]]
    """Those of the step's outputs."""


def step_kernels(
    graph: FunctionGraph, first: Sequence[np.ndarray], dtypes: Sequence[str], settings: Settings
) -> StepKernels | None:
    """None unless kernels can do all of each step well. `first` has the inputs of the first."""
    nodes = [node for node in graph.apply_nodes if not isinstance(node.op, RUN_BY_THE_TRACE)]
    if any(has_foreign_value(node) or translation_of(node) is None for node in nodes):
        return None
    path, stored = Path(), dict(zip(graph.inputs, first, strict=True))
    with mx.stream(mx.Device(mx.cpu)):  # also where the rest of the graph runs on a GPU
        trace = Trace(Schedule(graph, set()), path, stored, settings._replace(numpy=False))
        for node in trace.device_nodes():
            trace.translate(node)
        if any(_is_better_in_place(node, trace) for node in nodes):
            return None
        values = [trace.cast(trace.value(x), y) for x, y in zip(graph.outputs, dtypes, strict=True)]
        needs_host = path.branches or any(step.function is not upload for step in path.steps)
        if needs_host or not trace.region.is_idle():
            return None
        target = current_target()
        try:
            optimized = optimize(trace.builder.finish(values), kernels=True, **target)
        except Error:
            return None
        found = direct(optimized, target, exact=False)
    if found is None or any(kernel is None for kernel, *_ in found.launches.steps):
        return None
    positions = {step.results: graph.inputs.index(step.arguments[0]) for step in path.steps}
    inputs = [
        np.array(x.value) if isinstance(x, Fixed) else positions[x] for x in trace.region.arguments
    ]
    return StepKernels(found, inputs, [tuple(shape) for _, _, shape, _ in found.launches.outputs])


def _is_better_in_place(node: Apply, trace: Trace) -> bool:
    if not isinstance(node.op, IncSubtensor | AdvancedIncSubtensor) or node.inputs[0].owner:
        return False
    state, part = (math.prod(trace.shape(x)) for x in node.inputs[:2])
    return state > _LARGE_STATE and part < _SMALL_PART * state
