"""A product of many rows with a quantized matrix, by way of the plain matrix.

CUDA's dense product is several times faster than MLX's quantized one, which has to unpack the
matrix again for each block of rows.
"""

from collections.abc import Callable
from typing import Any

import mlx.core as mx

from .call import Call
from .products import quantization

_LEAST_ROWS = 1024


def dense_if_tall(call: Call, quantized: Callable[..., mx.array], *operands: mx.array) -> Any:
    """The rows are counted here, because the optimizer may have dropped most of them."""
    inner, columns = operands[0].shape[-1], call.shape[-1]
    rows = operands[0].size // max(inner, 1)
    # The plain matrix may take no more memory than the operand and the result do.
    if rows < _LEAST_ROWS or inner * columns > rows * (inner + columns) or operands[1].ndim != 2:
        return quantized(*operands)

    def matrix(other: mx.array, packed: mx.array, scales: mx.array, biases: mx.array) -> mx.array:
        # Each product unpacks it anew, and only when its other operand is ready, so none keeps it.
        (packed,) = mx.depends([packed], [other])
        plain = mx.dequantize(packed, scales, biases, **quantization(call), dtype=call.dtype)
        return plain.T if call.arguments[3] else plain

    def pull_back(primals: Any, cotangent: mx.array, _: mx.array) -> tuple[mx.array, ...]:
        x, packed, *scales = primals
        of_scales = mx.vjp(lambda *own: quantized(x, packed, *own), scales, [cotangent])[1]
        return cotangent @ matrix(cotangent, packed, *scales).T, mx.zeros_like(packed), *of_scales

    product: Any = mx.custom_function(lambda x, *weights: x @ matrix(x, *weights))
    product.vjp(pull_back)
    return product(*operands)
