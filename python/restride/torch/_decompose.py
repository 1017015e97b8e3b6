"""Which ops PyTorch takes apart before restride sees them."""

from collections.abc import Callable
from typing import Any

import torch
from torch._decomp import get_decompositions
from torch.fx import GraphModule

from ._ops import LOWERINGS

aten = torch.ops.aten

# Core ATen keeps these whole, and MLX has nothing that does them in one call.
_BEYOND_CORE = [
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
    table = {**core, **get_decompositions(_BEYOND_CORE), aten.one_hot.default: _one_hot}
    return {op: rule for op, rule in table.items() if op not in LOWERINGS}


def check_one_hot(module: GraphModule) -> None:
    """Changes Dynamo's graph, since AOTAutograd takes `one_hot` apart before it asks any table."""
    for node in module.graph.find_nodes(op="call_function", target=torch.nn.functional.one_hot):
        node.target = _one_hot
    module.recompile()


def _one_hot(input: torch.Tensor, num_classes: int = -1) -> torch.Tensor:
    """When PyTorch traces its own, a label that is out of range gives a row of zeros."""
    if isinstance(num_classes, int) and num_classes == -1:
        num_classes = input.max().item() + 1
    classes = torch.arange(num_classes, device=input.device)
    labels = classes.index_select(0, input.flatten()).view(input.shape)
    return (labels.unsqueeze(-1) == classes).long()
