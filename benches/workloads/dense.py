"""Programs with little index code. They must not get slower."""

from .base import Array, Namespace, window, workload


@workload(lambda k: [(16 * k * k, 512), (512, 512), (512, 512)], "matmul")
def mlp_grad(xp: Namespace, x: Array, first: Array, second: Array) -> tuple[Array, Array]:
    def loss(first: Array, second: Array) -> Array:
        return xp.square(xp.relu(x @ first) @ second).mean()

    return xp.grad(loss, argnums=(0, 1))(first, second)


@workload(lambda k: [(max(1, k * k // 16), 8, 256, 64)] * 3, "matmul")
def attention(xp: Namespace, q: Array, k: Array, v: Array) -> Array:
    return xp.softmax((q * 0.125) @ k.swapaxes(-1, -2), -1) @ v


@workload(lambda k: [(512 * k, 2048)])
def gelu(xp: Namespace, x: Array) -> Array:
    return 0.5 * x * (1 + xp.tanh(0.7978845608 * (x + 0.044715 * x * x * x)))


@workload(lambda k: [(2 * k, 8, 1024, 64), (2 * k, 8, 1, 64)])
def cache_write(xp: Namespace, cache: Array, entry: Array) -> Array:
    return xp.assign(xp.copy(cache), window[:, :, 700:701], entry)
