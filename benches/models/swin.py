"""A vision transformer with shifted windows, with Swin-T's widths and two blocks in a stage."""

import mlx.core as mx
import mlx.nn as nn
import numpy as np

from .base import Problem, labelled_images, model

HEAD_WIDTH = 32


def to_windows(x: mx.array, window: int) -> mx.array:
    batch, side, _, channels = x.shape
    cells = x.reshape(batch, side // window, window, side // window, window, channels)
    return cells.transpose(0, 1, 3, 2, 4, 5).reshape(-1, window * window, channels)


def from_windows(x: mx.array, window: int, side: int) -> mx.array:
    cells = x.reshape(-1, side // window, side // window, window, window, x.shape[-1])
    return cells.transpose(0, 1, 3, 2, 4, 5).reshape(-1, side, side, x.shape[-1])


def roll_pixels(x: mx.array, shift: int) -> mx.array:
    # MLX's stubs allow only tuples of one element.
    return mx.roll(x, (shift, shift), (1, 2))  # type: ignore[arg-type]


def relative_positions(window: int) -> mx.array:
    """For each two pixels of a window, the number of the offset between them."""
    rows, columns = np.divmod(np.arange(window * window, dtype=np.int32), window)
    down, right = (x[:, None] - x + window - 1 for x in (rows, columns))
    return mx.array(down * (2 * window - 1) + right)


def shift_mask(side: int, window: int, shift: int) -> mx.array:
    """Keeps apart the pixels that share a window only because the shift wrapped around."""
    wrapped = mx.arange(side) >= side - shift
    regions = to_windows((2 * wrapped[:, None] + wrapped)[None, :, :, None], window)
    return mx.where(regions == regions.swapaxes(1, 2), 0.0, -100.0)


class WindowAttention(nn.Module):
    def __init__(self, width: int, window: int) -> None:
        super().__init__()
        self.heads = width // HEAD_WIDTH
        self.qkv = nn.Linear(width, 3 * width)
        self.out = nn.Linear(width, width)
        self.bias_table = 0.02 * mx.random.normal(((2 * window - 1) ** 2, self.heads))
        self._positions = relative_positions(window)

    def __call__(self, x: mx.array, mask: mx.array | None) -> mx.array:
        windows, pixels, _ = x.shape
        qkv = self.qkv(x).reshape(windows, pixels, 3, self.heads, -1).transpose(2, 0, 3, 1, 4)
        scores = (qkv[0] * HEAD_WIDTH**-0.5) @ qkv[1].swapaxes(-1, -2)
        scores = scores + self.bias_table[self._positions].transpose(2, 0, 1)
        if mask is not None:
            by_image = mx.unflatten(scores, 0, (-1, mask.shape[0]))
            scores = (by_image + mask[:, None].astype(x.dtype)).flatten(0, 1)
        mixed = mx.softmax(scores, -1) @ qkv[2]
        return self.out(mixed.swapaxes(1, 2).reshape(x.shape))


class Block(nn.Module):
    def __init__(self, width: int, side: int, window: int, shift: int) -> None:
        super().__init__()
        self.window, self.shift = window, shift
        self.norm = nn.LayerNorm(width)
        self.attention = WindowAttention(width, window)
        self.mlp = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
        )
        self._mask = shift_mask(side, window, shift) if shift else None

    def __call__(self, x: mx.array) -> mx.array:
        y = self.norm(x)
        if self.shift:
            y = roll_pixels(y, -self.shift)
        y = self.attention(to_windows(y, self.window), self._mask)
        y = from_windows(y, self.window, x.shape[1])
        if self.shift:
            y = roll_pixels(y, self.shift)
        x = x + y
        return x + self.mlp(x)


class PatchMerging(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(4 * width)
        self.reduce = nn.Linear(4 * width, 2 * width, bias=False)

    def __call__(self, x: mx.array) -> mx.array:
        corners = [x[:, i::2, j::2] for j in (0, 1) for i in (0, 1)]
        return self.reduce(self.norm(mx.concatenate(corners, -1)))


class Swin(nn.Module):
    def __init__(self, side: int, width: int, stages: int, window: int, classes: int) -> None:
        super().__init__()
        layers: list[nn.Module] = [nn.Conv2d(3, width, 4, stride=4), nn.LayerNorm(width)]
        side //= 4
        for stage in range(stages):
            if stage:
                layers.append(PatchMerging(width))
                side, width = side // 2, 2 * width
            shift = window // 2 if side > window else 0
            layers += [Block(width, side, window, 0), Block(width, side, window, shift)]
        self.body = nn.Sequential(*layers, nn.LayerNorm(width))
        self.head = nn.Linear(width, classes)

    def __call__(self, images: mx.array) -> mx.array:
        return self.head(self.body(images).mean((1, 2)))


@model()
def swin(small: bool, dtype: mx.Dtype) -> Problem:
    batch, side, classes = (2, 32, 10) if small else (32, 224, 1000)
    network = Swin(side, 32, 2, 4, classes) if small else Swin(side, 96, 4, 7, classes)
    network.set_dtype(dtype)
    return labelled_images(network, batch, side, classes, dtype)
