"""Gradients of log densities."""

import mlx.core as mx
from mlx.core import array

from .base import Indices, workload


def residuals(y: array) -> array:
    return y[:, 3:] - 0.5 * y[:, 2:-1] + 0.25 * y[:, 1:-2] - 0.125 * y[:, :-3]


def residuals_back(y: array) -> array:
    r = mx.pad(-residuals(y), [(0, 0), (3, 3)])
    return r[:, :-3] - 0.5 * r[:, 1:-2] + 0.25 * r[:, 2:-1] - 0.125 * r[:, 3:]


@workload(lambda k: [(64 * k, 20000)], residuals_back)
def autoregression_grad(y: array) -> array:
    """Many chains of a latent AR(3) series."""
    return mx.grad(lambda y: -0.5 * mx.square(residuals(y)).sum())(y)


@workload(lambda k: [(2000, 16), Indices((50000 * k,), 2000), (50000 * k, 16)])
def group_effects_grad(effects: array, groups: array, y: array) -> array:
    """A hierarchical model: each observation has its group's effect, under a normal prior."""

    def log_density(effects: array) -> array:
        return -0.5 * (mx.square(y - effects[groups]).sum() + mx.square(effects).sum())

    return mx.grad(log_density)(effects)
