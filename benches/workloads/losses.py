"""Losses over classes, and over the distances between points."""

from .base import Array, Namespace, Operand, Shape, indices, workload

VOCABULARY = 32000


def logits_and_labels(scale: int) -> list[Shape | Operand]:
    return [(32 * scale, VOCABULARY), indices((32 * scale,), VOCABULARY)]


@workload(logits_and_labels, "reduction", bfloat16=True)
def cross_entropy(xp: Namespace, logits: Array, labels: Array) -> Array:
    """The loss of each token."""
    return xp.cross_entropy(xp.to_float32(logits), labels)


@workload(logits_and_labels, "scatter", bfloat16=True)
def z_loss_grad(xp: Namespace, logits: Array, labels: Array) -> Array:
    """PaLM's loss: cross entropy, and a penalty that keeps the softmax's normalizer near 1."""

    def loss(logits: Array) -> Array:
        logits = xp.to_float32(logits)
        log_z = xp.logsumexp(logits, -1)
        chosen = xp.take_along_axis(logits, labels[:, None], -1)[:, 0]
        return (log_z - chosen + 1e-4 * xp.square(log_z)).mean()

    return xp.grad(loss)(logits)


def squared_distances(xp: Namespace, a: Array, b: Array) -> Array:
    return xp.square(a[:, :, None] - b[:, None]).sum(-1)


# In these two the main array is that of all the differences, which need never be stored.
@workload(lambda k: [(k, 512, 3), (k, 680, 3)], "reduction")
def chamfer_distance(xp: Namespace, a: Array, b: Array) -> Array:
    """How far each point of one cloud is from the nearest of the other, both ways."""
    distances = squared_distances(xp, a, b)
    return xp.amin(distances, (2,)).mean(1) + xp.amin(distances, (1,)).mean(1)


@workload(lambda k: [(k, 600, 3)], "reduction")
def pair_potential_grad(xp: Namespace, points: Array) -> Array:
    """The forces of softened gravity."""
    return xp.grad(lambda x: xp.rsqrt(squared_distances(xp, x, x) + 0.1).sum())(points)
