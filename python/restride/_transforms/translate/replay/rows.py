"""Which replayed primitives work row by row, so that a slice of rows can move through them."""

from ...capture.graph import Type
from . import elementwise
from .call import Call

_ALONG_LAST_AXIS = frozenset(["Hadamard", "LayerNorm", "LogSumExp", "RMSNorm", "Softmax"])
_PLACE_OF_AXIS = {
    "ArgPartition": 1,
    "ArgReduce": 1,
    "ArgSort": 0,
    "Partition": 1,
    "Scan": 1,
    "Sort": 0,
}
"""Which argument names the one axis that the primitive works along."""


def row_axes(call: Call, operands: list[Type]) -> int:
    """How many leading axes of its first operand the call treats position by position."""
    if len(call.results) > 1:
        return 0
    match call.name, [len(x.shape) for x in operands]:
        case name, [rank, *_] if name in _ALONG_LAST_AXIS:
            return max(rank - 1, 0)
        case "Scan", _ if operands[0].shape[call.arguments[1]] == 1:
            return 0  # On a slice, it would meet the hazard `cumsum_unit_axis`.
        case name, [rank] if name in _PLACE_OF_AXIS:
            return int(call.arguments[_PLACE_OF_AXIS[name]] % max(rank, 1))
        case name, [rank, *others] if name in elementwise.NAMES and not any(others):
            return rank
        case "Reduce", _:
            return int(min(call.arguments[1], default=0))
        case ("AddMM" | "Linear", [rank, 2, 0 | 1]) | ("QuantizedMatmul", [rank, 2, *_]):
            return rank - 1
        case "Convolution", _:
            return 1
    return 0
