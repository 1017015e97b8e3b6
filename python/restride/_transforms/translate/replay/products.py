"""Matrix products, convolutions and quantization."""

from typing import Any

import mlx.core as mx

from .call import Call, Replay

_MODES = ("affine", "mxfp4", "mxfp8", "nvfp4")


def _convolution(call: Call, x: mx.array, weight: mx.array) -> mx.array:
    stride, before, after, *rest = call.arguments
    return mx.conv_general(x, weight, stride, (before, after), *rest)


def _block_masked_mm(call: Call, a: mx.array, b: mx.array, *masks: mx.array) -> mx.array:
    (block_size,) = call.arguments
    all_masks = (None, *masks) if len(masks) == 2 else masks
    return mx.block_masked_mm(a, b, block_size, *all_masks)


def _indices(lhs: mx.array, rhs: mx.array, left_sorted: bool, right_sorted: bool) -> dict[str, Any]:
    """MLX counts one side as sorted only where the other has no indices of its own."""
    return {
        "lhs_indices": None if right_sorted else lhs,
        "rhs_indices": None if left_sorted else rhs,
        "sorted_indices": left_sorted or right_sorted,
    }


def _gather_mm(call: Call, a: mx.array, b: mx.array, lhs: mx.array, rhs: mx.array) -> mx.array:
    return mx.gather_mm(a, b, **_indices(lhs, rhs, *call.arguments))


def quantization(call: Call) -> dict[str, Any]:
    group_size, bits, mode = call.arguments[:3]
    return {"group_size": group_size, "bits": bits, "mode": _MODES[mode]}


def _quantized_matmul(call: Call, *operands: Any) -> mx.array:
    return mx.quantized_matmul(*operands, **quantization(call) | {"transpose": call.arguments[3]})


def _gather_qmm(call: Call, *operands: Any) -> mx.array:
    *arrays, lhs, rhs = operands
    transpose, left_sorted, right_sorted = call.arguments[3:]
    options = quantization(call) | _indices(lhs, rhs, left_sorted, right_sorted)
    return mx.gather_qmm(*arrays, **options | {"transpose": transpose})


def _quantize(call: Call, *operands: Any) -> Any:
    options = quantization(call)
    is_inverse = call.arguments[3]
    # One more operand than these would be a global scale.
    if len(operands) != (1 if not is_inverse else 3 if options["mode"] == "affine" else 2):
        options["global_scale"], operands = operands[-1], operands[:-1]
    if is_inverse:
        options["dtype"] = call.dtype
        return mx.dequantize(*operands, **options)
    return mx.quantize(*operands, **options)


SAME: dict[str, Replay] = {
    "AddMM": lambda call, a, b, c: mx.addmm(c, a, b, *call.arguments),
    "BlockMaskedMM": _block_masked_mm,
    "Convolution": _convolution,
    "GatherMM": _gather_mm,
    "GatherQMM": _gather_qmm,
    "Matmul": lambda call, a, b: a @ b,
    "Quantize": _quantize,
    "QuantizedMatmul": _quantized_matmul,
}
EQUIVALENT: dict[str, Replay] = {
    # Where MLX's vjp sees the transpose, it lays the gradient out as the weight is.
    "Linear": lambda call, x, weight, c: mx.addmm(c, x, weight.T, *call.arguments),
}
