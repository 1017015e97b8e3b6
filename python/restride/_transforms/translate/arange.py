"""`arange`, with the very elements that MLX gives."""

import mlx.core as mx

from ..._native import Value
from .site import Site

_LONGEST_LITERAL = 4096


def arange(site: Site) -> Value | None:
    b, (count,) = site.builder, site.shape
    start, stop, step = site.arguments
    if mx.issubdtype(site.dtype, mx.integer) and not any(bound % 1 for bound in site.arguments):
        return b.arange(int(start), int(stop), int(step), site.dtype)
    if count == 0:
        return b.full(site.shape, 0, site.dtype)
    # A CPU adds the step again and again, and a GPU multiplies it, so they round differently.
    elements = mx.arange(start, stop, step, site.dtype)
    first, spacing = elements[0], elements[min(1, count - 1)] - elements[0]
    if mx.array_equal(mx.arange(count).astype(site.dtype) * spacing + first, elements):
        line = b.astype(b.arange(0, count, 1), site.dtype)
        if spacing.item() != 1:
            line = line * spacing.item()
        return line if start == 0 and step > 0 else line + first.item()
    return b.array(elements.tolist(), site.dtype) if count <= _LONGEST_LITERAL else None
