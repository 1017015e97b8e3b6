"""What each axis of a replayed primitive's result needs, so that a slice can move through it."""

from collections.abc import Iterable, Sequence

import mlx.core as mx

from ...capture.graph import Type
from . import elementwise
from .call import Call

Along = tuple[int, Sequence[int | None], str | tuple[int, int, int, int]]
"""An axis of the result, the axis of each operand that goes with it, and the reach."""

_ALONG_LAST_AXIS = frozenset(["Hadamard", "LayerNorm", "LogSumExp", "RMSNorm", "Softmax"])
_PLACE_OF_AXIS = {
    "ArgPartition": 1,
    "ArgReduce": 1,
    "ArgSort": 0,
    "Partition": 1,
    "Sort": 0,
}
"""Which argument names the one axis that the primitive works along."""


def needs(call: Call, operands: list[Type]) -> list[Along]:
    """The promises that `call_host` takes as `along`."""
    if len(call.results) > 1 or not operands or 0 in call.shape:
        return []
    rank, ranks = len(call.shape), [len(x.shape) for x in operands]

    def rows(axes: Iterable[int]) -> list[Along]:
        return [(axis, [axis], "same") for axis in axes]

    def all_but(*axes: int) -> list[Along]:
        return rows(sorted(set(range(rank)) - {axis % max(rank, 1) for axis in axes}))

    match call.name:
        case name if name in _ALONG_LAST_AXIS:
            return all_but(-1)
        case name if name in _PLACE_OF_AXIS:
            return all_but(call.arguments[_PLACE_OF_AXIS[name]])
        case name if name in elementwise.NAMES:
            return [(axis, _broadcast(call, operands, axis), "same") for axis in range(rank)]
        case "Reduce":
            return all_but(*call.arguments[1])
        case "FFT":
            return all_but(*call.arguments[0])
        # A scan of one element of a slice would meet the hazard `cumsum_unit_axis`.
        case "Scan" if call.shape[call.arguments[1]] > 1:
            _, axis, reverse, _ = call.arguments
            return [*all_but(axis), (axis % rank, [axis % rank], "suffix" if reverse else "prefix")]
        case "AddMM" | "Linear" if ranks[:2] == [rank, 2]:
            return _affine(call, operands)
        case "QuantizedMatmul" if ranks[:2] == [rank, 2]:
            # CUDA's kernels refuse weights that are a view with gaps.
            has_rows = call.arguments[3] and set(ranks[1:]) == {2} and not mx.cuda.is_available()
            columns: Along = (rank - 1, [None, *[0] * len(ranks[1:])], "same")
            return [*all_but(-1), columns] if has_rows else all_but(-1)
        case "Convolution":
            return _convolution(call, operands[1])
        case "ScaledDotProductAttention" | "AttentionForTraining":
            return _attention(call, operands)
        case "CrossEntropy" if ranks == [rank + 1, rank]:
            return [(axis, [axis, axis], "same") for axis in range(rank)]
    return []


def _broadcast(call: Call, operands: list[Type], axis: int) -> list[int | None]:
    """The axis of each operand that a call's broadcasting lines up with one of its result."""
    from_end = axis - len(call.shape)
    return [
        len(x.shape) + from_end
        if len(x.shape) >= -from_end and x.shape[from_end] == call.shape[axis]
        else None
        for x in operands
    ]


def _affine(call: Call, operands: list[Type]) -> list[Along]:
    last, columns = len(call.shape) - 1, 0 if call.name == "Linear" else 1
    return [
        (
            axis,
            [
                *((None, columns) if axis == last else (axis, None)),
                *_broadcast(call, operands[2:], axis),
            ],
            "same",
        )
        for axis in range(last + 1)
    ]


def _convolution(call: Call, weight: Type) -> list[Along]:
    strides, before, after, dilation, input_dilation, groups, _ = call.arguments
    found: list[Along] = [(0, [0], "same")]
    for k, taps in enumerate(weight.shape[1:-1]):
        if input_dilation[k] == 1 and min(before[k], after[k], taps - 1) >= 0:
            size = (taps - 1) * dilation[k] + 1
            found.append((k + 1, [k + 1], (size, strides[k], before[k], after[k])))
    if groups == 1:
        found.append((len(call.shape) - 1, [None, 0], "same"))
    return found


def _attention(call: Call, operands: list[Type]) -> list[Along]:
    _, is_causal, has_sinks, window_size, _, force_fused = call.arguments
    # The fused kernels do not take every number of queries.
    if force_fused or any(len(x.shape) != 4 for x in operands[:3]):
        return []
    queries, keys = operands[:2]
    masks = operands[3 : -1 if has_sinks else None]
    found: list[Along] = []
    if keys.shape[0] == queries.shape[0]:
        found.append((0, [0, 0, 0, *_broadcast(call, masks, 0)], "same"))
    if window_size == -1 and not is_causal:
        found.append((2, [2, None, None, *_broadcast(call, masks, 2)], "same"))
    elif window_size == -1 and not masks and keys.shape[2] >= queries.shape[2]:
        found.append((2, [2, 2, 2], "causal"))
    return found
