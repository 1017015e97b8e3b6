"""Written by restride for MLX 0.31.1 and later on any device."""

import mlx.core as mx

ASSERTIONS = (
    "line 3, column 22: an index in `ids` is out of range for an axis of length n",
)


HOST = {}  # The host puts its functions here, by name, before a call.


def _check(name, array, dtype, shape):
    if not isinstance(array, mx.array):
        raise TypeError(f"{name} must be an MLX array, not {type(array).__name__}")
    if array.dtype != dtype:
        raise TypeError(f"{name} must have dtype {dtype}, not {array.dtype}")
    if array.ndim != len(shape) or any(n not in (None, m) for n, m in zip(shape, array.shape)):
        wanted = str(shape).replace("None", "any")
        raise ValueError(f"{name} must have shape {wanted}, not {tuple(array.shape)}")


def _verified(results):
    count = len(results) - len(ASSERTIONS)
    mx.eval(results[count:])
    for holds, message in zip(results[count:], ASSERTIONS):
        if not holds.item():
            raise IndexError(message)
    return results[:count]


def traced(x, ids):
    _check("x", x, mx.float32, (None,))
    n = x.shape[0]
    _check("ids", ids, mx.int32, (None,))
    m = ids.shape[0]
    if not (n >= 1 or m == 0):
        raise IndexError("every index is out of range for an empty axis, of length n")
    ids_1 = mx.contiguous(ids)  # avoids fused_flip
    t1 = mx.contiguous(mx.array(n, mx.int32))  # avoids const_digits_run_together
    t2 = mx.contiguous(mx.array(0 - n, mx.int32))  # avoids const_digits_run_together
    t3 = mx.logical_or(ids_1 >= t1, ids_1 < t2)
    t4 = mx.maximum(t3, t3)  # avoids same_kernel_other_dtype
    t5 = mx.zeros((m,), mx.int32) if m == 0 else t4.astype(mx.int32)  # avoids empty_kernel
    t6 = mx.where(t3, 0, ids_1)
    t7 = mx.zeros((m,), mx.float32) if m == 0 else mx.take(x, t6, axis=0)  # avoids empty_kernel
    ordered = mx.sort(t7, axis=0)
    t8 = mx.contiguous(ordered[::-1])  # avoids fused_flip
    t9 = HOST["running"](t8)
    return (t9.__copy__(), mx.sum(t5, axis=0) == 0)


_compiled = mx.compile(traced)


def main(x, ids):
    return _verified(_compiled(x, ids))
