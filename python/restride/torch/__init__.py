"""PyTorch on MLX: a back end for `torch.compile`, and MLX functions from `torch.export`."""

from ._backend import backend
from ._errors import UnsupportedError
from ._export import ExportedFunction, from_export
from ._tensors import to_mlx, to_torch

__all__ = ["ExportedFunction", "UnsupportedError", "backend", "from_export", "to_mlx", "to_torch"]
