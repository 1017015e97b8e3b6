"""The workloads' array functions in JAX."""

from typing import Any, Literal

import jax
import jax.numpy as jnp

from ..base import Function, Shape, Widths

amax = jnp.max
amin = jnp.min
arange = jnp.arange
clip = jnp.clip
concatenate = jnp.concatenate
cumsum = jnp.cumsum
exp = jnp.exp
flip = jnp.flip
grad = jax.grad
logsumexp = jax.nn.logsumexp
ones_like = jnp.ones_like
permute = jnp.transpose
relu = jax.nn.relu
roll = jnp.roll
rsqrt = jax.lax.rsqrt
sigmoid = jax.nn.sigmoid
softmax = jax.nn.softmax
sqrt = jnp.sqrt
square = jnp.square
stack = jnp.stack
take_along_axis = jnp.take_along_axis
tanh = jnp.tanh
where = jnp.where
zeros_like = jnp.zeros_like


def zeros(shape: Shape, like: jax.Array) -> jax.Array:
    return jnp.zeros(shape, like.dtype)


def to_index(x: jax.Array) -> jax.Array:
    return x.astype(jnp.int32)


def pad(x: jax.Array, widths: Widths) -> jax.Array:
    return jnp.pad(x, widths)


def pad_edge(image: jax.Array, width: int) -> jax.Array:
    return jnp.pad(image, [(0, 0), (0, 0), (width, width), (width, width)], mode="edge")


def pad_reflect(image: jax.Array, width: int) -> jax.Array:
    return jnp.pad(image, [(0, 0), (0, 0), (width, width), (width, width)], mode="reflect")


def copy(x: jax.Array) -> jax.Array:
    return x


def assign(x: jax.Array, window: Any, value: jax.Array) -> jax.Array:
    return x.at[window].set(value)


def add_to_window(x: jax.Array, window: Any, value: jax.Array) -> jax.Array:
    return x.at[window].add(value)


def add_to_rows(x: jax.Array, rows: jax.Array, value: jax.Array) -> jax.Array:
    return x.at[rows].add(value)


def pull_back(f: Function, x: jax.Array, cotangent: jax.Array) -> jax.Array:
    return jax.vjp(f, x)[1](cotangent)[0]


def pull_back_all(f: Function, primals: list[jax.Array], cotangent: jax.Array) -> list[jax.Array]:
    return list(jax.vjp(f, *primals)[1](cotangent))


def to_float32(x: jax.Array) -> jax.Array:
    return x.astype(jnp.float32)


def cast_like(x: jax.Array, like: jax.Array) -> jax.Array:
    return x.astype(like.dtype)


def layer_norm(x: jax.Array, gain: jax.Array, bias: jax.Array) -> jax.Array:
    return (jax.nn.standardize(to_float32(x), -1, epsilon=1e-5) * gain + bias).astype(x.dtype)


def batch_norm(x: jax.Array, gain: jax.Array, bias: jax.Array) -> jax.Array:
    return jax.nn.standardize(x, (0, 1, 2), epsilon=1e-5) * gain + bias


def cross_entropy(logits: jax.Array, labels: jax.Array) -> jax.Array:
    return logsumexp(logits, -1) - take_along_axis(logits, labels[:, None], -1)[:, 0]


def embedding_bag(table: jax.Array, ids: jax.Array) -> jax.Array:
    return table[ids].sum(1)


def max_pool(image: jax.Array, size: int, stride: int, padding: int) -> jax.Array:
    window, strides = (1, size, size, 1), (1, stride, stride, 1)
    widths = [(0, 0), (padding, padding), (padding, padding), (0, 0)]
    return jax.lax.reduce_window(image, -jnp.inf, jax.lax.max, window, strides, widths)


def upsample(image: jax.Array, factor: int, mode: Literal["nearest", "linear"]) -> jax.Array:
    batch, height, width, channels = image.shape
    return jax.image.resize(image, (batch, factor * height, factor * width, channels), mode)
