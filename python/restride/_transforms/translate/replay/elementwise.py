"""For complex operands, the functions that the optimizer knows only on real ones."""

from typing import Any

import mlx.core as mx

from .call import Call, Replay

_LOWER_CASE = "ArcCos ArcCosh ArcSin ArcSinh ArcTan ArcTanh Log1p LogAddExp Round"


def _plain(call: Call, *operands: mx.array) -> Any:
    return getattr(mx, call.name.lower())(*operands)


SAME: dict[str, Replay] = dict.fromkeys(_LOWER_CASE.split(), _plain)
SAME |= {
    "Log": lambda call, x: (mx.log2, mx.log10)[call.arguments[0]](x),
    "Sqrt": lambda call, x: mx.rsqrt(x),
}
EQUIVALENT: dict[str, Replay] = {}
NAMES = frozenset(SAME)
