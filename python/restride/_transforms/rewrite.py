"""From a captured graph to the optimized function of its operands."""

import functools
import logging
from typing import Any

from .. import _kernels, _progress
from .._loader import Module, drop_in_target
from .._trial.programs import fastest
from .capture.graph import Graph
from .form import Form
from .options import Options
from .translate.program import translate

_log = logging.getLogger("restride")


def rewrite(graph: Graph, options: Options, *, differentiable: bool = False, **more: Any) -> Module:
    """A module that takes `graph.operands()`, for the installed MLX and the current device.

    With `differentiable`, it keeps each `stop_gradient`, for a transform of MLX's that is outside.
    It then has no generated kernels, which MLX cannot transform. `more` goes to `optimize`.
    """
    target = drop_in_target()
    kernels = (
        options.kernels and not differentiable and _kernels.are_generated_for(target["device"])
    )
    more |= {"exact": options.exact, "assume_finite": options.assume_finite}
    more["_is_final"] = not differentiable
    translated = functools.cache(
        functools.partial(translate, graph, exact=options.exact, differentiable=differentiable)
    )

    def form(*, kernels: bool, **changes: Any) -> Form:
        program, host = translated(generates=kernels)
        settings: dict[str, Any] = {**target, **more, **changes}
        return Form(program, host, is_kept=options.is_kept, kernels=kernels, **settings)

    with _progress.stage(f"optimizing {len(graph.nodes):,} ops"):
        best = form(kernels=kernels)
    if options.tune and not differentiable:
        others = {
            "as written": lambda: form(kernels=False, budget=0),
            "without kernels": lambda: form(kernels=False),
        }
        best = fastest(best, others, ops=len(graph.nodes), target=target)
    module = best.load(tune=options.tune)
    _log.debug("%s", module.source)
    return module
