"""Index code of vision models. Images are (batch, height, width, channels)."""

from .base import Array, Namespace, unread, workload


@workload(lambda k: [unread((4 * k, 56, 56, 96)), (4 * k, 28, 28, 384)])
def patch_merging_grad(xp: Namespace, x: Array, g: Array) -> Array:
    """Swin's downsampling, which stacks the four pixels of each 2 by 2 cell."""

    def merge(x: Array) -> Array:
        return xp.concatenate([x[:, i::2, j::2] for j in (0, 1) for i in (0, 1)], -1)

    return xp.pull_back(merge, x, g)


@workload(lambda k: [((4 * k + 2) // 3, 512, 512, 3)])
def total_variation_grad(xp: Namespace, x: Array) -> Array:
    """The smoothness penalty of style transfer."""

    def loss(x: Array) -> Array:
        down, right = x[:, 1:] - x[:, :-1], x[:, :, 1:] - x[:, :, :-1]
        return xp.square(down).sum() + xp.square(right).sum()

    return xp.grad(loss)(x)


@workload(lambda k: [(1 + k * k // 4, 197, 192), (192, 768), (768, 192)], "matmul")
def class_token(xp: Namespace, x: Array, up: Array, down: Array) -> Array:
    """A vision transformer's last MLP block, of which only the first token is read."""
    centred = x - x.mean(-1, keepdims=True)
    normed = centred * xp.rsqrt(xp.square(centred).mean(-1, keepdims=True) + 1e-5)
    return (x + xp.relu(normed @ up) @ down)[:, 0]


@workload(lambda k: [(4 * k, 56, 56, 96), (96,)])
def shifted_windows(xp: Namespace, x: Array, gain: Array) -> Array:
    """Swin's cyclic shift and its inverse, around a per-channel scale."""
    shifted = xp.roll(xp.roll(x, -3, 1), -3, 2)
    return x + xp.roll(xp.roll(shifted * gain, 3, 1), 3, 2)


@workload(lambda k: [(k, 128, 128, 64), (k, 64, 64, 64)], "reduction")
def max_pool_grad(xp: Namespace, x: Array, g: Array) -> Array:
    batch, height, width, channels = x.shape
    cells = (batch, height // 2, 2, width // 2, 2, channels)
    return xp.pull_back(lambda x: xp.amax(x.reshape(cells), (2, 4)), x, g)


@workload(lambda k: [(k, 256, 256, 16), (k, 256, 256, 2)])
def bilinear_warp(xp: Namespace, image: Array, flow: Array) -> Array:
    """Samples each pixel from where the optical flow points."""
    batch, height, width, _ = flow.shape
    y = xp.clip(xp.arange(height)[:, None] + flow[..., 0], 0, height - 1.001)
    x = xp.clip(xp.arange(width) + flow[..., 1], 0, width - 1.001)
    b, i, j = xp.arange(batch)[:, None, None], xp.to_index(y), xp.to_index(x)
    down, right = (y - i)[..., None], (x - j)[..., None]
    top = image[b, i, j] * (1 - right) + image[b, i, j + 1] * right
    bottom = image[b, i + 1, j] * (1 - right) + image[b, i + 1, j + 1] * right
    return top * (1 - down) + bottom * down


@workload(lambda k: [(k, 64, 64, 256), (256,)], bfloat16=True)
def pixel_shuffle(xp: Namespace, x: Array, bias: Array) -> Array:
    """ESPCN's upsampling after a convolution: the bias, channels into 2 by 2 cells, and a ReLU."""
    batch, height, width, channels = x.shape
    cells = (x + bias).reshape(batch, height, width, channels // 4, 2, 2)
    spread = xp.permute(cells, (0, 1, 4, 2, 5, 3))
    return xp.relu(spread.reshape(batch, 2 * height, 2 * width, channels // 4))


@workload(lambda k: [(k, 64, 64, 256), (256,), (k, 128, 128, 64)])
def pixel_shuffle_grad(xp: Namespace, x: Array, bias: Array, g: Array) -> Array:
    return xp.pull_back(lambda x: pixel_shuffle(xp, x, bias), x, g)


@workload(lambda k: [(k, 512, 680, 3), (3,), (3,)])
def pixel_unshuffle(xp: Namespace, x: Array, mean: Array, gain: Array) -> Array:
    """Real-ESRGAN's input: a normalized image, with each 2 by 2 cell moved into the channels."""
    batch, height, width, channels = x.shape
    cells = ((x - mean) * gain).reshape(batch, height // 2, 2, width // 2, 2, channels)
    packed = xp.permute(cells, (0, 1, 3, 5, 2, 4))
    return packed.reshape(batch, height // 2, width // 2, 4 * channels)
