"""ResNet-18, on images of ImageNet's size."""

import mlx.core as mx
import mlx.nn as nn

from .base import Problem, labelled_images, model


def normed_convolution(before: int, after: int, size: int, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(before, after, size, stride, padding=size // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm(after))


class Block(nn.Module):
    def __init__(self, before: int, after: int, stride: int) -> None:
        super().__init__()
        self.first = normed_convolution(before, after, 3, stride)
        self.second = normed_convolution(after, after, 3)
        self.shortcut = normed_convolution(before, after, 1, 2) if stride == 2 else nn.Identity()

    def __call__(self, x: mx.array) -> mx.array:
        return nn.relu(self.second(nn.relu(self.first(x))) + self.shortcut(x))


class ResNet(nn.Module):
    def __init__(self, widths: list[int], depth: int, classes: int) -> None:
        super().__init__()
        self.stem = normed_convolution(3, widths[0], 7, 2)
        self.pool = nn.MaxPool2d(3, stride=2, padding=1)
        self.blocks = []
        before = widths[0]
        for width in widths:
            for _ in range(depth):
                self.blocks.append(Block(before, width, 1 if width == before else 2))
                before = width
        self.head = nn.Linear(before, classes)

    def __call__(self, images: mx.array) -> mx.array:
        x = self.pool(nn.relu(self.stem(images)))
        for block in self.blocks:
            x = block(x)
        return self.head(x.mean((1, 2)))


@model()
def resnet(small: bool, dtype: mx.Dtype) -> Problem:
    batch, side, classes = (4, 32, 10) if small else (64, 224, 1000)
    network = ResNet([8, 16], 1, classes) if small else ResNet([64, 128, 256, 512], 2, classes)
    network.set_dtype(dtype)
    return labelled_images(network, batch, side, classes, dtype)
