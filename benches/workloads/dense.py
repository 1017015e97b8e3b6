"""Programs with nothing to gain. They must not get slower."""

import mlx.core as mx
from mlx.core import array

from .base import workload


@workload(lambda k: [(256 * k, 512), (512, 512), (512, 512)])
def mlp_grad(x: array, first: array, second: array) -> tuple[array, array]:
    def loss(first: array, second: array) -> array:
        return mx.square(mx.maximum(x @ first, 0) @ second).mean()

    return mx.grad(loss, argnums=(0, 1))(first, second)


@workload(lambda k: [(k, 8, 256, 64)] * 3)
def attention(q: array, k: array, v: array) -> array:
    return mx.softmax((q * 0.125) @ k.swapaxes(-1, -2), -1) @ v


@workload(lambda k: [(512 * k, 2048)])
def gelu(x: array) -> array:
    return 0.5 * x * (1 + mx.tanh(0.7978845608 * (x + 0.044715 * x * x * x)))


@workload(lambda k: [(2 * k, 8, 1024, 64), (2 * k, 8, 1, 64)])
def cache_write(cache: array, entry: array) -> array:
    cache = cache[:]
    cache[:, :, 700:701] = entry
    return cache
