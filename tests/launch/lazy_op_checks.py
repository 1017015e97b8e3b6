"""Checks of the lazy op on the CPU. A script, because only one environment has pytest."""

import gc
import io
import threading

import mlx.core as mx
import numpy as np
from launch_kernels import as_short, c_kernel, constant, copy_bytes, sum_and_order

from restride._launch import build, evaluate

ROWS, COLUMNS = 37, 1000
[add] = build("cpu", [sum_and_order(ROWS, COLUMNS)])
X, Y = np.random.default_rng(0).normal(size=(2, ROWS, COLUMNS)).astype(np.float32)


def assert_equal(actual, expected):
    np.testing.assert_array_equal(np.array(actual), expected, strict=True)


def graph(*arrays):
    text = io.StringIO()
    mx.export_to_dot(text, *arrays)
    return text.getvalue()


def check_two_results_among_ops_of_mlx():
    total, less = add(-mx.array(X), mx.array(Y))
    assert_equal(total * 2, (Y - X) * 2)
    assert_equal(less, -X < Y)
    assert_equal(add(mx.array(X), mx.array(Y))[1], X < Y)


def check_it_is_one_lazy_node():
    x = mx.array(Y)[::-1]
    mx.eval(x)
    total, _ = add(x, x)
    assert graph(total).count("shape=rectangle") == 1 and "RestrideKernel" in graph(total)


def check_short_kernels_run_on_the_thread_that_evaluates_them():
    body = "unsigned long pthread_self(void); *(unsigned long*)buffers[1] = pthread_self();"
    kernel = c_kernel("thread", body, [((1,), mx.uint64)])
    short, long = build("cpu", [as_short(kernel), kernel])
    x = mx.array(X)
    view, flat = x.T, x.flatten()
    mx.eval(view, flat)
    for result, is_here in [
        (lambda: short(x)[0], True),
        (lambda: short(short(x)[0].reshape(1, 1))[0].squeeze(), True),
        (lambda: short(mx.as_strided(flat, (2, 3), (3, 1), 5))[0], True),
        (lambda: short(-x)[0], False),
        (lambda: short(view)[0], False),
        (lambda: short(view.reshape(-1))[0], False),
        (lambda: short(long(x)[0])[0], False),
    ]:
        evaluate([thread := result()])
        assert (thread.item() == threading.get_ident()) == is_here


def check_evaluate_leaves_to_mlx_what_it_does_not_reach():
    [row] = build("cpu", [as_short(sum_and_order(2, COLUMNS))])
    x, y = mx.array(X[:2]), mx.array(Y[:2])
    pending = mx.sort(mx.tile(y, (1000, 1, 1)), 0)[-1]
    mx.async_eval(pending)
    total, less = row(x, pending)
    first, unread = row(x, y)
    chain, expected = first, X[:2] + Y[:2]
    for _ in range(200):
        chain, expected = row(chain, y)[0], expected + Y[:2]
    evaluate([less, first, chain, total])
    assert_equal(chain, expected)
    for found in (total, first):
        assert_equal(found, X[:2] + Y[:2])
    for found in (less, unread):
        assert_equal(found, X[:2] < Y[:2])


def check_under_compile():
    @mx.compile
    def f(x, y):
        # This one is built during the trace.
        [seven] = build("cpu", [constant(7)])
        return add(add(x, y)[0], -y)[0] * seven()[0]

    for x, y in [(X, Y), (Y, X)]:
        assert_equal(f(mx.array(x), mx.array(y)), (x + y - y) * 7)


def check_compile_merges_only_equal_kernels():
    body = "((int*)buffers[1])[block] = {} * ((int*)buffers[0])[block];"

    def scale(factor, shape=(2,)):
        [op] = build("cpu", [c_kernel("scale", body.format(factor), [(shape, mx.int32)], 2)])
        return op

    ops = [scale(2), scale(2), scale(3), scale(2, (1, 2))]
    results = mx.compile(lambda x: [mx.cumsum(op(x)[0], -1) for op in ops])(mx.array([1, 2]))
    assert graph(*results).count("RestrideKernel") == 3
    assert [result.tolist() for result in results] == [[2, 6], [2, 6], [3, 9], [[2, 6]]]


def check_operands_of_any_strides():
    shape, length = (6, 50, 70), 6 * 50 * 70
    views = [
        lambda a, xp: a[:length].reshape(shape),
        lambda a, xp: a[3 : length + 3].reshape(shape),
        lambda a, xp: a[:length].reshape(shape)[::-1, ::-1, ::-1],
        lambda a, xp: a[:length].reshape(shape)[:, ::-1],
        lambda a, xp: a[:length].reshape(70, 6, 50).transpose(1, 2, 0),
        lambda a, xp: a.reshape(6, 50, 140)[..., 1::2],
        lambda a, xp: a.reshape(6, 50, 140)[..., 70:],
        lambda a, xp: xp.broadcast_to(a[5], shape),
        lambda a, xp: xp.broadcast_to(a[:50].reshape(50, 1), shape),
    ]
    names = ["uint8", "float16", "int32", "complex64"]
    ops = build("cpu", [copy_bytes(shape, getattr(mx, name)) for name in names])
    for name, op in zip(names, ops, strict=True):
        data = np.random.default_rng(1).integers(0, 250, 2 * length).astype(name)
        for view in views:
            assert_equal(op(view(mx.array(data), mx))[0], view(data, np))


def check_an_operand_that_is_not_aligned():
    data = np.arange(13, dtype=np.uint8)
    [op] = build("cpu", [copy_bytes((3,), mx.int32)])
    assert_equal(op(mx.array(data)[1:].view(mx.int32))[0], data[1:].view(np.int32))


def check_empty_operands_and_results():
    [op] = build("cpu", [copy_bytes((0, 3), mx.int32)])
    for empty in [mx.zeros((0, 3), mx.int32), mx.ones((3, 4), mx.int32).T[:0, ::-1]]:
        assert_equal(op(empty)[0], np.zeros((0, 3), np.int32))


def check_every_dtype():
    dtypes = [dtype for dtype in vars(mx).values() if isinstance(dtype, mx.Dtype)]
    kernel = c_kernel("nothing", "", [((0,), dtype) for dtype in dtypes])
    assert len(dtypes) >= 14
    assert [result.dtype for result in build("cpu", [kernel])[0]()] == dtypes


def check_operands_outlive_their_python_objects():
    total, expected = mx.array(X), X
    for _ in range(50):
        total = add(total[::-1], mx.array(Y))[0]
        mx.async_eval(total)
        mx.async_eval(mx.full((ROWS, COLUMNS), 9.0))
        expected = expected[::-1] + Y
    gc.collect()
    assert_equal(total, expected)


def check_mlx_does_not_allocate_far_ahead_of_a_slow_kernel():
    shape, finished = (1 << 20,), np.zeros(1, np.int32)
    body = "int usleep(unsigned); usleep(50000); **(int**)buffers[0] = 1;"
    kernels = [c_kernel("slow", body, [(shape, mx.int32)]), copy_bytes(shape, mx.int32)]
    slow, copy = build("cpu", kernels)
    [x] = slow(mx.array(np.uint64(finished.ctypes.data)))
    for _ in range(4):
        [x] = copy(x)
    mx.async_eval(x)
    waited = finished[0] == 1
    mx.eval(x)
    assert waited


def check_the_default_stream():
    # Each stream has one thread, on which a kernel of one block runs.
    body = "unsigned long pthread_self(void); *(unsigned long*)buffers[0] = pthread_self();"
    [thread] = build("cpu", [c_kernel("thread", body, [((), mx.uint64)])])
    usual, x = thread()[0].item(), -mx.array(X)
    with mx.stream(mx.new_stream(mx.cpu)):
        assert thread()[0].item() != usual
        total, _ = add(x, mx.array(Y))
    assert thread()[0].item() == usual
    assert_equal(-total, -(Y - X))


def check_another_thread():
    results = []
    thread = threading.Thread(target=lambda: results.append(np.array(add(x, x)[0])))
    x = mx.array(X)
    thread.start()
    thread.join()
    assert_equal(results[0], X + X)


if __name__ == "__main__":
    for name, check in list(globals().items()):
        if name.startswith("check_"):
            check()
            print(name)
