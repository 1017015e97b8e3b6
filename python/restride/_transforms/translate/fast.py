"""The norms and the rotation of `mx.fast`, spelled out so that they join generated kernels."""

import math

from ..._loader import has_hazard
from ..._native import Value
from .composites import wide
from .site import Rule, Site


def has_faulty_gradient(site: Site) -> bool:
    """Whether the node is or will need a vjp that MLX gets wrong, and so must be spelled out."""
    name = site.node.name
    if name != "LayerNormVJP" and not (name == "LayerNorm" and site.is_differentiated):
        return False
    row_bytes, bias = site.shape[-1] * site.dtype.size, site.node.inputs[2]
    has_tail = row_bytes > 16 and row_bytes % 16 != 0
    return (has_tail and has_hazard("grad_layer_norm_tail")) or (
        bool(bias.type.shape) and has_hazard("grad_layer_norm_bias")
    )


def _normalized(site: Site, x: Value) -> tuple[Value, Value]:
    """The rows with a mean square of 1, and the factor that gives them that."""
    b, (eps,) = site.builder, site.arguments
    x = wide(b, x)
    if site.node.name.startswith("LayerNorm"):
        x = x - b.mean(x, -1, keepdims=True)
    factor = b.unary("rsqrt", b.mean(b.unary("square", x), -1, keepdims=True) + eps)
    return x * factor, factor


def _norm(site: Site, x: Value, weight: Value, bias: Value | None = None) -> Value:
    b, (y, _) = site.builder, _normalized(site, x)
    # MLX puts a number where there is no weight or no bias.
    if weight.ndim:
        y = y * wide(b, weight)
    if bias is not None and bias.ndim:
        y = y + wide(b, bias)
    return b.astype(y, site.dtype)


def _norm_pullback(site: Site, x: Value, *operands: Value) -> list[Value]:
    b, (*affine, g) = site.builder, operands
    (unit, factor), g = _normalized(site, x), wide(b, g)
    weighted = g * wide(b, affine[0])
    change = weighted - unit * b.mean(weighted * unit, -1, keepdims=True)
    if site.node.name.startswith("LayerNorm"):
        change = change - b.mean(weighted, -1, keepdims=True)
    gradients = [change * factor]
    for parameter, terms in zip(affine, (g * unit, g), strict=False):
        gradients.append(b.sum(terms, range(x.ndim - 1)) if parameter.ndim else parameter * 0)
    return [b.astype(gradient, site.dtype) for gradient in gradients]


def _angles(site: Site, x: Value, offset: Value, periods: Value | None) -> Value:
    """For each position and pair of `x`, with an axis for its batch if the offsets have one."""
    b, (dims, _, base, scale, _) = site.builder, site.arguments
    batch = offset.shape if offset.ndim and offset.shape[0] != 1 else ()
    offset = b.reshape(b.astype(offset, "float32"), (*batch, *[1] * (x.ndim - 1)))
    positions = b.expand_dims(b.astype(b.arange(0, x.shape[-2]), "float32"), -1) + offset
    if periods is not None:
        return positions * scale * (1 / periods)
    pairs = b.astype(b.arange(0, dims // 2), "float32")
    return positions * scale * b.unary("exp", pairs * (-2 * math.log(base) / dims))


def _rope(site: Site, x: Value, offset: Value, periods: Value | None = None) -> Value:
    b, (dims, in_pairs, _, _, forward) = site.builder, site.arguments
    angles = _angles(site, x, offset, periods)
    cos, sin = b.unary("cos", angles), b.unary("sin", angles)
    sin = sin if forward else -sin
    halves = (slice(0, dims // 2), slice(dims // 2, dims))
    u, v = (
        wide(b, x[..., at])
        for at in ((slice(0, dims, 2), slice(1, dims, 2)) if in_pairs else halves)
    )
    parts = [b.astype(part, site.dtype) for part in (u * cos - v * sin, u * sin + v * cos)]
    if in_pairs:
        parts = [b.reshape(b.stack(parts, -1), (*x.shape[:-1], dims))]
    return b.concatenate([*parts, x[..., dims:]], -1)


RULES: dict[str, Rule] = {
    "LayerNorm": _norm,
    "LayerNormVJP": _norm_pullback,
    "RMSNorm": _norm,
    "RMSNormVJP": _norm_pullback,
    "RoPE": _rope,
}
