"""Pooling and upsampling by each library's own layer. Images have their channels last."""

from .base import Array, Namespace, Shape, unread, workload


def large(scale: int) -> Shape:
    return (scale, 128, 128, 64)


def small(scale: int) -> Shape:
    return (scale, 64, 64, 64)


@workload(lambda k: [large(k)], "reduction", bfloat16=True)
def overlapping_pool(xp: Namespace, x: Array) -> Array:
    """ResNet's maximum over windows of 3 by 3, two pixels apart."""
    return xp.max_pool(x, 3, 2, 1)


@workload(lambda k: [large(k), small(k)], "scatter")
def overlapping_pool_grad(xp: Namespace, x: Array, g: Array) -> Array:
    return xp.pull_back(lambda x: overlapping_pool(xp, x), x, g)


@workload(lambda k: [unread(small(k)), large(k)], "reduction", bfloat16=True)
def nearest_upsample_grad(xp: Namespace, x: Array, g: Array) -> Array:
    return xp.pull_back(lambda x: xp.upsample(x, 2, "nearest"), x, g)


@workload(lambda k: [unread(small(k)), large(k)], "scatter")
def linear_upsample_grad(xp: Namespace, x: Array, g: Array) -> Array:
    return xp.pull_back(lambda x: xp.upsample(x, 2, "linear"), x, g)
