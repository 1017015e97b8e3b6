"""MLX's dtypes and promotion, in NumPy's terms."""

from functools import reduce

import ml_dtypes
import numpy as np

BFLOAT16 = np.dtype(ml_dtypes.bfloat16)
BOOL, INT32, FLOAT32, FLOAT64, COMPLEX64 = map(
    np.dtype, ["bool", "int32", "float32", "float64", "complex64"]
)
INTEGERS = [np.dtype(f"{sign}int{bits}") for sign in ("", "u") for bits in (8, 16, 32, 64)]
FLOATS = [np.dtype("float16"), BFLOAT16, FLOAT32, FLOAT64]
ALL = [BOOL, *INTEGERS, *FLOATS, COMPLEX64]


def inexact(dtype):
    return dtype.kind not in "biu"


def precision(dtype):
    """The significant bits to rely on. MLX computes some float64 functions in float32."""
    return {"float16": 11, "bfloat16": 8}.get(dtype.name, 24)


def promote(a, b):
    if inexact(a) != inexact(b):
        return a if inexact(a) else b
    if inexact(a):
        if COMPLEX64 in (a, b):
            return COMPLEX64
        if a != b and a.itemsize == b.itemsize:
            return FLOAT32
        return a if a.itemsize > b.itemsize else b
    joined = np.promote_types(a, b)
    return FLOAT32 if inexact(joined) else joined


def common(operands):
    """The dtype that arrays and weak Python scalars are brought to."""
    dtype = reduce(promote, (x.dtype for x in operands if isinstance(x, np.ndarray)), BOOL)
    if any(type(x) is float for x in operands) and not inexact(dtype):
        return FLOAT32
    if any(type(x) is int for x in operands) and dtype == BOOL:
        return INT32
    return dtype


def floating(dtype):
    return dtype if inexact(dtype) else FLOAT32


def summed(dtype):
    if inexact(dtype) or dtype.itemsize >= 4:
        return dtype
    return np.dtype("uint32") if dtype.kind == "u" else INT32


def widen(array):
    """Floats in double precision, and anything else as it is."""
    if not inexact(array.dtype):
        return array
    return array.astype(np.complex128 if array.dtype.kind == "c" else np.float64)


def cast(value, dtype):
    array = widen(np.asarray(value))
    if array.dtype.kind == "c" and dtype.kind != "c":
        array = array.real
    return array.astype(dtype)
