"""The workloads' array functions in MLX."""

from typing import Any, Literal

import mlx.core as mx
import mlx.nn as nn

from ..base import Function, Shape, Widths

arange = mx.arange
clip = mx.clip
concatenate = mx.concatenate
cumsum = mx.cumsum
exp = mx.exp
grad = mx.grad
logsumexp = mx.logsumexp
ones_like = mx.ones_like
permute = mx.transpose
roll = mx.roll
rsqrt = mx.rsqrt
sigmoid = mx.sigmoid
softmax = mx.softmax
sqrt = mx.sqrt
square = mx.square
stack = mx.stack
take_along_axis = mx.take_along_axis
tanh = mx.tanh
where = mx.where
zeros_like = mx.zeros_like


def zeros(shape: Shape, like: mx.array) -> mx.array:
    return mx.zeros(shape, like.dtype)


def to_index(x: mx.array) -> mx.array:
    return x.astype(mx.int32)


def relu(x: mx.array) -> mx.array:
    return mx.maximum(x, 0)


def amax(x: mx.array, axes: Shape) -> mx.array:
    return x.max(axes)


def flip(x: mx.array, axis: int) -> mx.array:
    return x[(slice(None),) * axis + (slice(None, None, -1),)]


def pad(x: mx.array, widths: Widths) -> mx.array:
    return mx.pad(x, widths)


def pad_edge(image: mx.array, width: int) -> mx.array:
    return mx.pad(image, [(0, 0), (0, 0), (width, width), (width, width)], mode="edge")


def pad_reflect(image: mx.array, width: int) -> mx.array:
    # Not every supported release has this mode of mx.pad.
    before, after = slice(width, 0, -1), slice(-2, -2 - width, -1)
    image = mx.concatenate([image[:, :, before], image, image[:, :, after]], 2)
    return mx.concatenate([image[..., before], image, image[..., after]], 3)


def copy(x: mx.array) -> mx.array:
    return x[:]


def assign(x: mx.array, window: Any, value: mx.array) -> mx.array:
    x[window] = value
    return x


def add_to_window(x: mx.array, window: Any, value: mx.array) -> mx.array:
    return x.at[window].add(value)


def add_to_rows(x: mx.array, rows: mx.array, value: mx.array) -> mx.array:
    return x.at[rows].add(value)


def pull_back(f: Function, x: mx.array, cotangent: mx.array) -> mx.array:
    return mx.vjp(f, [x], [cotangent])[1][0]


def amin(x: mx.array, axes: Shape) -> mx.array:
    return x.min(axes)


def pull_back_all(f: Function, primals: list[mx.array], cotangent: mx.array) -> list[mx.array]:
    return mx.vjp(f, primals, [cotangent])[1]


def to_float32(x: mx.array) -> mx.array:
    return x.astype(mx.float32)


def cast_like(x: mx.array, like: mx.array) -> mx.array:
    return x.astype(like.dtype)


def layer_norm(x: mx.array, gain: mx.array, bias: mx.array) -> mx.array:
    return mx.fast.layer_norm(x, gain, bias, 1e-5)


def batch_norm(x: mx.array, gain: mx.array, bias: mx.array) -> mx.array:
    layer = nn.BatchNorm(x.shape[-1], track_running_stats=False)
    layer.weight, layer.bias = gain, bias
    return layer(x)


def cross_entropy(logits: mx.array, labels: mx.array) -> mx.array:
    return nn.losses.cross_entropy(logits, labels)


def embedding_bag(table: mx.array, ids: mx.array) -> mx.array:
    return table[ids].sum(1)


def max_pool(image: mx.array, size: int, stride: int, padding: int) -> mx.array:
    return nn.MaxPool2d(size, stride, padding)(image)


def upsample(image: mx.array, factor: int, mode: Literal["nearest", "linear"]) -> mx.array:
    return nn.Upsample(factor, mode)(image)
