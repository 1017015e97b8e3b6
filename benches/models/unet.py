"""A diffusion U-Net that predicts the noise in an image, with DDPM's widths for CIFAR-10."""

import mlx.core as mx
import mlx.nn as nn

from .base import Problem, model


def group_norm(channels: int) -> nn.GroupNorm:
    return nn.GroupNorm(min(32, channels // 4), channels, pytorch_compatible=True)


def convolution(before: int, after: int, stride: int = 1) -> nn.Conv2d:
    return nn.Conv2d(before, after, 3, stride, padding=1)


class Block(nn.Module):
    def __init__(self, before: int, after: int, time_width: int) -> None:
        super().__init__()
        self.first = nn.Sequential(group_norm(before), nn.SiLU(), convolution(before, after))
        self.time = nn.Linear(time_width, after)
        self.second = nn.Sequential(group_norm(after), nn.SiLU(), convolution(after, after))
        self.shortcut = nn.Identity() if before == after else nn.Linear(before, after)

    def __call__(self, x: mx.array, time: mx.array) -> mx.array:
        y = self.first(x) + self.time(nn.silu(time))[:, None, None]
        return self.second(y) + self.shortcut(x)


class Attention(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.norm = group_norm(channels)
        self.attention = nn.MultiHeadAttention(channels, 4)

    def __call__(self, x: mx.array) -> mx.array:
        pixels = self.norm(x).flatten(1, 2)
        return x + self.attention(pixels, pixels, pixels).reshape(x.shape)


class UNet(nn.Module):
    def __init__(self, widths: list[int]) -> None:
        super().__init__()
        first, last, time_width = widths[0], widths[-1], 4 * widths[0]
        self.encode_time = nn.SinusoidalPositionalEncoding(first)
        self.embed_time = nn.Sequential(
            nn.Linear(first, time_width), nn.SiLU(), nn.Linear(time_width, time_width)
        )
        self.stem = convolution(3, first)
        self.down = [
            Block(before, after, time_width)
            for before, after in zip([first, *widths[:-1]], widths, strict=True)
        ]
        self.downsample = [convolution(width, width, 2) for width in widths[:-1]]
        self.middle = [Block(last, last, time_width) for _ in range(2)]
        self.attention = Attention(last)
        self.up = [
            Block(below + width, width, time_width)
            for below, width in zip([*widths[1:], last], widths, strict=True)
        ]
        self.upsample = [
            nn.Sequential(nn.Upsample(2, "nearest"), convolution(width, width))
            for width in widths[1:]
        ]
        self.head = nn.Sequential(group_norm(first), nn.SiLU(), convolution(first, 3))

    def __call__(self, images: mx.array, steps: mx.array) -> mx.array:
        time = self.embed_time(self.encode_time(steps).astype(images.dtype))
        x, skips = self.stem(images), []
        for level, block in enumerate(self.down):
            if level:
                x = self.downsample[level - 1](x)
            x = block(x, time)
            skips.append(x)
        x = self.middle[1](self.attention(self.middle[0](x, time)), time)
        for level, block in reversed(list(enumerate(self.up))):
            x = block(mx.concatenate([x, skips.pop()], -1), time)
            if level:
                x = self.upsample[level - 1](x)
        return self.head(x)


@model()
def unet(small: bool, dtype: mx.Dtype) -> Problem:
    network = UNet([8, 16] if small else [128, 256, 256])
    network.set_dtype(dtype)
    batch, side = (2, 8) if small else (64, 32)
    images, noise = (mx.random.normal((batch, side, side, 3), dtype) for _ in range(2))
    steps = mx.random.randint(0, 1000, (batch,))
    return Problem(network, (0.8 * images + 0.6 * noise, steps), noise, nn.losses.mse_loss)
