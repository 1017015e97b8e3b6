"""Random chains of the ops that kernels fuse, on arrays large enough for tiles and vectors."""

import contextlib
import math

import numpy as np

from . import dtypes, idioms, moves
from .draft import Draft
from .moves import require
from .program import Unfit

LENGTHS = [1, 2, 2, 3, 3, 4, 4, 6, 8, 9, 12, 16, 24, 31, 32, 33, 48, 64, 64, 100, 128, 257, 512]


class LargeDraft(Draft):
    def __init__(self, seed):
        super().__init__(seed)
        self.dims, self.calls, self.statistics = {}, [{}], []

    def length(self):
        return self.fixed(self.choice(LENGTHS))

    def check_size(self, size):
        if size > 400_000:
            raise Unfit("too many elements")

    def value(self, node, scope):
        # NumPy would otherwise compute a broadcast of any size before it is refused.
        shapes = [scope[x].array.shape for x in node.operands if isinstance(x, str)]
        with contextlib.suppress(ValueError):
            self.check_size(abs(math.prod(node.attrs.get("shape", ()))))
            self.check_size(math.prod(np.broadcast_shapes(*shapes)))
        return super().value(node, scope)


def lengths(d, x):
    return [length for (length,) in d.shape(x)]


def stencil(d, x):
    """A sum of neighbours, which may be written back into the interior."""
    reach = [d.choice([0, 1, 1, 2]) if n > 8 else 0 for n in lengths(d, x)]
    require(any(reach))

    def window(pick):
        starts = [pick(r) for r in reach]
        spans = zip(starts, reach, lengths(d, x), strict=True)
        return ", ".join(f"{start}:{start + n - 2 * r}" for start, r, n in spans)

    taps = [window(lambda r: d.between(0, 2 * r)) for _ in range(d.between(2, 5))]
    total = idioms.total(d, [d.add("get", x, subscript=tap) for tap in taps])
    if d.chance(0.5):
        return total
    return d.add(d.choice(["set", "inc"]), x, total, subscript=window(lambda r: r))


def fields(d, x):
    """Takes an axis apart into equal pieces or interleaved ones, and joins what is made of them."""
    shape, count = lengths(d, x), d.choice([2, 2, 3, 4])
    axis = d.choice([k for k, n in enumerate(shape) if n % count == 0] or [None])
    require(axis is not None)
    size = shape[axis] // count
    interleaved = d.chance(0.5)
    keys = [
        f"{k}::{count}" if interleaved else f"{k * size}:{(k + 1) * size}" for k in range(count)
    ]
    parts = [d.add("get", x, subscript=":, " * axis + key) for key in keys]
    parts = [d.add(d.choice("+*"), part, d.choice(parts)) for part in parts]
    if d.chance(0.5):
        return d.add("concatenate", *parts, axis=d.between(0, len(shape) - 1))
    return d.add("stack", *parts, axis=d.choice([axis, axis + 1, -1]))


def shuffle(d, x):
    """Splits axes, permutes them, and merges them again."""
    shape = []
    for n in lengths(d, x):
        factor = math.gcd(n, d.choice([1, 2, 3, 4, 8]))
        shape += d.random.sample([factor, n // factor], 2) if 1 < factor < n else [n]
    x = moves.transpose(d, d.add("reshape", x, shape=tuple(shape)))
    shape, cut = lengths(d, x), d.between(0, len(shape))
    return d.add("reshape", x, shape=(math.prod(shape[:cut]), math.prod(shape[cut:])))


def statistic(d, x, axes):
    terms = d.add(d.choice("+*"), x, d.choice([x, moves.alike(d, x)])) if d.chance(0.5) else x
    return d.add(d.choice(["sum", "sum", "prod", "max", "min"]), terms, keepdims=True, **axes)


def normalize(d, x):
    """Joins each element with statistics of its row, which may depend on each other."""
    require(not moves.has_complex(d, x))
    axes = {"axis": -1} if d.chance(0.5) else moves.axes(d, len(d.shape(x)))
    for _ in range(d.between(1, 3)):
        total = statistic(d, x, axes)
        if d.chance(0.3):
            total = d.add("-", total, statistic(d, x, axes))
        d.statistics.append(total)
        x = d.add(d.choice(["-", "+", "maximum"]), x, total)
    return x


def scatter(d, x):
    """Adds the slices along an axis into a table, by indices that repeat."""
    shape, rows = list(d.shape(x)), d.choice([1, 3, 40, 100])
    axis = d.between(0, len(shape) - 1)
    picks = d.input(dtypes.INT32, [shape[axis]], lambda _, n: d.numbers.integers(-rows, rows, n))
    shape[axis] = d.fixed(rows)
    table = d.input(d.dtype_of(x), shape)
    table = d.add("zeros_like", table) if d.chance(0.6) else table
    return d.add("inc", table, x, subscript=":, " * axis + picks)


MOVES = [
    *moves.INDEXING,
    *moves.SHAPING,
    *[moves.binary] * 6,
    *[moves.unary, moves.where, moves.astype, moves.roll, moves.pad, moves.concatenate] * 2,
    *[stencil, fields, shuffle, moves.reduction, moves.scan, scatter] * 4,
    *[normalize] * 8,
]


def chain(seed):
    d = LargeDraft(seed)
    while not ((x := d.attempt(moves.fresh)) and math.prod(lengths(d, x)) >= 500):
        d.inputs.clear()
        d.arrays.clear()
    results = [x]
    for _ in range(d.between(2, 9)):
        for _ in range(8):
            x, move = results[-1] if d.chance(0.8) else d.choice(results), d.choice(MOVES)
            made = d.attempt(lambda d, move=move, x=x: move(d, x))
            # Most subscripts leave little, and the chain is to stay large.
            if made and math.prod(lengths(d, made)) >= 200:
                results.append(made)
                break
            if made and move is moves.reduction:
                d.statistics.append(made)
    others = results[1:-1] + [x for x in dict.fromkeys(d.statistics) if x in d.arrays]
    return d.finish([*(x for x in others if d.chance(0.2)), results[-1]])
