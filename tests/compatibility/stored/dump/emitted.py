"""Written by restride for MLX 0.31.2 on any device."""

import mlx.core as mx

ASSERTIONS = (
    "line 7, column 17: an index in `round` is out of range for an axis of length n",
    "line 16, column 3: an index is out of range for an axis of length 4",
)


def _check(name, array, dtype, shape):
    if not isinstance(array, mx.array):
        raise TypeError(f"{name} must be an MLX array, not {type(array).__name__}")
    if array.dtype != dtype:
        raise TypeError(f"{name} must have dtype {dtype}, not {array.dtype}")
    if array.ndim != len(shape) or any(n not in (None, m) for n, m in zip(shape, array.shape)):
        wanted = str(shape).replace("None", "any")
        raise ValueError(f"{name} must have shape {wanted}, not {tuple(array.shape)}")


def _integer(name, value):
    number = value.item() if getattr(value, "ndim", None) == 0 else value
    if isinstance(number, bool) or not isinstance(number, int):
        raise TypeError(f"{name} must be an int or an integer array of rank 0, not {value!r}")
    return number


def _quotient(a, b):
    return a // b if b else 0


def _verified(results):
    count = len(results) - len(ASSERTIONS)
    mx.eval(results[count:])
    for holds, message in zip(results[count:], ASSERTIONS):
        if not holds.item():
            raise IndexError(message)
    return results[:count]


def traced(x, round, real):
    _check("x", x, mx.float32, (None, 4))
    n = x.shape[0]
    _check("round", round, mx.int32, (3,))
    if not (n >= 1):
        raise IndexError("every index is out of range for an empty axis, of length n")
    if not (n >= 0 and n >= 1 and n + 1 >= 0 and n >= 2):
        raise IndexError("index 0 or 1 is out of range for an axis of length n")
    if not (n >= 0 and n >= 1):
        raise IndexError("index 0 is out of range for axis 0, whose length is n")
    if not (n >= 1 and n >= 0):
        raise IndexError("index -1 is out of range for axis 0, whose length is n")
    size2 = (real if real >= 0 else max(n + real, 0))
    size3 = n + max(size2, 0) + max(size2 - n, 0)
    size4 = size3 - max(max(size2, 0) - n, 0)
    tan = x[min(n, max(size2, 0)):size4 - size2, ::-1]
    x_1 = mx.contiguous(x, allow_col_major=True)  # avoids fused_flip
    round_1 = mx.contiguous(round)  # avoids fused_flip
    t1 = mx.contiguous(mx.array(n, mx.int32))  # avoids const_digits_run_together
    t2 = mx.contiguous(mx.array(0 - n, mx.int32))  # avoids const_digits_run_together
    t3 = mx.logical_or(round_1 >= t1, round_1 < t2)
    t4 = mx.where(t3, 0, round_1)
    t5 = x_1[:, 1:3].at[t4].add(0.5)
    as_strided = x_1.__copy__()
    if not (n == 0):
        as_strided[:, 1:3] = t5  # avoids empty_kernel
    t6 = mx.array([0, 1, 0], mx.int32)
    t7 = mx.arange(3, dtype=mx.int32)
    t8 = mx.zeros((n,), mx.int32)
    t9 = t8 if n == 0 else t8.at[t6].maximum(t7)  # avoids empty_operand
    t10 = mx.take(mx.array([1.0, 2.0, 3.0], mx.float32), mx.take(t9, t6, axis=0), axis=0)  # avoids set_duplicates
    t11 = mx.zeros((n,), mx.float32)
    t11[t6] = t10
    t12 = mx.expand_dims(t11, 1)
    t13 = mx.broadcast_to(mx.array(0.0, mx.float32), (n, 4))
    size1 = t13.__copy__()
    if not (n == 0):
        size1[:, :1] = t12  # avoids empty_kernel
    t14 = x[:(n + 1) // 2]
    t15 = mx.zeros(((n + 1) // 2, 6), mx.float32) if (n + 1) // 2 == 0 else mx.pad(t14, ((0, 0), (1, 1)), constant_values=mx.array(-1.0, mx.float32))  # avoids empty_kernel
    log2 = mx.reshape(t15, (3 * ((n + 1) // 2), 2))
    t16 = x_1 > 5.0
    size5 = real - _quotient(real, max(n, 1))
    size6 = _quotient(real, max(n, 1)) * max(n - 1, 0)
    t17 = mx.roll(x_1, size5 - size6, axis=0)
    t18 = mx.contiguous(x[:, ::-1], allow_col_major=True)  # avoids fused_flip
    invert = mx.zeros((n, 4), mx.float32) if n == 0 else mx.where(t16, t17, t18)  # avoids empty_kernel
    t19 = x[1:]
    t20 = x[:max(n - 1, 0)]
    t21 = mx.zeros((max(n - 1, 0), 4), mx.float32) if max(n - 1, 0) == 0 else t19 + t20  # avoids empty_kernel
    t22 = mx.concatenate([mx.reshape(x[:1], (4, 1)), mx.reshape(x[max(n - 1, 0):], (4, 1))], axis=1)
    t23 = mx.concatenate([x, mx.transpose(t22, (1, 0))], axis=0)
    t24 = t8 if n == 0 else t8.at[t4].maximum(t7)  # avoids empty_operand
    t25 = mx.take(mx.take(x, t4, axis=0) + 1.0, mx.take(t24, t4, axis=0), axis=0)  # avoids set_duplicates
    t26 = x_1.__copy__()
    t26[t4] = t25
    t27 = mx.expand_dims(mx.arange(n, dtype=mx.int32) % 4, 1)
    t28 = mx.logical_or(t27 >= 4, t27 < -4)
    t29 = mx.zeros((n, 1), mx.int32) if n == 0 else t28.astype(mx.int32)  # avoids empty_kernel
    t30 = mx.zeros((1, 1), mx.int32) if n == 0 else mx.sum(t29, axis=0, keepdims=True)  # avoids empty_sum
    t31 = mx.where(t28, 0, t27)
    t32 = mx.zeros((n, 1), mx.float32) if n == 0 else mx.take_along_axis(x, t31, axis=1)  # avoids empty_kernel
    t33 = mx.zeros((n, 1), mx.float32) if n == 0 else mx.max(x_1, axis=1, keepdims=True)  # avoids empty_extreme
    t34 = mx.zeros((n, 1), mx.int8) if n == 0 else t33.astype(mx.int8)  # avoids empty_kernel
    size7 = 4 * n + 4 * max(size2 - n, 0) - 4 * size2
    t35 = mx.contiguous(mx.array(size7, mx.float32))  # avoids const_digits_run_together
    t36 = 1.0 / t35 * x_1[min(n, max(size2, 0)):size4 - size2]
    t37 = t36 + t36
    t38 = t13.__copy__()
    if not (n + max(size2 - n, 0) == size2):
        t38[min(n, max(size2, 0)):size4 - size2] = t37  # avoids empty_kernel
    return (tan, as_strided.__copy__(), size1.__copy__(), log2, invert.__copy__(), t21.__copy__(), mx.cumsum(t23, axis=0, reverse=True), mx.transpose(x, (1, 0)) @ t26, t32.__copy__(), t34.__copy__(), t38.__copy__(), mx.sum(t3.astype(mx.int32), axis=0) == 0, mx.squeeze(t30, (0, 1)) == 0)


_compiled = mx.compile(traced)


def main(x, round, real):
    return _verified(_compiled(x, round, _integer("real", real)))
