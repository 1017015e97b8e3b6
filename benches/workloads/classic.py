"""Index code that is common in language models and in numerical code."""

from .base import Array, Namespace, Shape, indices, unread, window, workload


def heads(scale: int) -> Shape:
    return (2 * scale, 16, 512, 64)


@workload(lambda k: [heads(k), (512, 32), (512, 32)], bfloat16=True)
def rope_pairs(xp: Namespace, x: Array, cos: Array, sin: Array) -> Array:
    even, odd = x[..., 0::2], x[..., 1::2]
    rotated = xp.zeros_like(x)
    rotated = xp.assign(rotated, window[..., 0::2], even * cos - odd * sin)
    return xp.assign(rotated, window[..., 1::2], even * sin + odd * cos)


@workload(lambda k: [unread(heads(k)), (512, 32), (512, 32), heads(k)])
def rope_pairs_grad(xp: Namespace, x: Array, cos: Array, sin: Array, g: Array) -> Array:
    return xp.pull_back(lambda x: rope_pairs(xp, x, cos, sin), x, g)


@workload(lambda k: [unread(heads(k)), (512, 64), (512, 64), heads(k)], bfloat16=True)
def rope_halves_grad(xp: Namespace, x: Array, cos: Array, sin: Array, g: Array) -> Array:
    def rotate(x: Array) -> Array:
        half = x.shape[-1] // 2
        return x * cos + xp.concatenate([-x[..., half:], x[..., :half]], -1) * sin

    return xp.pull_back(rotate, x, g)


@workload(lambda k: [(448 * k, 2304)])
def qkv_split_grad(xp: Namespace, x: Array) -> Array:
    def loss(x: Array) -> Array:
        third = x.shape[-1] // 3
        q, k, v = x[..., :third], x[..., third : 2 * third], x[..., 2 * third :]
        return (q * k * v).sum()

    return xp.grad(loss)(x)


@workload(lambda k: [(32, 64 * k, 512)])
def time_steps_grad(xp: Namespace, x: Array) -> Array:
    return xp.grad(lambda x: sum([(x[t] ** 2).sum() * (t + 1) for t in range(32)]))(x)


def laplacian(u: Array) -> Array:
    return u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - 4 * u[1:-1, 1:-1]


@workload(lambda k: [(1024 * k, 1024)])
def stencil_grad(xp: Namespace, u: Array) -> Array:
    return xp.grad(lambda u: (laplacian(u) ** 2).sum())(u)


@workload(lambda k: [(2**20 * k,)])
def reversed_grad(xp: Namespace, x: Array) -> Array:
    return xp.grad(lambda x: (xp.flip(x, 0) ** 2).sum())(x)


@workload(lambda k: [(2048 * k, 1024)])
def arange_gather(xp: Namespace, x: Array) -> Array:
    return x[xp.arange(0, x.shape[0], 2)] * 2 + 1


@workload(lambda k: [(32000, 32 * k), indices((512,), 32000), (512, 32 * k)], "scatter")
def embedding_step(xp: Namespace, table: Array, ids: Array, g: Array) -> Array:
    return table - 0.1 * xp.add_to_rows(xp.zeros_like(table), ids, g)


@workload(lambda k: [(1 + k // 4, 8 * k, 256), (256, 500 * k)], "matmul")
def last_token_logits(xp: Namespace, hidden: Array, w: Array) -> Array:
    return (hidden @ w)[:, -1]


@workload(lambda k: [(512 * k, 2048)], "reduction")
def reverse_cumsum(xp: Namespace, x: Array) -> Array:
    return xp.flip(xp.cumsum(xp.flip(x, 1), 1), 1)
