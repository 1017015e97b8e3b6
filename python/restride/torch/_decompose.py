"""Which ops PyTorch takes apart before restride sees them."""

from collections.abc import Callable
from typing import Any

import torch
from torch._decomp import get_decompositions

from ._ops import LOWERINGS

aten = torch.ops.aten

# Core ATen keeps these whole, and MLX has nothing that does them in one call.
_BEYOND_CORE = [
    aten._adaptive_avg_pool2d,
    aten._native_batch_norm_legit,
    aten._native_batch_norm_legit_functional,
    aten._native_batch_norm_legit_no_training,
    aten.elu,
    aten.native_batch_norm,
    aten.native_batch_norm_backward,
    aten.native_group_norm,
    aten.native_group_norm_backward,
    aten.native_layer_norm_backward,
    aten.upsample_bicubic2d,
    aten.upsample_bilinear2d,
    aten.upsample_nearest1d,
    aten.upsample_nearest2d,
]


def decompositions(core: dict[Any, Callable[..., Any]]) -> dict[Any, Callable[..., Any]]:
    """PyTorch's table for Core ATen, less the ops that say more to the optimizer when whole."""
    table = {**core, **get_decompositions(_BEYOND_CORE)}
    return {op: rule for op, rule in table.items() if op not in LOWERINGS}
