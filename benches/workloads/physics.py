"""Index code of PDE solvers."""

import mlx.core as mx
from mlx.core import array

from .base import workload
from .classic import laplacian


@workload(lambda k: [(1024 * k, 1024)])
def heat_steps(u: array) -> array:
    """Three explicit steps with a fixed boundary."""
    for _ in range(3):
        u = u.at[1:-1, 1:-1].add(0.2 * laplacian(u))
    return u


def divergence(u: array, v: array) -> array:
    return u[1:] - u[:-1] + v[:, 1:] - v[:, :-1]


def divergence_back(u: array, v: array) -> tuple[array, array]:
    padded = mx.pad(2 * divergence(u, v), 1)
    return padded[:-1, 1:-1] - padded[1:, 1:-1], padded[1:-1, :-1] - padded[1:-1, 1:]


@workload(lambda k: [(1024 * k + 1, 1024), (1024 * k, 1025)], divergence_back)
def staggered_grid_grad(u: array, v: array) -> tuple[array, array]:
    """The incompressibility loss of a velocity field on a staggered grid."""
    return mx.grad(lambda u, v: mx.square(divergence(u, v)).sum(), argnums=(0, 1))(u, v)


@workload(lambda k: [(1024 * k, 1024)])
def periodic_burgers(u: array) -> array:
    """One step on a ring, with rolls for the neighbours."""
    left, right = mx.roll(u, 1, 1), mx.roll(u, -1, 1)
    return u - 0.05 * u * (right - left) + 0.1 * (left - 2 * u + right)
