"""What each op means: NumPy's function of that name, under MLX's promotion."""

import math
from statistics import NormalDist

import numpy as np

from . import dtypes
from .program import Unfit, Value

ARITHMETIC = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "//": np.floor_divide,
    "%": np.remainder,
    # With one number for the exponent 0.5, NumPy takes a root, which differs at -inf.
    "**": lambda a, b: np.power(*map(np.array, np.broadcast_arrays(a, b))),
    "maximum": np.maximum,
    "minimum": np.minimum,
    "arctan2": np.arctan2,
    "logaddexp": np.logaddexp,
}
BITWISE = ["bitwise_and", "bitwise_or", "bitwise_xor", "left_shift", "right_shift"]
COMPARISONS = {
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "==": np.equal,
    "!=": np.not_equal,
}
TRANSCENDENTAL = ["exp", "log", "sqrt", "sin", "cos", "tanh", "tan", "log2", "log10", "erfinv"]
TRANSCENDENTAL += ["arcsin", "arccos", "arctan", "arcsinh", "arccosh", "arctanh"]
TRANSCENDENTAL_PAIRS = ["arctan2", "logaddexp"]
ROUNDING = ["floor", "ceil", "trunc", "round"]
PARTS = ["real", "imag", "conjugate"]
UNARY = ["negative", "abs", "sign", "invert", *PARTS, *ROUNDING, *TRANSCENDENTAL]
UPDATES = ["set", "inc", "inc_once"]
REDUCTIONS = ["sum", "prod", "mean", "max", "min", "any", "all"]
SCANS = {"cumsum": np.add, "cumprod": np.multiply, "cummax": np.maximum, "cummin": np.minimum}
CONSTANTS = ["zeros", "ones", "full", "arange", "array", "zeros_like", "ones_like"]


def subscript(text, scope):
    """Python itself reads the subscript."""
    code = compile(f"_[{text}]", "subscript", "eval")
    names = {name: plain(scope[name]) for name in code.co_names if name != "_"}
    return eval(code, {"_": np.s_, **names})


def plain(value):
    return value.array if isinstance(value, Value) else value


def data_positions(node):
    """The operands that hold data, as opposed to a condition or indices."""
    return {"where": [1, 2], "take_along_axis": [0]}.get(node.op, range(len(node.operands)))


def prepare(node, scope):
    """The operands, promoted and then widened, and the dtype of the result."""
    op = node.op
    given = [plain(scope[x]) if isinstance(x, str) else x for x in node.operands]
    working = dtypes.common([given[k] for k in data_positions(node)])
    if op in ("/", "mean", *TRANSCENDENTAL, *TRANSCENDENTAL_PAIRS):
        working = dtypes.floating(working)
    elif op in ("sum", "prod") or (op == "cumsum" and working == dtypes.BOOL):
        working = dtypes.summed(working)
    elif op.endswith("_shift") and working == dtypes.BOOL:
        working = np.dtype("int8")
    elif op == "round" and working == dtypes.BOOL:
        raise Unfit("NumPy makes a float of it")
    elif op == "set":
        working = given[0].dtype
    for k in data_positions(node):
        if type(given[k]) is int and given[k] < 0 and working.kind == "u":
            raise Unfit("the number does not fit")
        converted = dtypes.widen(convert(given[k], working))
        if isinstance(given[k], np.ndarray) and not np.array_equal(
            converted, dtypes.widen(given[k]), equal_nan=True
        ):
            raise Unfit("promotion rounds an operand")
        given[k] = converted
    if op in (*COMPARISONS, "any", "all"):
        return given, dtypes.BOOL
    if op in UPDATES:
        return given, scope[node.operands[0]].array.dtype
    if op in ("abs", "real", "imag") and working == dtypes.COMPLEX64:
        return given, dtypes.FLOAT32
    return given, node.attrs.get("dtype", working)


def convert(value, dtype):
    """A cast, unless C leaves its result undefined."""
    array = dtypes.widen(np.asarray(value))
    if dtypes.inexact(array.dtype) and dtype.kind in "iu":
        limits = np.iinfo(dtype)
        if not np.all((array.real >= limits.min) & (array.real < limits.max)):
            raise Unfit("a float out of the integer's range")
    return dtypes.cast(array, dtype)


def function(node, scope):
    """The node as a function of its prepared operands."""
    op = node.op
    attrs = {key: resolve(value, scope) for key, value in node.attrs.items() if key != "dtype"}
    if op in ARITHMETIC or op in COMPARISONS:
        return (ARITHMETIC | COMPARISONS)[op]
    if node.subscript is not None:
        key = subscript(node.subscript, scope)
        return (lambda x: x[key]) if op == "get" else (lambda x, v: update(op, x, key, v))
    if op in SCANS:
        return lambda x: scan(op, x, scope[node.operands[0]].array.dtype, **attrs)
    match op:
        case "astype":
            return lambda x: x
        case "erfinv":
            return erfinv
        case "as_strided":
            return lambda x: as_strided(x, **attrs)
        case "full":
            return lambda: np.full(attrs["shape"], attrs["value"])
        case "array":
            return lambda: np.array(attrs["values"])
        case "arange":
            return lambda: np.arange(attrs["start"], attrs["stop"], attrs["step"])
        case "pad":
            return lambda x: np.pad(x, attrs["width"], constant_values=attrs.get("value", 0))
        case "concatenate" | "stack":
            return lambda *pieces: getattr(np, op)(pieces, **attrs)
        case "reshape":
            return lambda x: x.reshape(attrs["shape"])
    return lambda *operands: getattr(np, op)(*operands, **attrs)


@np.vectorize(otypes=[float])
def erfinv(x):
    if abs(x) == 1:
        return x * math.inf
    if not abs(x) < 1:
        return math.nan
    return math.copysign(NormalDist().inv_cdf((1 + x) / 2) / math.sqrt(2), x)


def scan(op, x, dtype, axis=None, reverse=False, exclusive=False):
    """`dtype` is that of `x` before it was widened."""
    if axis is None or np.ndim(x) == 0:
        x, axis = np.ravel(x), axis or 0
    direction = -1 if reverse else 1
    running = SCANS[op].accumulate(np.moveaxis(x, axis, 0)[::direction])
    if exclusive:
        running = np.roll(running, 1, 0)
        running[:1] = identity(op, dtype)
    return np.moveaxis(running[::direction], 0, axis)


def identity(op, dtype):
    if dtypes.inexact(dtype):
        least, greatest = -np.inf, np.inf
    elif dtype == dtypes.BOOL:
        least, greatest = False, True
    else:
        least, greatest = np.iinfo(dtype).min, np.iinfo(dtype).max
    return {"cumsum": 0, "cumprod": 1, "cummax": least, "cummin": greatest}[op]


def as_strided(x, shape, strides, offset):
    positions = np.asarray(offset + np.tensordot(strides, np.indices(shape), 1), int)
    if not np.all((positions >= 0) & (positions < x.size)):
        raise Unfit("it reads outside its operand")
    return x.ravel()[positions]


def resolve(value, scope):
    if isinstance(value, list | tuple):
        return tuple(resolve(item, scope) for item in value)
    return scope[value] if isinstance(value, str) else value


def update(op, x, key, v):
    x = x.copy()
    if op == "set":
        x[key] = v
    elif op == "inc_once":
        x[key] += v
    else:
        positions = np.arange(x.size).reshape(x.shape)[key]
        values = np.broadcast_to(v, np.shape(positions))
        np.add.at(x.reshape(-1), np.ravel(positions), values.ravel())
    return x
