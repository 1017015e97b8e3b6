"""Random subscripts. They lean toward being valid; NumPy throws out the ones that are not."""

import numpy as np

from . import dtypes
from .program import Unfit

INDEX_DTYPES = [dtypes.INT32] * 8 + dtypes.INTEGERS
WILD = [1 - 2**63, -(2**31) - 1, -100, 100, 2**31 - 1, 2**31, 2**63 - 1]


def subscript(d, x, *, update=False, basic=False):
    shape = d.shape(x)
    advanced = not basic and d.chance(0.45)
    common = index_shape(d)
    items, axis, ellipsis = [], 0, False
    while True:
        if d.chance(0.08):
            items.append("None")
        elif not ellipsis and d.chance(0.12):
            items.append("...")
            ellipsis = True
            axis += d.between(0, len(shape) - axis)
        elif axis == len(shape) or (items and not ellipsis and d.chance(0.25)):
            return ", ".join(items) or "..."
        elif advanced and d.chance(0.15):
            covered = shape[axis : axis + d.choice([1, 1, 2])]
            items.append(mask(d, covered, run_time=update and d.chance(0.6)))
            axis += len(covered)
        else:
            if advanced and d.chance(0.55):
                items.append(index_array(d, shape[axis], vary(d, common)))
            elif min(shape[axis]) > 0 and d.chance(0.2):
                items.append(position(d, shape[axis]))
            else:
                items.append(window(d, shape[axis]))
            axis += 1


def index_shape(d):
    return tuple(d.length() for _ in range(d.choice([0, 1, 1, 1, 1, 1, 2])))


def vary(d, shape):
    """A shape that broadcasts to `shape`."""
    shape = shape[d.choice([0, 0, 0, 1]) :]
    return tuple(d.fixed(1) if d.chance(0.15) or d.spell(n) is None else n for n in shape)


def position(d, length):
    if d.chance(0.25):
        return d.int_input([d.between(-n, n - 1) for n in length])
    name = d.spell(length)
    if isinstance(name, str) and d.chance(0.5):
        return d.choice([f"{name}-1", f"{name}//2", f"-{name}", f"({name}-1)//3"])
    return str(d.between(-min(length), min(length) - 1))


def integer_name(d, length):
    names = [item.name for item in d.inputs if item.dtype is None] + list(d.dims)
    if names and d.chance(0.7):
        return d.choice(names)
    return d.int_input([d.between(-n - 2, n + 2) for n in length])


def bound(d, length):
    if d.chance(0.35):
        return ""
    if d.chance(0.05):
        return str(d.choice(WILD))
    if d.chance(0.3 if d.dims else 0.1):
        a, c = integer_name(d, length), d.between(1, 3)
        forms = [a, a, f"-{a}", f"{a}//2", f"{a}-{c}", f"{a} + {c}", f"2*{a}-{c}", f"{c}-{a}"]
        forms += [f"({a}+1)//{c}", f"-({a}//2)", f"{a}//-2", f"{a}*{a}//4"]
        return d.choice(forms) if d.chance(0.9) else f"{a}-{integer_name(d, length)}"
    return str(d.between(-max(length) - 1, max(length) + 1))


def window(d, length):
    if d.chance(0.4):
        return d.choice([":", ":", "::-1", "::-1", "1:", ":-1", "::2", "1::2", "::-2", "1:-1"])
    if d.chance(0.1):
        width = d.between(1, 3)
        start = d.int_input([d.between(0, max(n - width, 0)) for n in length])
        return f"{start}:{start}+{width}"
    for _ in range(4):
        step = d.choice(["", "", "", "1", "-1", "-1", "2", "-2", "3", "-3", "7"])
        if d.chance(0.02):
            step = str(d.choice(WILD[1:]))
        elif d.chance(0.02):
            step = d.int_input([d.choice([-3, -2, -1, 1, 2, 3]) for _ in length])
        text = f"{bound(d, length)}:{bound(d, length)}" + (f":{step}" if step else "")
        # Most pairs of random bounds select nothing, which tests little.
        if eval(f"range({length[0]})[{text}]", dict(d.calls[0])):
            break
    return text


def index_array(d, length, shape):
    dtype = d.choice(INDEX_DTYPES)

    def draw(n, sizes):
        if n == 0 and 0 not in sizes:
            raise Unfit("no index is in range")
        low = 0 if dtype.kind == "u" else -n
        return np.asarray(d.numbers.integers(low, max(n, 1), sizes)).astype(dtype)

    kind = d.choice(["input", "input", "constant", "arange", "computed"])
    if kind == "arange":
        n = d.spell(length)
        if isinstance(n, str) and d.chance(0.7):
            return d.add("arange", start=d.between(0, 1), stop=n, step=d.between(1, 2), dtype=dtype)
        low = 0 if dtype.kind == "u" else -min(length)
        start, stop = (d.between(low, min(length)) for _ in range(2))
        step = d.choice([1, 1, 2]) * (1 if start <= stop else -1)
        if max(abs(start), abs(stop)) > np.iinfo(dtype).max:
            raise Unfit("the range does not fit the dtype")
        return d.add("arange", start=start, stop=stop, step=step, dtype=dtype)
    if kind == "constant" and shape and all(min(n) == max(n) > 0 for n in shape):
        values = draw(min(length), [n[0] for n in shape])
        return d.add("array", values=values.tolist(), dtype=dtype)
    name = d.input(dtype, shape, lambda call, sizes: draw(length[call], sizes))
    if kind == "computed":
        if dtype.kind == "i" and d.chance(0.4):
            return d.add("-", -1, name)
        return d.add("flip", name) if d.chance(0.6) else d.add("//", name, 2)
    return name


def mask(d, shape, *, run_time):
    if run_time:
        alike = [x for x in d.arrays if d.shape(x) == shape and d.dtype_of(x).kind != "c"]
        if alike:
            return d.add(">", d.choice(alike), d.between(0, 2))
        return d.input(dtypes.BOOL, shape)
    if not all(min(n) == max(n) > 0 for n in shape):
        raise Unfit("a constant has a fixed shape")
    values = d.data(dtypes.BOOL, [n[0] for n in shape])
    return d.add("array", values=values.tolist(), dtype=dtypes.BOOL)
