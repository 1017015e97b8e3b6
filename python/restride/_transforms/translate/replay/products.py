"""Matrix products and convolutions."""

from typing import Any

import mlx.core as mx

from .call import Call, Replay

_MODES = ("affine", "mxfp4", "mxfp8", "nvfp4")


def _convolution(call: Call, x: mx.array, weight: mx.array) -> mx.array:
    stride, before, after, *rest = call.arguments
    return mx.conv_general(x, weight, stride, (before, after), *rest)


def quantization(call: Call) -> dict[str, Any]:
    group_size, bits, mode = call.arguments[:3]
    return {"group_size": group_size, "bits": bits, "mode": _MODES[mode]}


def _quantized_matmul(call: Call, *operands: Any) -> mx.array:
    return mx.quantized_matmul(*operands, **quantization(call) | {"transpose": call.arguments[3]})


SAME: dict[str, Replay] = {
    "AddMM": lambda call, a, b, c: mx.addmm(c, a, b, *call.arguments),
    "Convolution": _convolution,
    "Matmul": lambda call, a, b: a @ b,
    "QuantizedMatmul": _quantized_matmul,
}
EQUIVALENT: dict[str, Replay] = {
    # Where MLX's vjp sees the transpose, it lays the gradient out as the weight is.
    "Linear": lambda call, x, weight, c: mx.addmm(c, x, weight.T, *call.arguments),
}
