"""The workloads' array functions in MLX."""

from typing import Any

import mlx.core as mx

from ..base import Function, Shape, Widths

arange = mx.arange
clip = mx.clip
concatenate = mx.concatenate
cumsum = mx.cumsum
exp = mx.exp
grad = mx.grad
permute = mx.transpose
roll = mx.roll
rsqrt = mx.rsqrt
sigmoid = mx.sigmoid
softmax = mx.softmax
sqrt = mx.sqrt
square = mx.square
stack = mx.stack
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
