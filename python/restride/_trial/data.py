"""Made-up arguments. They have keys of their own, and so draw none of the user's random numbers."""

import math

import mlx.core as mx

from .._launch import mlx_dtype
from .._loader import Host, Target, load
from .._native import Program, optimize

_INDEX_LIMITS = (1 << 16, 1 << 12, 1 << 8, 1 << 4, 2, 1)

UNIT, POSITIVE, SIGNED = range(1, 17), range(1, 33), range(-32, 33)
"""The sixteenths that floats are drawn from. Most arithmetic on those is exact."""

_PERIOD = 1_000_003
"""A longer array repeats, so that drawing it takes little memory. No stride divides a prime."""


def arguments(program: Program, spread: range = POSITIVE, *, limit: int = 100) -> list[mx.array]:
    """Integers are below `limit`, and may be negative if floats may."""
    types = program._input_types()
    if types is None:
        raise TypeError("arguments can be made up only for a program whose sizes are numbers")
    arrays = []
    for seed, (name, shape) in enumerate(types):
        dtype, size = mlx_dtype(name), math.prod(shape)
        drawn = _drawn(dtype, min(size, _PERIOD), seed, spread, limit)
        whole, rest = divmod(size, _PERIOD)
        arrays.append(mx.concatenate([*[drawn] * whole, drawn[:rest]]).reshape(shape))
        # One at a time, so that few temporaries are alive.
        mx.eval(arrays[-1])
    return arrays


def _drawn(dtype: mx.Dtype, count: int, seed: int, spread: range, limit: int) -> mx.array:
    def integers(low: int, high: int, part: int = 0) -> mx.array:
        return mx.random.randint(low, high, [count], key=mx.random.key(2 * seed + part))

    def sixteenths(part: int) -> mx.array:
        return integers(spread.start, spread.stop, part) / 16

    if dtype == mx.complex64:
        return sixteenths(0) + 1j * sixteenths(1)
    if mx.issubdtype(dtype, mx.floating):
        return sixteenths(0).astype(dtype)
    if mx.issubdtype(dtype, mx.signedinteger):
        low = -limit if spread.start < 0 else 0
        return integers(low, min(limit, mx.iinfo(dtype).max)).astype(dtype)
    return integers(0, 2 if dtype == mx.bool_ else limit).astype(dtype)


def arguments_in_bounds(program: Program, host: Host, target: Target) -> list[mx.array] | None:
    """Arguments for which every index is in range, since MLX's own ops do not check."""
    checked = load(optimize(program, check_bounds=True, budget=0, **target), host)
    for limit in _INDEX_LIMITS:
        arrays = arguments(program, limit=limit)
        results = checked.traced(*arrays)
        if all(results[len(results) - len(checked.assertions) :]):
            return arrays
    return None
