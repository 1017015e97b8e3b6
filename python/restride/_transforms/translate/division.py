"""Quotients and remainders, rounded as MLX rounds them."""

import functools

import mlx.core as mx

from ..._native import Value
from .constants import uniform_value
from .site import Rule, Site


@functools.cache
def _divmod_floors(is_float: bool, device: mx.DeviceType) -> tuple[bool, bool]:
    """For each result of `divmod`, whether it is that of a quotient which is rounded down.

    That depends on the release and the device, so MLX is asked.
    """
    a, b = (mx.array(n, mx.float32 if is_float else mx.int32) for n in (-1, 2))
    quotient, rest = mx.divmod(a, b, stream=device)
    return quotient.item() == -1, rest.item() == 1


def _is_float(site: Site) -> bool:
    return bool(mx.issubdtype(site.dtype, mx.floating))


def _quotient(site: Site, a: Value, b: Value, *, floors: bool) -> Value:
    builder = site.builder
    if _is_float(site):
        return builder.unary("floor" if floors else "trunc", a / b)
    if floors or not mx.issubdtype(site.dtype, mx.signedinteger):
        return a // b
    # Without a sign, the least integer has a magnitude too, and one division is enough.
    top, bottom = (builder.astype(abs(x), f"u{x.dtype}") for x in (a, b))
    size = builder.astype(top // bottom, site.dtype)
    return builder.where((a ^ b) < 0, -size, size)


def _rest(site: Site, a: Value, b: Value, *, floors: bool) -> Value:
    builder = site.builder
    if _is_float(site):
        rest = a % b if floors else abs(a) % abs(b) * builder.unary("sign", a)
        # A zero has the sign of the dividend.
        return builder.where(rest == 0, a * 0, rest)
    if not floors and mx.issubdtype(site.dtype, mx.signedinteger):
        return a - _quotient(site, a, b, floors=False) * b
    # Where MLX survives a division by zero, it leaves the dividend.
    return a % b if uniform_value(site.node.inputs[1]) else builder.where(b == 0, a, a % b)


def _divide(site: Site, a: Value, b: Value) -> Value:
    if mx.issubdtype(site.dtype, mx.inexact):
        return a / b
    return _quotient(site, a, b, floors=False)


def _remainder(site: Site, a: Value, b: Value) -> Value:
    builder, rest = site.builder, _rest(site, a, b, floors=True)
    if not site.is_differentiated or not _is_float(site):
        return rest
    return builder.with_gradient_of(rest, a - builder.unary("floor", a / b) * b)


def _divmod(site: Site, a: Value, b: Value) -> list[Value]:
    floors = _divmod_floors(_is_float(site), mx.default_device().type)
    quotient, rest = _quotient(site, a, b, floors=floors[0]), _rest(site, a, b, floors=floors[1])
    # MLX gives neither result a gradient.
    return [quotient, site.builder.stop_gradient(rest)]


RULES: dict[str, Rule] = {
    "DivMod": _divmod,
    "Divide": _divide,
    "FloorDivide": functools.partial(_quotient, floors=True),
    "Remainder": _remainder,
}
