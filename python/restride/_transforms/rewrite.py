"""From a captured graph to the optimized function of its operands."""

import logging

from .. import _kernels
from .._loader import MLX_ARITHMETIC, Module, current_target, load
from .._native import optimize
from .capture.graph import Graph
from .translate.program import translate

_log = logging.getLogger("restride")


def rewrite(graph: Graph, *, exact: bool, kernels: bool, differentiable: bool = False) -> Module:
    """A module that takes `graph.operands()`, for the installed MLX and the current device.

    With `differentiable`, it keeps each `stop_gradient`, for a transform of MLX's that is outside.
    It then has no generated kernels, which MLX cannot transform.
    """
    target = current_target()
    kernels = kernels and not differentiable and _kernels.are_generated_for(target["device"])
    program, host = translate(graph, exact=exact, differentiable=differentiable, generates=kernels)
    target["avoid"] += MLX_ARITHMETIC
    module = load(optimize(program, exact=exact, kernels=kernels, **target), host)
    _log.debug("%s", module.source)
    return module
