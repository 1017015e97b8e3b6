"""An e-graph optimizer that lowers tensor index ops to MLX.

Importing the package does not import MLX, PyTensor or PyTorch.
"""

from ._loader import Module, Target, current_target, load
from ._native import Builder, Dim, Error, Optimized, Program, Value, __version__, optimize

__all__ = [
    "Builder",
    "Dim",
    "Error",
    "Module",
    "Optimized",
    "Program",
    "Target",
    "Value",
    "__version__",
    "current_target",
    "load",
    "optimize",
]
