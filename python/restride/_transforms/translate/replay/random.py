"""Random bits. Python has no call for them, so each replay is a call that is made of them."""

from collections.abc import Callable
from typing import Any

import mlx.core as mx

from ...fallback import Unsupported
from .call import Call, Replay


def _for_each_key(draw: Callable[[mx.array], mx.array], keys: mx.array) -> Any:
    for _ in keys.shape[:-1]:
        draw = mx.vmap(draw)
    return draw(keys)


def _count(call: Call, keys: mx.array) -> int:
    """How many numbers each key gives."""
    return call.results[0].size // (keys.size // 2)


def _bits(call: Call, keys: mx.array) -> Any:
    count = _count(call, keys)
    if count % 2 or call.dtype != mx.uint32:
        raise Unsupported("it draws random bits in a way that MLX has no public call for")
    return _for_each_key(lambda key: mx.random.split(key, count // 2), keys).reshape(call.shape)


def _floats(call: Call, keys: mx.array) -> Any:
    """The words as `float32`. `uniform` divides them by a power of two, which loses nothing."""
    shape = (_count(call, keys),)
    floats = _for_each_key(lambda key: mx.random.uniform(0, 2.0**32, shape, key=key), keys)
    return floats.reshape(call.shape)


SAME: dict[str, Replay] = {}
EQUIVALENT: dict[str, Replay] = {
    "RandomBits": _bits,
    "RandomFloats": _floats,
    "RandomPermutation": lambda call, key: mx.random.permutation(call.shape[0], key=key),
}
