"""Gradients by forward-mode dual numbers, which share no rule with reverse mode.

Values are flat. Each level of differentiation carries all its directions at once, on a
leading axis of its own. An op that only moves or adds elements becomes the matrix that NumPy
gives for it on unit vectors, so no index op has a derivative written for it here.
"""

from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from . import dtypes, meaning
from .program import Unfit, Value, ancestors

LARGEST_SIZE = 150
FLAT = {"//", "sign", "imag", *meaning.ROUNDING, *meaning.CONSTANTS}
KINKS = {"abs", "max", "min", "maximum", "minimum", "cummax", "cummin"}


@dataclass(frozen=True)
class Dual:
    level: int
    primal: object  # an array, or a Dual of a lower level
    tangent: object


def level(x):
    return x.level if isinstance(x, Dual) else 0


def parts(x, at):
    return (x.primal, x.tangent) if level(x) == at else (x, None)


def each(function, x):
    """Applies a linear function."""
    if isinstance(x, Dual):
        return Dual(x.level, each(function, x.primal), each(function, x.tangent))
    return function(x)


def leaves(x):
    return leaves(x.primal) + leaves(x.tangent) if isinstance(x, Dual) else [x]


def add(a, b):
    if a is None or b is None:
        return b if a is None else a
    at = max(level(a), level(b))
    if at == 0:
        return a + b
    (a, da), (b, db) = parts(a, at), parts(b, at)
    return Dual(at, add(a, b), add(da, db))


def times(a, b):
    if a is None or b is None:
        return None
    at = max(level(a), level(b))
    if at == 0:
        return a * b
    (a, da), (b, db) = parts(a, at), parts(b, at)
    return Dual(at, times(a, b), add(times(da, b), times(a, db)))


def power(x, exponent):
    if not isinstance(x, Dual):
        return x**exponent
    slope = times(exponent, power(x.primal, exponent - 1))
    return Dual(x.level, power(x.primal, exponent), times(slope, x.tangent))


SLOPES = {
    "exp": lambda x: smooth("exp", x),
    "log": lambda x: power(x, -1.0),
    "sqrt": lambda x: times(0.5, power(x, -0.5)),
    "sin": lambda x: smooth("cos", x),
    "cos": lambda x: times(-1.0, smooth("sin", x)),
    "tanh": lambda x: add(1.0, times(-1.0, times(smooth("tanh", x), smooth("tanh", x)))),
    "tan": lambda x: power(smooth("cos", x), -2.0),
    "log2": lambda x: times(np.log2(np.e), power(x, -1.0)),
    "log10": lambda x: times(np.log10(np.e), power(x, -1.0)),
    "erfinv": lambda x: times(np.sqrt(np.pi) / 2, smooth("exp", square(smooth("erfinv", x)))),
    "arcsin": lambda x: power(minus(1.0, square(x)), -0.5),
    "arccos": lambda x: times(-1.0, power(minus(1.0, square(x)), -0.5)),
    "arctan": lambda x: power(add(1.0, square(x)), -1.0),
    "arcsinh": lambda x: power(add(1.0, square(x)), -0.5),
    "arccosh": lambda x: power(minus(square(x), 1.0), -0.5),
    "arctanh": lambda x: power(minus(1.0, square(x)), -1.0),
}
# Near a pole of their slope, a small error in the operand is a large one in the gradient.
STEEP = {"tan", "erfinv", "arcsin", "arccos", "arccosh", "arctanh", "arctan2"}


def square(x):
    return times(x, x)


def minus(a, b):
    return add(a, times(-1.0, b))


def angle(y, x):
    at = max(level(y), level(x))
    if at == 0:
        return np.arctan2(y, x)
    (y, dy), (x, dx) = parts(y, at), parts(x, at)
    turn = times(minus(times(x, dy), times(y, dx)), power(add(square(x), square(y)), -1.0))
    return Dual(at, angle(y, x), turn)


def smooth(op, x):
    if not isinstance(x, Dual):
        return meaning.erfinv(x) if op == "erfinv" else getattr(np, op)(x)
    return Dual(x.level, smooth(op, x.primal), times(SLOPES[op](x.primal), x.tangent))


def pick(x, shape, rearrange):
    positions = rearrange(np.arange(np.prod(shape, dtype=int)).reshape(shape)).ravel()
    return each(lambda leaf: leaf[..., positions], x)


def affine(function, operands, duals, positions):
    """A function that is affine in the operands at `positions`."""
    zeros = [np.zeros(x.shape) if k in positions else x for k, x in enumerate(operands)]
    result = offset = np.ravel(function(*zeros))
    for k in positions:
        matrix = np.zeros((zeros[k].size, offset.size))
        for row, unit in zip(matrix, np.eye(zeros[k].size), strict=True):
            probe = [*zeros[:k], unit.reshape(zeros[k].shape), *zeros[k + 1 :]]
            row[:] = np.ravel(function(*probe)) - offset
        result = add(result, each(lambda leaf, matrix=matrix: leaf @ matrix, duals[k]))
    return result


def matmul(operands, duals):
    a, b = operands
    left = (a.shape if a.ndim > 1 else (1, *a.shape)) + (1,)
    right = (*b.shape[:-2], 1, *b.shape[-2:]) if b.ndim > 1 else (1, *b.shape, 1)
    full = np.broadcast_shapes(left, right)
    a, b = (
        pick(x, shape, lambda ids: np.broadcast_to(ids, full))
        for x, shape in zip(duals, (left, right), strict=True)
    )
    size = np.prod(full[:-2] + full[-1:], dtype=int)
    return each(
        lambda leaf: leaf.reshape(leaf.shape[:-1] + full).sum(-2).reshape(*leaf.shape[:-1], size),
        times(a, b),
    )


def binary(op, operands, duals):
    x, y = (np.ravel(v) for v in np.broadcast_arrays(*operands))
    full = np.broadcast_shapes(*(v.shape for v in operands))
    a, b = (
        pick(dual, v.shape, lambda ids: np.broadcast_to(ids, full))
        for dual, v in zip(duals, operands, strict=True)
    )
    match op:
        case "*":
            return times(a, b)
        case "/":
            return times(a, power(b, -1.0))
        case "%":
            return add(a, times(-(x // y), b))
        case "arctan2":
            return angle(a, b)
        case "logaddexp":
            top = np.maximum(x, y)
            return add(top, smooth("log", add(*(smooth("exp", add(v, -top)) for v in (a, b)))))
        case "**":
            return smooth("exp", times(b, smooth("log", a))) if level(b) else power(a, y)
    wins = (x > y if op == "maximum" else x < y) + 0.5 * (x == y)
    return add(times(wins, a), times(1 - wins, b))


def members(node, scope, x):
    """For each element of `x`, which results of the product or the scan it has a part in."""
    adds = meaning.function(replace(node, op="sum" if node.op == "prod" else "cumsum"), scope)
    return [np.ravel(adds(unit.reshape(x.shape))) for unit in np.eye(x.size)]


def product(node, scope, x, dual):
    result = np.ones(scope[node.name].array.size)
    for k, is_member in enumerate(members(node, scope, x)):
        factor = each(lambda leaf, k=k: leaf[..., k : k + 1], dual)
        result = times(result, add(times(is_member, factor), 1 - is_member))
    return result


def running_extreme(node, scope, x, dual):
    """Of tied elements, the latest counts."""
    extremes = scope[node.name].array.ravel()
    owners, candidates = np.zeros(x.size, int), list(enumerate(members(node, scope, x)))
    for k, is_member in candidates[:: -1 if node.attrs.get("reverse") else 1]:
        owners[(is_member > 0) & (extremes == x.flat[k])] = k
    return each(lambda leaf: leaf[..., owners], dual)


def step(node, scope, duals):
    op = node.op
    operands, _ = meaning.prepare(node, scope)
    duals = [
        duals.get(name, np.ravel(x).astype(float)) if isinstance(name, str) else np.ravel(x)
        for name, x in zip(node.operands, operands, strict=True)
    ]
    function = meaning.function(node, scope)
    if op in SLOPES:
        return smooth(op, duals[0])
    if op == "abs":
        return times(np.sign(operands[0]).ravel(), duals[0])
    if op == "matmul":
        return matmul(operands, duals)
    if op in meaning.ARITHMETIC and op not in ("+", "-"):
        return binary(op, operands, duals)
    if op in ("prod", "cumprod"):
        return product(node, scope, operands[0], duals[0])
    if op in ("cummax", "cummin"):
        return running_extreme(node, scope, operands[0], duals[0])
    if op in ("max", "min"):
        axis = node.attrs.get("axis")
        ties = operands[0] == getattr(np, op)(operands[0], axis, keepdims=True)
        shares = ties / ties.sum(axis, keepdims=True)
        return affine(lambda x: (x * shares).sum(axis), operands, duals, [0])
    return affine(function, operands, duals, meaning.data_positions(node))


class Gradient:
    """Differentiates the nodes of one call, and notes how large the numbers get on the way."""

    def __init__(self, nodes, scope):
        self.nodes, self.scope = nodes, scope
        self.seeds = {}  # for each open level, its variable and that variable's directions
        self.scale, self.unit, self.inherited = 1.0, 0.0, 0.0

    def of(self, y, x, outer, at):
        """dy/dx, as a function of the dual numbers in `outer`, whose levels are below `at`."""
        start = self.scope[x].array
        if max(start.size**at, start.size * LARGEST_SIZE) > LARGEST_SIZE**2:
            raise Unfit("too many directions")
        directions = np.eye(start.size).reshape(start.size, *[1] * (at - 1), start.size)
        duals = outer | {x: Dual(at, outer.get(x, start.astype(float).ravel()), directions)}
        self.seeds[at] = x, Dual(at, np.zeros(start.size), directions)
        needed = ancestors(self.nodes, [y])
        for node in self.nodes:
            if node.name in needed and any(level(duals.get(n)) == at for n in node.reads()):
                self.visit(node, duals, at)
        _, tangent = parts(duals.get(y), at)
        if tangent is None:
            return np.zeros(start.size)

        def collect(leaf):
            leaf = leaf + np.zeros((start.size, *[1] * at))
            return np.swapaxes(leaf, 0, -1)[0]

        return each(collect, tangent)

    def visit(self, node, duals, at):
        result = self.scope[node.name]
        if node.op in FLAT or not dtypes.inexact(result.array.dtype):
            return
        sources = [self.scope[name] for name in node.operands if isinstance(name, str)]
        for value in (result, *sources):
            wide = dtypes.widen(value.array)
            if wide.dtype.kind == "c" or wide.size > LARGEST_SIZE or not np.isfinite(wide).all():
                raise Unfit("not real, small and finite")
            if node.op in KINKS and value.error.any():
                raise Unfit("a rounding error could cross a kink")
            if node.op == "cumprod" and at > 1 and not wide.all():
                raise Unfit("at a zero, only the first derivative is promised")
            if node.op in STEEP and value is not result and value.error.any():
                raise Unfit("a rounding error could be near a pole")
            if node.op in ("log", "log2", "log10", "sqrt", "/", "**") and value.error.any():
                relative = np.where(value.error > 0, value.error / np.abs(wide), 0)
                self.inherited = max(self.inherited, relative.max())
            self.inherited = max(self.inherited, value.error.max(initial=0))
            self.scale = max(self.scale, np.abs(wide.astype(float)).max(initial=0))
        self.unit = max(self.unit, 2.0 ** -dtypes.precision(result.array.dtype))
        if node.op == "grad":
            duals[node.name] = self.of(*node.operands, duals, at + 1)
        else:
            duals[node.name] = step(node, self.scope, duals)
        for outer_level in range(1, at):
            variable, seed = self.seeds[outer_level]
            if variable == node.name:
                if node.op in ("exp", "sqrt", "tan", "tanh", "erfinv", "/", "**", "grad"):
                    raise Unfit("the slope can be written with this variable or without it")
                duals[variable] = add(duals[variable], seed)
        sizes = (np.abs(leaf).max(initial=0) for leaf in leaves(duals[node.name]))
        self.scale = reduce(np.maximum, sizes, self.scale)


def gradient(node, nodes, scope):
    y, x = node.operands
    like = scope[x].array
    run = Gradient(nodes, scope)
    wide = run.of(y, x, {}, 1).reshape(like.shape)
    unit = max(run.unit, 2.0 ** -dtypes.precision(like.dtype))
    error = (2 * unit if unit > 1e-6 else 16 * unit) * run.scale + run.inherited * (1 + abs(wide))
    if not np.all(error <= 0.05 * (1 + abs(wide))):
        raise Unfit("too loose to tell right from wrong")
    return Value(dtypes.cast(wide, like.dtype), np.asarray(error), signed_zeros=False)
