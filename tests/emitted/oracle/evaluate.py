"""One step of a program: its value, and a bound on what rounding can do to it.

Inputs are small multiples of a power of two, so most results are exact in any order of
summation, and their bound is zero. A step that would amplify a rounding error, such as
`floor` of an inexact value, is refused.
"""

from dataclasses import replace
from itertools import product

import numpy as np

from . import dtypes, meaning
from .program import Unfit, Value

LARGEST = 4096
JUMPS = {"//", "%", "sign", *meaning.ROUNDING, *meaning.COMPARISONS}
SMOOTH = {"*", "/", "**", "abs", *meaning.TRANSCENDENTAL, *meaning.TRANSCENDENTAL_PAIRS}
SUMS = {"+", "-", "sum", "mean", "cumsum", "inc", "inc_once", "matmul"}
PRODUCTS = {"prod", "cumprod"}
ALWAYS_ROUNDED = {"**", "mean", *meaning.TRANSCENDENTAL, *meaning.TRANSCENDENTAL_PAIRS}
# NumPy leaves the sign of a zero from these to the order of evaluation or to the platform.
ANY_ZERO = {"sum", "mean", "matmul", "max", "min", "maximum", "minimum", *meaning.SCANS}


def evaluate(node, scope, exact):
    operands, dtype = meaning.prepare(node, scope)
    function = meaning.function(node, scope)
    wide = np.asarray(function(*operands))
    array = meaning.convert(wide, dtype)
    sources = [scope[x] if isinstance(x, str) else None for x in node.operands]
    signed = node.op not in ANY_ZERO and all(s.signed_zeros for s in sources if s)
    errors = [s.error if s else np.zeros(()) for s in sources]
    rounded = any(error.any() for error in errors)
    if rounded and (node.op in JUMPS or not dtypes.inexact(dtype)):
        raise Unfit("a rounding error could cross a jump")
    if node.op == "where" and errors[0].any():
        raise Unfit("a rounding error could change the condition")
    if not dtypes.inexact(dtype):
        return Value(array, np.zeros(array.shape))

    finite = np.isfinite(wide)
    if magnitude(wide).max(initial=0) > LARGEST:
        raise Unfit("too large")
    if not finite.all() and any(np.iscomplexobj(x) for x in (array, *operands)):
        raise Unfit("complex infinities differ from library to library")
    if node.op in ("/", "//", "**") and not (exact and signed):
        base = operands[0] if node.op == "**" else operands[1]
        if (np.isinf(wide) & (base == 0)).any():
            raise Unfit("the sign of a zero, which is free, picks an infinity")
    is_on_cut = node.op == "arctan2" and ((operands[0] == 0) & (operands[1] <= 0)).any()
    if is_on_cut and not (exact and signed):
        raise Unfit("the sign of a zero, which is free, picks a side of the cut")

    error = rounding(node, function, operands, wide, dtype, rounded)
    if rounded:
        error = error + propagated(node, scope, operands, errors, wide)
    error = np.where(finite, error, 0)
    if not np.all(error <= 0.05 * (1 + magnitude(wide))):
        raise Unfit("too loose to tell right from wrong")
    return Value(array, error, signed and dtype.kind != "c" and not error.any())


def magnitude(array):
    return np.where(np.isfinite(array), np.abs(array.astype(np.complex128)), 0)


def rounding(node, function, operands, wide, dtype, rounded):
    """The error that this step adds."""
    op, size = node.op, magnitude(wide)
    unit = 2.0 ** -dtypes.precision(dtype)
    if op in ALWAYS_ROUNDED:
        terms = function(magnitude(operands[0])) if op == "mean" else magnitude(operands[0])
        return 4 * unit * (1 + size + (size * terms if op == "exp" else terms))
    if op in PRODUCTS:
        return rounding_of_product(function, operands[0], size, dtype, rounded)
    if op in SUMS:
        size = np.asarray((np.add if op == "-" else function)(*map(magnitude, operands)))
    elif op in ("//", "%"):
        if not representable([wide, *operands], max_magnitude([wide, *operands]), dtype):
            raise Unfit("a rounding error could cross a jump")
    elif op not in SMOOTH:
        return magnitude(dtypes.widen(dtypes.cast(wide, dtype)) - wide)
    through_division = op in ("/", "abs") and any(map(np.iscomplexobj, operands))
    parts = [wide, *operands] if op in SUMS else [wide]
    if not rounded and not through_division and representable(parts, size.max(initial=0), dtype):
        return np.zeros(wide.shape)
    count = max(x.size for x in operands) / max(wide.size, 1) if op != "cumsum" else wide.size
    return unit * (1 + size) * (2 + np.sqrt(count))


def rounding_of_product(function, x, size, dtype, rounded):
    # In no order is a partial product larger.
    bound = np.max(function(np.maximum(magnitude(x), 1)), initial=1)
    if bound > LARGEST or not np.isfinite(x).all():
        raise Unfit("in some order, a partial product could overflow")
    if not rounded and np.array_equal(x, np.round(x)) and 4 * bound <= 2 ** dtypes.precision(dtype):
        return np.zeros(size.shape)
    inexact_factors = np.log2(function(np.where(np.isin(x, (1, -1)), 1.0, 2.0)))
    return 2.0 ** -dtypes.precision(dtype) * (1 + size) * (2 + inexact_factors)


def max_magnitude(arrays):
    return max(magnitude(array).max(initial=0) for array in arrays)


def representable(arrays, bound, dtype):
    """Whether the elements lie on a grid that `dtype` holds up to four times `bound`."""
    scale = 2.0 ** (dtypes.precision(dtype) - 2 - np.ceil(np.log2(max(bound, 1))))
    scaled = [np.where(np.isfinite(array), array, 0) * scale for array in arrays]
    return all(np.array_equal(array, np.round(array)) for array in scaled)


def propagated(node, scope, operands, errors, wide):
    """The error that this step inherits."""
    op = node.op
    if op in meaning.CONSTANTS:
        return 0
    if op in ("+", "-", "maximum", "minimum"):
        return errors[0] + errors[1]
    if op in ("*", "matmul"):
        if not all(np.isfinite(x).all() for x in operands):
            raise Unfit("an infinity times what may be zero")
        times = meaning.function(node, scope)
        a, b = map(magnitude, operands)
        return times(a, errors[1]) + times(errors[0], b + errors[1])
    if op in PRODUCTS:
        times, size = meaning.function(node, scope), magnitude(operands[0])
        return times(size + errors[0]) - times(size)
    if op in ("negative", "abs", *meaning.PARTS):
        return errors[0]
    if op in SMOOTH:
        return at_corners(meaning.function(node, scope), operands, errors, wide)
    # The rest only move and add their data, so the same op carries the bounds.
    if op == "pad":
        node = replace(node, attrs={"width": node.attrs["width"]})
    elif op in ("min", "cummin"):
        node = replace(node, op=op.replace("min", "max"))
    data = meaning.data_positions(node)
    carried = [errors[k] if k in data else x for k, x in enumerate(operands)]
    return meaning.function(node, scope)(*carried)


def at_corners(function, operands, errors, wide):
    worst = np.zeros(wide.shape)
    for signs in product((-4, 4), repeat=len(operands)):
        moved = function(*(x + s * e for x, s, e in zip(operands, signs, errors, strict=True)))
        same = (moved == wide) | (np.isnan(moved) & np.isnan(wide))
        worst = np.maximum(worst, np.where(same, 0, np.abs(moved - wide) / 4))
    if not np.isfinite(worst).all():
        raise Unfit("a rounding error could cross a pole")
    return worst
