"""Runs of several ops that an optimizer is likely to rewrite, and near misses of them."""

from functools import reduce

from . import moves
from .moves import alike, require
from .subscripts import subscript, window


def along(d, x):
    """An axis of `x`, and a function that reads or updates along it alone."""
    require(d.shape(x))
    axis = d.between(0, len(d.shape(x)) - 1)
    return axis, lambda item: ", ".join([":"] * axis + [item])


def partition(d, length):
    """Slices that cover an axis once, or nearly so."""
    n = d.spell(length)
    a, b = sorted(d.between(0, max(length)) for _ in range(2))
    cut = f"{n}//2" if n is not None else "-1"
    pieces = d.choice(
        [
            [f":{cut}", f"{cut}:"],
            [f":{a}", f"{a}:{b}", f"{b}:"],
            ["0::2", "1::2"],
            ["0::3", "1::3", "2::3"],
            ["::-2", "-2::-2"],
            [":-1", "1:"],
            [":-2", "1:-1", "2:"],
            [":1", "1:-1", "-1:"],
            [str(k) for k in range(min(*length, 4))] or [":"],
        ]
    )
    if d.chance(0.25):
        pieces[d.between(0, len(pieces) - 1)] = window(d, length)
    if d.chance(0.2):
        d.random.shuffle(pieces)
    return pieces


def total(d, terms):
    return reduce(lambda a, b: d.add("+", a, b), terms)


def gradient_of_pieces(d, x):
    require(d.dtype_of(x) in moves.dtypes.FLOATS)
    axis, at = along(d, x)
    pieces = [d.add("get", x, subscript=at(item)) for item in partition(d, d.shape(x)[axis])]
    losses = [d.add("sum", d.add("*", piece, alike(d, piece))) for piece in pieces]
    return d.add("grad", total(d, losses), x)


def sum_of_incs(d, x):
    axis, at = along(d, x)
    zeros = d.add("zeros_like", x)
    keys = [at(item) for item in partition(d, d.shape(x)[axis])]
    terms = [moves.update(d, zeros, key, d.choice(["inc", "inc", "set"])) for key in keys]
    return total(d, terms + [x] * d.between(0, 1))


def added_update(d, x):
    return d.add("+", x, moves.update(d, d.add("zeros_like", x)))


def chain_of_updates(d, x):
    axis, at = along(d, x)
    keys = [at(item) for item in partition(d, d.shape(x)[axis])]
    op = d.choice(["set", "set", "inc", None])
    y = d.choice([x, d.add("zeros_like", x), d.add("ones_like", x)])
    for key in keys:
        y = moves.update(d, y, key, op)
    return d.add("get", y, subscript=d.choice(keys)) if d.chance(0.3) else y


def same_place_twice(d, x):
    key = subscript(d, x)
    y = moves.update(d, x, key)
    return d.add("get", y, subscript=key) if d.chance(0.5) else moves.update(d, y, key)


def rejoined(d, x):
    axis, at = along(d, x)
    items = partition(d, d.shape(x)[axis])
    pieces = [d.add("get", x, subscript=at(item)) for item in items]
    if d.chance(0.5):
        op, factor = d.choice("*+"), d.between(2, 3)
        pieces = [d.add(op, piece, factor if d.chance(0.9) else 4) for piece in pieces]
    return d.add("concatenate" if ":" in items[0] else "stack", *pieces, axis=axis)


def read_of_result(d, x):
    makers = [moves.concatenate, moves.pad, moves.matmul, moves.stack, moves.roll, moves.scan]
    makers += [moves.reduction, moves.binary, moves.where, moves.update, *moves.SHAPING]
    y = d.choice(makers)(d, x)
    return d.add("get", y, subscript=subscript(d, y, basic=d.chance(0.7)))


def moved_operands(d, x):
    """The same flip, roll or pad on both operands of an elementwise op."""
    y = alike(d, x)
    d.choice([moves.flip, moves.flip, moves.roll, moves.pad, moves.transpose])(d, x)
    first = d.nodes[-1]
    second = d.add(first.op, y, **first.attrs)
    return d.add(d.choice(["+", "-", "*", "/"]), first.name, second)


def between_flips(d, x):
    y = d.choice([*moves.ARITHMETIC, *moves.SHAPING, moves.update])(d, moves.flip(d, x))
    return d.choice([moves.flip, moves.binary])(d, y)


ALL = [
    gradient_of_pieces,
    sum_of_incs,
    added_update,
    chain_of_updates,
    same_place_twice,
    rejoined,
    read_of_result,
    read_of_result,
    moved_operands,
    between_flips,
]
