"""A guard on where the inputs start in their storage, which Dynamo does not check by itself."""

import torch
from torch._dynamo.guards import GuardBuilder, install_guard
from torch._dynamo.source import TensorProperty, TensorPropertySource
from torch.fx import Graph, Node

from ._layout import is_view
from ._sizes import fixed

aten = torch.ops.aten

# The position of the argument that counts from the start of the storage.
_OFFSETS = {aten.as_strided: 3, aten.as_strided_copy: 3, aten.as_strided_scatter: 4}
# Like views, these keep the offset of their first operand.
_UPDATES = {
    aten.as_strided_scatter,
    aten.copy,
    aten.diagonal_scatter,
    aten.select_scatter,
    aten.slice_scatter,
}


def guard_offsets(traced: Graph, forward: Graph) -> None:
    """Has Dynamo compile again for other offsets of `traced`'s inputs, if `forward` needs that."""
    if not any(map(_counts_from_an_input, forward.nodes)):
        return
    for node in traced.find_nodes(op="placeholder"):
        source, value = getattr(node, "_dynamo_source", None), node.meta.get("example_value")
        # PyTorch tracks a symbolic offset.
        if source and isinstance(value, torch.Tensor) and fixed(value.storage_offset()) is not None:
            offset = TensorPropertySource(source, TensorProperty.STORAGE_OFFSET)
            install_guard(offset.make_guard(GuardBuilder.EQUALS_MATCH))


def _counts_from_an_input(node: Node) -> bool:
    position = _OFFSETS.get(getattr(node.target, "overloadpacket", None))
    if position is None:
        return False
    given = node.args[position] if position < len(node.args) else node.kwargs.get("storage_offset")
    node = node.args[0]
    while is_view(node) or getattr(node.target, "overloadpacket", None) in _UPDATES:
        node = node.args[0]
    return given is not None and node.op == "placeholder"
