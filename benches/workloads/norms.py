"""Normalizations, and sums over rows and over columns."""

from .base import Array, Namespace, Shape, workload


def tokens(scale: int) -> Shape:
    return (1024 * scale, 1024)


@workload(lambda k: [tokens(k), tokens(k), (1024,), (1024,)], "reduction", bfloat16=True)
def residual_layer_norm(
    xp: Namespace, x: Array, update: Array, gain: Array, bias: Array
) -> tuple[Array, Array]:
    """The joint of two transformer blocks: the new residual stream, and its norm."""
    x = x + update
    return x, xp.layer_norm(x, gain, bias)


@workload(lambda k: [tokens(k), (1024,), (1024,), tokens(k)], "reduction")
def layer_norm_grad(xp: Namespace, x: Array, gain: Array, bias: Array, g: Array) -> list[Array]:
    return xp.pull_back_all(xp.layer_norm, [x, gain, bias], g)


def features(scale: int) -> Shape:
    return (4 * scale, 32, 32, 256)


@workload(lambda k: [features(k), (256,), (256,)], "reduction")
def batch_norm_relu(xp: Namespace, x: Array, gain: Array, bias: Array) -> Array:
    """As in training, with the batch's own statistics."""
    return xp.relu(xp.batch_norm(x, gain, bias))


@workload(lambda k: [features(k), (256,), (256,), features(k)], "reduction")
def batch_norm_grad(xp: Namespace, x: Array, gain: Array, bias: Array, g: Array) -> list[Array]:
    return xp.pull_back_all(xp.batch_norm, [x, gain, bias], g)


@workload(lambda k: [(k, 4, 512, 512)], "reduction", bfloat16=True)
def causal_softmax(xp: Namespace, scores: Array) -> Array:
    """Attention's weights, which are computed in float32 whatever the scores' dtype."""
    positions = xp.arange(scores.shape[-1])
    masked = xp.where(positions[:, None] >= positions, 0.125 * xp.to_float32(scores), -1e9)
    return xp.cast_like(xp.softmax(masked, -1), scores)


@workload(lambda k: [(k, 4, 512, 512)] * 2, "reduction")
def causal_softmax_grad(xp: Namespace, scores: Array, g: Array) -> Array:
    return xp.pull_back(lambda scores: causal_softmax(xp, scores), scores, g)


@workload(lambda k: [tokens(k), (1024,), tokens(k)], "reduction")
def bias_silu_grad(xp: Namespace, x: Array, bias: Array, g: Array) -> list[Array]:
    """The end of a linear layer. The gradient of its bias is a sum of columns."""

    def activate(x: Array, bias: Array) -> Array:
        y = x + bias
        return y * xp.sigmoid(y)

    return xp.pull_back_all(activate, [x, bias], g)


@workload(lambda k: [tokens(k)], "reduction", bfloat16=True)
def column_statistics(xp: Namespace, x: Array) -> tuple[Array, Array, Array]:
    """What calibrating a quantization records of each channel."""
    x = xp.to_float32(x)
    return x.mean(0), xp.square(x).mean(0), xp.amax(abs(x), (0,))
