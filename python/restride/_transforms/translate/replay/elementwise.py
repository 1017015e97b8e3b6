"""For complex operands, the functions that the optimizer knows only on real ones."""

from typing import Any

import mlx.core as mx

from .call import Call, Replay

_LOWER_CASE = "ArcCos ArcCosh ArcSin ArcSinh ArcTan ArcTanh Log1p LogAddExp Round"


def _plain(call: Call, *operands: mx.array) -> Any:
    return getattr(mx, call.name.lower())(*operands)


def _logarithm(call: Call, x: mx.array) -> mx.array:
    """Gives each base an operand of its own, against the hazard `log_bases_merged`."""
    (base,) = call.arguments
    axes = list(range(base + 1))
    return (mx.log2, mx.log10)[base](mx.expand_dims(x, axes).squeeze(axes))


SAME: dict[str, Replay] = dict.fromkeys(_LOWER_CASE.split(), _plain)
SAME |= {
    "Log": _logarithm,
    "Sqrt": lambda call, x: mx.rsqrt(x),
}
EQUIVALENT: dict[str, Replay] = {}
NAMES = frozenset(SAME)
