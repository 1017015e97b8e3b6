"""Geometry on arrays whose last axis holds the fields of a point, a quaternion or a box."""

from .base import Array, Namespace, Operand, Shape, unread, workload


def fields(x: Array) -> list[Array]:
    return [x[..., k] for k in range(x.shape[-1])]


@workload(lambda k: [unread((2**18 * k, 4)), (2**18 * k, 4), (2**18 * k, 4)])
def quaternions_grad(xp: Namespace, p: Array, q: Array, cotangent: Array) -> Array:
    """The Hamilton product."""

    def product(p: Array) -> Array:
        (a, b, c, d), (e, f, g, h) = fields(p), fields(q)
        parts = [
            a * e - b * f - c * g - d * h,
            a * f + b * e + c * h - d * g,
            a * g - b * h + c * e + d * f,
            a * h + b * g - c * f + d * e,
        ]
        return xp.stack(parts, -1)

    return xp.pull_back(product, p, cotangent)


def cross(xp: Namespace, u: Array, v: Array) -> Array:
    (a, b, c), (x, y, z) = fields(u), fields(v)
    return xp.stack([b * z - c * y, c * x - a * z, a * y - b * x], -1)


@workload(lambda k: [(2**18 * k, 4), (2**18 * k, 3)])
def rotate_points(xp: Namespace, q: Array, points: Array) -> Array:
    """Turns each point by its own quaternion, with two cross products."""
    twice = 2 * cross(xp, q[:, 1:], points)
    return points + q[:, :1] * twice + cross(xp, q[:, 1:], twice)


def deltas_and_anchors(scale: int) -> list[Shape | Operand]:
    return [(4 * scale, 65536, 4), Operand((65536, 4), between=(0, 1))]


@workload(deltas_and_anchors)
def decode_boxes(xp: Namespace, deltas: Array, anchors: Array) -> Array:
    """SSD's boxes as corners, from offsets to anchors that are a centre and a size."""
    centres = anchors[:, :2] + 0.1 * deltas[..., :2] * anchors[:, 2:]
    sizes = anchors[:, 2:] * xp.exp(0.2 * deltas[..., 2:])
    return xp.concatenate([centres - 0.5 * sizes, centres + 0.5 * sizes], -1)


@workload(lambda k: [*deltas_and_anchors(k), (4 * k, 65536, 4)])
def decode_boxes_grad(xp: Namespace, deltas: Array, anchors: Array, g: Array) -> Array:
    return xp.pull_back(lambda deltas: decode_boxes(xp, deltas, anchors), deltas, g)
