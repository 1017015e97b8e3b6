"""Index code of vision models. Images are (batch, height, width, channels)."""

import mlx.core as mx
from mlx.core import array

from .base import pull_back, workload


def unmerge(x: array, g: array) -> array:
    batch, height, width, channels = x.shape
    cells = g.reshape(batch, height // 2, width // 2, 2, 2, channels)
    return cells.transpose(0, 1, 4, 2, 3, 5).reshape(x.shape)


@workload(lambda k: [(8 * k, 56, 56, 96), (8 * k, 28, 28, 384)], unmerge)
def patch_merging_grad(x: array, g: array) -> array:
    """Swin's downsampling, which stacks the four pixels of each 2 by 2 cell."""

    def merge(x: array) -> array:
        return mx.concatenate([x[:, i::2, j::2] for j in (0, 1) for i in (0, 1)], -1)

    return pull_back(merge, x, g)


def variation_by_pads(x: array) -> array:
    down = mx.pad(2 * (x[:, 1:] - x[:, :-1]), [(0, 0), (1, 1), (0, 0), (0, 0)])
    right = mx.pad(2 * (x[:, :, 1:] - x[:, :, :-1]), [(0, 0), (0, 0), (1, 1), (0, 0)])
    return down[:, :-1] - down[:, 1:] + right[:, :, :-1] - right[:, :, 1:]


@workload(lambda k: [(2 * k, 512, 512, 3)], variation_by_pads)
def total_variation_grad(x: array) -> array:
    """The smoothness penalty of style transfer."""

    def loss(x: array) -> array:
        down, right = x[:, 1:] - x[:, :-1], x[:, :, 1:] - x[:, :, :-1]
        return mx.square(down).sum() + mx.square(right).sum()

    return mx.grad(loss)(x)


def last_block(x: array, up: array, down: array) -> array:
    centred = x - x.mean(-1, keepdims=True)
    normed = centred * mx.rsqrt(mx.square(centred).mean(-1, keepdims=True) + 1e-5)
    return x + mx.maximum(normed @ up, 0) @ down


@workload(
    lambda k: [(2 * k * k, 197, 192), (192, 768), (768, 192)],
    lambda x, up, down: last_block(x[:, 0], up, down),
)
def class_token(x: array, up: array, down: array) -> array:
    """A vision transformer's last MLP block, of which only the first token is read."""
    return last_block(x, up, down)[:, 0]


@workload(lambda k: [(8 * k, 56, 56, 96), (96,)], lambda x, gain: x + x * gain)
def shifted_windows(x: array, gain: array) -> array:
    """Swin's cyclic shift and its inverse, around a per-channel scale."""
    shifted = mx.roll(mx.roll(x, -3, 1), -3, 2)
    return x + mx.roll(mx.roll(shifted * gain, 3, 1), 3, 2)
