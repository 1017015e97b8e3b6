"""One random op each. A move takes a draft and an operand, and returns the new value's name."""

import math

import numpy as np

from . import dtypes, meaning
from .program import Unfit, ancestors
from .subscripts import index_array, subscript, vary


def require(condition):
    if not condition:
        raise Unfit("the move does not apply")


def some_dtype(d):
    return d.dtype if d.chance(0.85) else d.choice(dtypes.ALL)


def fresh(d):
    return d.input(
        some_dtype(d), tuple(d.length() for _ in range(d.choice([0, *[1, 2, 2, 3] * 4, 4])))
    )


def number(d, dtype):
    if dtype == dtypes.BOOL:
        return d.chance(0.5)
    if dtypes.inexact(dtype) and d.chance(0.4):
        odd = [math.nan, math.inf, -math.inf, -0.0] if d.special and dtype.kind != "c" else []
        return d.choice([0.5, -0.25, 1.0, 0.0, 1.5, 2.0, -1.0, 0.1, 1 / 3, *odd])
    return d.choice([0, 1, 1, 2, 2, 3, 4, 11] + ([] if dtype.kind == "u" else [-1, -2, -3]))


def fits(d, shape, target):
    pairs = zip(reversed(shape), reversed(target), strict=False)
    return len(shape) <= len(target) and all(n in (m, d.fixed(1)) for n, m in pairs)


def partner(d, shape, dtype):
    """A number or an array that broadcasts to `shape`."""
    if d.chance(0.25):
        return number(d, dtype if d.chance(0.9) else dtypes.FLOAT32)
    known = [x for x in d.arrays if fits(d, d.shape(x), shape) and d.dtype_of(x) == dtype]
    if known and d.chance(0.6):
        return d.choice(known)
    made = d.input(dtype if d.chance(0.85) else d.choice(dtypes.ALL), vary(d, shape))
    return flip(d, made) if d.chance(0.15) else made


def alike(d, x):
    """A value with the shape and dtype of `x`, other than `x` if there can be one."""
    shape, dtype = d.shape(x), d.dtype_of(x)
    if None not in map(d.spell, shape) and d.chance(0.6):
        return d.input(dtype, shape)
    return d.choice([y for y in d.arrays if d.shape(y) == shape and d.dtype_of(y) == dtype])


def axis(d, rank):
    require(rank > 0)
    return d.between(-rank, rank - 1)


def axes(d, rank):
    """An `:axis` attribute: absent, one, or a list."""
    if rank == 0 or d.chance(0.2):
        return {}
    if d.chance(0.6):
        return {"axis": axis(d, rank)}
    picked = d.random.sample(range(rank), d.between(0, rank))
    return {"axis": tuple(k - rank * d.between(0, 1) for k in picked)}


def has_complex(d, *operands):
    return any(isinstance(x, str) and d.dtype_of(x).kind == "c" for x in operands)


def unary(d, x):
    op = d.choice([*meaning.UNARY, "negative", "trunc", "trunc"])
    if has_complex(d, x):
        op = d.choice(["negative", "abs", "exp", *meaning.PARTS])
    if op in ("log", "log2", "log10", "sqrt", "arccosh") and not d.special:
        x = d.add("+", d.add("abs", x), 2 if op == "arccosh" else 1)
    if op in ("arcsin", "arccos", "arctanh", "erfinv") and not d.special:
        x = d.add("/", x, 8)
    return d.add(op, x)


def binary(d, x):
    op = d.choice([*meaning.ARITHMETIC, *"+++--***"] if d.chance(0.85) else [*meaning.COMPARISONS])
    if not dtypes.inexact(d.dtype_of(x)) and d.chance(0.3):
        op = d.choice(meaning.BITWISE)
    y = partner(d, d.shape(x), d.dtype_of(x))
    if op == "**" and d.chance(0.7):
        return d.add(op, x, d.choice([2, 2, 3, 1, 0] + [0.5, -1] * (not has_complex(d, x))))
    require(op in ("+", "-", "*", "/", "==", "!=") or not has_complex(d, x, y))
    return d.add(op, x, y) if d.chance(0.6) else d.add(op, y, x)


def where(d, x):
    require(not has_complex(d, x))
    if d.chance(0.5):
        condition = d.add(d.choice([*meaning.COMPARISONS]), x, number(d, d.dtype_of(x)))
    else:
        condition = d.input(dtypes.BOOL, vary(d, d.shape(x)))
    branches = d.random.sample([x, partner(d, d.shape(x), d.dtype_of(x))], 2)
    return d.add("where", condition, *branches)


def astype(d, x):
    dtype = d.choice([*dtypes.ALL, d.dtype, dtypes.FLOAT32])
    require(dtypes.inexact(dtype) or not has_complex(d, x))
    return d.add("astype", x, dtype=dtype)


def constant(d, x):
    op, dtype = d.choice(meaning.CONSTANTS), d.dtype_of(x)
    if op.endswith("_like"):
        return d.add(op, x)
    if op == "arange":
        require(dtype != dtypes.BOOL and dtype.kind != "c")
        step = d.choice([1, 2, 0.5] if dtypes.inexact(dtype) else [1, 2])
        stop = d.spell(d.length()) if step != 0.5 else 3
        return d.add(op, start=d.between(0, 2), stop=stop, step=step, dtype=dtype)
    shape = d.spell_shape(d.shape(x))
    if op == "array":
        require(shape and dtype.kind != "c" and all(n in range(1, 9) for n in shape))
        return d.add(op, values=dtypes.widen(d.data(dtype, shape)).tolist(), dtype=dtype)
    value = {"value": number(d, dtype)} if op == "full" else {}
    return d.add(op, shape=shape, dtype=dtype, **value)


def get(d, x):
    return d.add("get", x, subscript=subscript(d, x))


def update(d, x, key=None, op=None):
    op, key = op or d.choice(meaning.UPDATES), key or subscript(d, x, update=True)
    try:
        keys = [meaning.subscript(key, scope) for scope in d.calls]
        named = [
            np.arange(scope[x].array.size).reshape(scope[x].array.shape)[k]
            for scope, k in zip(d.calls, keys, strict=True)
        ]
    except (IndexError, ValueError) as error:
        raise Unfit(str(error)) from error
    unique = all(np.unique(ids).size == np.size(ids) for ids in named)
    dtype = d.dtype_of(x)
    if not has_run_time_mask(d, key) and d.chance(0.35):
        value = d.add("get", d.choice([x, alike(d, x)]), subscript=key)
        value = d.choice([binary, binary, flip, lambda _, v: v])(d, value)
    else:
        value = partner(d, tuple(zip(*map(np.shape, named), strict=True)), dtype)
    promoted = dtypes.common([meaning.plain(d.calls[0].get(v, v)) for v in (x, value)])
    # NumPy casts back after each addition, or refuses to.
    require(promoted == dtype or op == "set" or (op == "inc" and unique and dtype.kind == "i"))
    require(promoted.kind != "c" or dtype.kind == "c")
    promise = {"unique": True} if unique and d.chance(0.2) else {}
    return d.add(op, x, value, subscript=key, **promise)


def has_run_time_mask(d, key):
    constants = {node.name for node in d.nodes if node.op == "array"}
    names = set(key.split(", ")) & set(d.arrays) - constants
    return any(d.dtype_of(name) == dtypes.BOOL for name in names)


def flip(d, x):
    return d.add("flip", x, **axes(d, len(d.shape(x))))


def roll(d, x):
    attrs = axes(d, len(d.shape(x)))
    shift = d.between(-7, 7)
    if isinstance(attrs.get("axis"), tuple):
        require(attrs["axis"])
        shift = tuple(d.between(-3, 3) for _ in attrs["axis"]) if d.chance(0.7) else shift
    return d.add("roll", x, shift=shift, **attrs)


def pad(d, x):
    require(d.shape(x))
    width = tuple((d.choice([0, 0, 1, 2]), d.choice([0, 0, 1, 2])) for _ in d.shape(x))
    value = {"value": number(d, d.dtype_of(x))} if d.chance(0.4) else {}
    return d.add("pad", x, width=width, **value)


def concatenate(d, x, along=None):
    shape = list(d.shape(x))
    along = axis(d, len(shape)) if along is None else along
    pieces = [x]
    for _ in range(d.choice([0, 1, 1, 1, 2, 3])):
        shape[along] = d.length()
        if None not in map(d.spell, shape) and d.chance(0.4):
            pieces.append(d.input(some_dtype(d), tuple(shape)))
        else:
            pieces.append(alike(d, x) if d.chance(0.7) else flip(d, x))
    d.random.shuffle(pieces)
    return d.add("concatenate", *pieces, axis=along)


def stack(d, x):
    pieces = [x] + [alike(d, x) for _ in range(d.between(0, 2))]
    return d.add("stack", *pieces, axis=axis(d, len(d.shape(x)) + 1))


def take_along_axis(d, x):
    shape = list(d.shape(x))
    along = axis(d, len(shape))
    length = shape[along]
    shape = [n if d.spell(n) is not None and d.chance(0.8) else d.fixed(1) for n in shape]
    shape[along] = d.length()
    return d.add("take_along_axis", x, index_array(d, length, tuple(shape)), axis=along)


def as_strided(d, x):
    """Sliding windows along some axes, or any strides that stay inside."""
    lengths = [min(n) for n in d.shape(x)]
    shape, strides = [], []
    if d.chance(0.5):
        for k, length in enumerate(lengths):
            size, step = d.between(1, max(1, min(length, 4))), d.between(1, 3)
            unit = math.prod(lengths[k + 1 :])
            shape += [max(0, (length - size) // step + 1), size]
            strides += [step * unit, unit]
        kept = [k for k, n in enumerate(shape) if n != 1]
        order = d.random.sample(kept, len(kept))
        shape, strides = [shape[k] for k in order], [strides[k] for k in order]
    else:
        shape = [d.choice([0, 1, *[2, 3, 4] * 4]) for _ in range(d.between(0, 3))]
        strides = [d.between(0, 4) for _ in shape]
    strides = [-stride if d.chance(0.2) else stride for stride in strides]
    reaches = [stride * (n - 1) for n, stride in zip(shape, strides, strict=True)]
    room = math.prod(lengths) - 1 - sum(map(abs, reaches))
    offset = d.between(0, max(room, 0)) * d.chance(0.5) - sum(min(r, 0) for r in reaches)
    if d.chance(0.15):
        offset = d.int_input([offset] * len(d.calls))
        strides[:1] = [d.int_input([stride] * len(d.calls)) for stride in strides[:1]]
    return d.add("as_strided", x, shape=tuple(shape), strides=tuple(strides), offset=offset)


def reshape(d, x):
    dims = [d.spell(n) for n in d.shape(x)]
    at = d.between(0, len(dims))
    match d.choice(["flatten", "merge", "split", "shuffle"]), dims[at:]:
        case "flatten", _:
            dims = [-1]
        case "merge", [a, b, *rest]:
            dims[at:] = [a * b if type(a) is type(b) is int else -1, *rest]
        case "split", [int(n), *rest] if n % 2 == 0:
            dims[at:] = [*d.random.sample([2, n // 2], 2), *rest]
        case _:
            dims = d.random.sample(dims + [1] * d.between(0, 1), len(dims))
    return d.add("reshape", x, shape=tuple(-1 if n is None else n for n in dims))


def broadcast_to(d, x):
    shape = [d.length() if n == d.fixed(1) else n for n in d.shape(x)]
    shape = [d.length()] * d.between(0, 1) + shape
    return d.add("broadcast_to", x, shape=d.spell_shape(shape))


def transpose(d, x):
    rank = len(d.shape(x))
    order = tuple(k - rank * d.chance(0.2) for k in d.random.sample(range(rank), rank))
    return d.add("transpose", x, **({"axes": order} if d.chance(0.7) else {}))


def unit_axis(d, x):
    shape = d.shape(x)
    units = [k for k, n in enumerate(shape) if n == d.fixed(1)]
    if units and d.chance(0.6):
        return d.add("squeeze", x, axis=d.choice([d.choice(units) - len(shape), tuple(units)]))
    return d.add("expand_dims", x, axis=axis(d, len(shape) + 1) if d.chance(0.8) else (0, -1))


def reduction(d, x):
    op = d.choice([*meaning.REDUCTIONS, "sum"])
    require(op in ("sum", "prod") or not has_complex(d, x))
    attrs = axes(d, len(d.shape(x)))
    if d.chance(0.4):
        attrs["keepdims"] = d.chance(0.8)
    return d.add(op, x, **attrs)


def scan(d, x):
    op = d.choice([*meaning.SCANS, "cumsum"])
    require(op in ("cumsum", "cumprod") or not has_complex(d, x))
    attrs = {"axis": axis(d, len(d.shape(x)))} if d.chance(0.9) else {}
    return d.add(
        op, x, **attrs, **{flag: True for flag in ("reverse", "exclusive") if d.chance(0.3)}
    )


def matmul(d, x):
    shape, dtype = d.shape(x), d.dtype_of(x)
    require(shape)
    batch = vary(d, shape[:-2]) if d.chance(0.6) else (d.length(),) * d.between(0, 1)
    if d.spell(shape[-1]) is None:
        require(len(shape) <= 2)
        return d.add("matmul", x, d.add("transpose", x))
    if d.chance(0.15):
        return d.add("matmul", x, d.input(dtype, shape[-1:]))
    if d.chance(0.7):
        return d.add("matmul", x, d.input(dtype, (*batch, shape[-1], d.length())))
    return d.add("matmul", d.input(dtype, (*batch, d.length(), shape[-2:][0])), x)


def grad(d, y):
    """The gradient of a loss on `y`, whose weights tell the elements apart."""
    require(d.dtype_of(y) in dtypes.FLOATS)
    above = ancestors(d.nodes, [y])
    options = [x for x in d.arrays if d.dtype_of(x) in dtypes.FLOATS]
    options = [x for x in options if x in above or d.chance(0.03)]
    inputs = [item.name for item in d.inputs if item.name in options]
    x = d.choice(inputs[:2] if inputs and d.chance(0.75) else options)
    if d.chance(0.8):
        y = d.add("*", y, alike(d, y))
    if d.shape(y) or d.chance(0.5):
        y = d.add("sum", y)
    return d.add("grad", y, x)


INDEXING = [get] * 6 + [update] * 6 + [flip] * 3 + [roll, pad, concatenate, stack, take_along_axis]
SHAPING = [reshape, broadcast_to, transpose, transpose, unit_axis, as_strided]
ARITHMETIC = [binary] * 6 + [unary] * 3 + [where, astype, reduction, reduction, scan, scan, matmul]
ALL = [*INDEXING, *SHAPING, *ARITHMETIC, constant]
