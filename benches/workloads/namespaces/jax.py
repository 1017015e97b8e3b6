"""The workloads' array functions in JAX."""

from typing import Any

import jax
import jax.numpy as jnp

from ..base import Function, Shape, Widths

amax = jnp.max
arange = jnp.arange
clip = jnp.clip
concatenate = jnp.concatenate
cumsum = jnp.cumsum
exp = jnp.exp
flip = jnp.flip
grad = jax.grad
permute = jnp.transpose
relu = jax.nn.relu
roll = jnp.roll
rsqrt = jax.lax.rsqrt
sigmoid = jax.nn.sigmoid
softmax = jax.nn.softmax
sqrt = jnp.sqrt
square = jnp.square
stack = jnp.stack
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
