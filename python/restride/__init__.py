"""An e-graph optimizer and kernel generator for MLX.

Importing the package does not import MLX, PyTensor or PyTorch.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from . import _kept as _kept
from ._explain import explain
from ._loader import Module, current_target, load
from ._native import (
    Builder,
    Dim,
    Error,
    Explanation,
    Optimized,
    Program,
    Value,
    __version__,
    optimize,
)
from ._transforms.fallback import CaptureError, FallbackWarning

if TYPE_CHECKING:
    from . import nn as nn
    from ._compare import Comparison, compare
    from ._transforms.compile import compile
    from ._transforms.grad import grad, value_and_grad
    from ._transforms.patched import patched
else:
    _NEED_MLX = {
        "Comparison": "._compare",
        "compare": "._compare",
        "compile": "._transforms.compile",
        "grad": "._transforms.grad",
        "patched": "._transforms.patched",
        "value_and_grad": "._transforms.grad",
    }

    def __getattr__(name: str) -> object:
        """Imports the parts that need MLX when they are first used."""
        if name == "nn":
            return import_module(".nn", __name__)
        if name not in _NEED_MLX:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_NEED_MLX[name], __name__), name)

    def __dir__() -> list[str]:
        return [*__all__, "nn"]


__all__ = [
    "Builder",
    "CaptureError",
    "Comparison",
    "Dim",
    "Error",
    "Explanation",
    "FallbackWarning",
    "Module",
    "Optimized",
    "Program",
    "Value",
    "__version__",
    "compare",
    "compile",
    "current_target",
    "explain",
    "grad",
    "load",
    "optimize",
    "patched",
    "value_and_grad",
]
