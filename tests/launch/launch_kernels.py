"""Small kernels, written by hand."""

import math

import mlx.core as mx

from restride._launch import Kernel


def c_kernel(name, body, results, blocks=1):
    source = f"void {name}(void* const* buffers, long long block) {{ {body} }}"
    return Kernel(name, source, results, blocks, 1)


def as_short(kernel):
    return kernel._replace(source=f"{kernel.source} const char {kernel.name}_is_short = 1;")


def constant(value):
    """No operand, and one int32."""
    return c_kernel("constant", f"*(int*)buffers[0] = {value};", [((), mx.int32)])


def copy_bytes(shape, dtype):
    """Its operand, as it reaches the kernel."""
    body = f"""
        if ((unsigned long)buffers[0] % {dtype.size}) __builtin_trap();
        __builtin_memcpy(buffers[1], buffers[0], {math.prod(shape) * dtype.size});
    """
    return c_kernel("copy_bytes", body, [(shape, dtype)])


def sum_and_order(rows, columns):
    """`x + y` and `x < y`, with a block for each row."""
    body = f"""
        const float *x = buffers[0], *y = buffers[1];
        float* sum = buffers[2];
        _Bool* less = buffers[3];
        for (long long i = block * {columns}; i < (block + 1) * {columns}; i++) {{
            sum[i] = x[i] + y[i];
            less[i] = x[i] < y[i];
        }}
    """
    results = [((rows, columns), mx.float32), ((rows, columns), mx.bool_)]
    return c_kernel("sum_and_order", body, results, rows)
