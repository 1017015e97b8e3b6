"""Products and convolutions that are too thin for a library, and the gradients of the others."""

import math
from collections.abc import Callable

import mlx.core as mx

from ..._native import Value
from ..capture.graph import Node
from .composites import wide
from .site import Rule, Site

_MAX_TERMS = 16
"""A sum of so few products is limited by memory, and so gains by joining its neighbours."""


def is_plain_addmm(node: Node) -> bool:
    return node.name == "AddMM" and node.arguments == (1, 1)


def is_thin(product: Node) -> bool:
    (*_, rows, terms), columns = product.inputs[0].type.shape, product.outputs[0].type.shape[-1]
    return terms == 1 or (terms <= _MAX_TERMS and 1 in (rows, columns))


def _thin_product(site: Site, a: Value, b: Value) -> Value | None:
    if not is_thin(site.node) or not mx.issubdtype(site.dtype, mx.floating):
        return None
    builder = site.builder
    products = wide(builder, a)[..., None] * wide(builder, b)[..., None, :, :]
    return builder.astype(builder.sum(products, -2), site.dtype)


def _windows(site: Site, x: Value) -> Value | None:
    """For each position of a convolution's result, the window of `x` with all its channels."""
    strides, before, after, dilation, input_dilation, _, flip = site.arguments
    if flip or max(input_dilation) > 1 or min(*before, *after) < 0 or 0 in (*site.shape, *x.shape):
        return None
    b, (batch, *lengths, channels) = site.builder, site.node.inputs[0].type.shape
    padded = [*map(sum, zip(lengths, before, after, strict=True)), channels]
    first, *units = (math.prod(padded[k:]) for k in range(len(padded)))
    steps = [
        step * unit for each in (strides, dilation) for step, unit in zip(each, units, strict=True)
    ]
    shape = (batch, *site.shape[1:-1], *site.node.inputs[1].type.shape[1:-1], channels)
    x = b.pad(x, [(0, 0), *zip(before, after, strict=True), (0, 0)])
    return b.as_strided(x, shape, (first, *steps, 1), 0)


def _depthwise(site: Site, x: Value, weight: Value) -> Value | None:
    b, (channels, *taps, _) = site.builder, site.node.inputs[1].type.shape
    if not site.arguments[5] == channels == x.shape[-1] or math.prod(taps) > _MAX_TERMS:
        return None
    if (windows := _windows(site, wide(b, x))) is None:
        return None
    weight = b.transpose(wide(b, weight)[..., 0], (*range(1, len(taps) + 1), 0))
    return b.astype(b.sum(windows * weight, range(-1 - len(taps), -1)), site.dtype)


def _convolution(site: Site, x: Value, weight: Value) -> Value | None:
    if site.arguments[5] != 1 or not site.is_picked or site.is_differentiated:
        return _depthwise(site, x, weight)
    # As a product, it lets the gathers move on to the windows that they need.
    if (windows := _windows(site, x)) is None:
        return None
    b, matrix = site.builder, site.builder.reshape(weight, (site.shape[-1], -1))
    return b.matmul(b.reshape(windows, (*site.shape[:-1], -1)), b.transpose(matrix))


def gradient_model(site: Site, operands: list[Value], call: Callable[..., Value]) -> Value | None:
    """A value with the derivatives of a library's call, in ops that kernels can join.

    `call` makes the library's call on other operands.
    """
    b = site.builder
    if is_plain_addmm(site.node):
        left, right, addend = operands
        return b.matmul(left, right) + addend
    if site.node.name != "Convolution" or site.arguments[5] != 1 or max(site.arguments[3]) > 1:
        return None
    # MLX too takes the weight's gradient as a product with the windows, but copies them slowly.
    x, weight = operands
    is_first_order = not site.has_higher_derivatives
    if (windows := _windows(site, b.stop_gradient(x) if is_first_order else x)) is None:
        return None
    matrix = b.reshape(weight, (site.shape[-1], -1))
    product = b.matmul(b.reshape(windows, (-1, matrix.shape[1])), b.transpose(matrix))
    product = b.reshape(product, site.shape)
    # The library is quicker at the gradient of `x`. But two terms lose the mixed derivatives.
    return product + call(x, b.stop_gradient(weight)) if is_first_order else product


RULES: dict[str, Rule] = {"Convolution": _convolution, "Matmul": _thin_product}
