"""Gradients of log densities, and scores on graphs."""

from .base import Array, Namespace, indices, workload


@workload(lambda k: [(52 * k, 20000)])
def autoregression_grad(xp: Namespace, y: Array) -> Array:
    """Many chains of a latent AR(3) series."""

    def log_density(y: Array) -> Array:
        residuals = y[:, 3:] - 0.5 * y[:, 2:-1] + 0.25 * y[:, 1:-2] - 0.125 * y[:, :-3]
        return -0.5 * xp.square(residuals).sum()

    return xp.grad(log_density)(y)


@workload(lambda k: [(2000, 16), indices((90000 * k,), 2000), (90000 * k, 16)], "scatter")
def group_effects_grad(xp: Namespace, effects: Array, groups: Array, y: Array) -> Array:
    """A hierarchical model: each observation has its group's effect, under a normal prior."""

    def log_density(effects: Array) -> Array:
        return -0.5 * (xp.square(y - effects[groups]).sum() + xp.square(effects).sum())

    return xp.grad(log_density)(effects)


@workload(lambda k: [(20000, 64), *[indices((2**16 * k,), 20000)] * 2], "reduction")
def edge_scores(xp: Namespace, nodes: Array, sources: Array, targets: Array) -> Array:
    """Link prediction: the dot product of the two ends of each edge."""
    return (nodes[sources] * nodes[targets]).sum(-1)
