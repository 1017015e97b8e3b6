"""The eleven programs that the project's speed is stated on."""

import mlx.core as mx
from mlx.core import array

from .base import Indices, Shape, interleave, pull_back, workload


def heads(scale: int) -> Shape:
    return (2 * scale, 16, 512, 64)


def rotate_pairs(x: array, cos: array, sin: array) -> array:
    even, odd = x[..., 0::2], x[..., 1::2]
    return interleave(even * cos - odd * sin, even * sin + odd * cos)


@workload(lambda k: [heads(k), (512, 32), (512, 32)], rotate_pairs)
def rope_pairs(x: array, cos: array, sin: array) -> array:
    even, odd = x[..., 0::2], x[..., 1::2]
    rotated = mx.zeros_like(x)
    rotated[..., 0::2] = even * cos - odd * sin
    rotated[..., 1::2] = even * sin + odd * cos
    return rotated


@workload(
    lambda k: [heads(k), (512, 32), (512, 32), heads(k)],
    lambda x, cos, sin, g: rotate_pairs(g, cos, -sin),
)
def rope_pairs_grad(x: array, cos: array, sin: array, g: array) -> array:
    return pull_back(lambda x: rope_pairs(x, cos, sin), x, g)


def rotate_halves_back(x: array, cos: array, sin: array, g: array) -> array:
    half, turned = x.shape[-1] // 2, g * sin
    return g * cos + mx.concatenate([turned[..., half:], -turned[..., :half]], -1)


@workload(lambda k: [heads(k), (512, 64), (512, 64), heads(k)], rotate_halves_back)
def rope_halves_grad(x: array, cos: array, sin: array, g: array) -> array:
    def rotate(x: array) -> array:
        half = x.shape[-1] // 2
        return x * cos + mx.concatenate([-x[..., half:], x[..., :half]], -1) * sin

    return pull_back(rotate, x, g)


def thirds(x: array) -> tuple[array, array, array]:
    third = x.shape[-1] // 3
    return x[..., :third], x[..., third : 2 * third], x[..., 2 * third :]


def products_of_others(x: array) -> array:
    q, k, v = thirds(x)
    return mx.concatenate([k * v, q * v, q * k], -1)


@workload(lambda k: [(1024 * k, 2304)], products_of_others)
def qkv_split_grad(x: array) -> array:
    def loss(x: array) -> array:
        q, k, v = thirds(x)
        return (q * k * v).sum()

    return mx.grad(loss)(x)


@workload(
    lambda k: [(32, 64 * k, 512)],
    lambda x: 2 * x * mx.arange(1, 33).astype(x.dtype)[:, None, None],
)
def time_steps_grad(x: array) -> array:
    return mx.grad(lambda x: sum((x[t] ** 2).sum() * (t + 1) for t in range(32)))(x)


def laplacian(u: array) -> array:
    return u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - 4 * u[1:-1, 1:-1]


@workload(lambda k: [(1024 * k, 1024)], lambda u: laplacian(mx.pad(2 * laplacian(u), 2)))
def stencil_grad(u: array) -> array:
    return mx.grad(lambda u: (laplacian(u) ** 2).sum())(u)


@workload(lambda k: [(2**21 * k,)], lambda x: 2 * x)
def reversed_grad(x: array) -> array:
    return mx.grad(lambda x: (x[::-1] ** 2).sum())(x)


@workload(lambda k: [(2048 * k, 1024)], lambda x: x[::2] * 2 + 1)
def arange_gather(x: array) -> array:
    return x[mx.arange(0, x.shape[0], 2)] * 2 + 1


@workload(
    lambda k: [(32000, 128 * k), Indices((512,), 32000), (512, 128 * k)],
    lambda table, ids, g: table.at[ids].add(-0.1 * g),
)
def embedding_step(table: array, ids: array, g: array) -> array:
    return table - 0.1 * mx.zeros_like(table).at[ids].add(g)


@workload(lambda k: [(k, 32 * k, 256), (256, 2000 * k)], lambda hidden, w: hidden[:, -1] @ w)
def last_token_logits(hidden: array, w: array) -> array:
    return (hidden @ w)[:, -1]


@workload(lambda k: [(1024 * k, 2048)], lambda x: mx.cumsum(x, 1, reverse=True))
def reverse_cumsum(x: array) -> array:
    return mx.cumsum(x[:, ::-1], 1)[:, ::-1]
