"""An op that is given a stream stays on it."""

import struct

import mlx.core as mx
import numpy as np
import pytest
from graphs import assert_close, normal, primitives

import restride

X = normal(4, 6)
OTHER = mx.new_stream(mx.cpu)


def runs_on_other(name, result, folder):
    """An exported file has each primitive's stream, as an index and a device, before its name."""
    file = folder / "graph.mlxfn"
    mx.export_function(str(file), lambda: result)
    index = int(repr(OTHER).rpartition(",")[2].strip(" )"))
    return struct.pack("<iiiQ", index, 0, 0, len(name)) + name.encode() in file.read_bytes()


def test_under_compile(tmp_path):
    def f(x):
        return mx.sort(x, 0)[::-1], mx.cumsum(x, 1, stream=OTHER)[1:]

    found = restride.compile(f, kernels=False)(X)
    assert runs_on_other("Scan", found, tmp_path)
    assert not runs_on_other("Sort", found, tmp_path)
    assert_close(found, f(X))


def test_under_grad_with_several_results(tmp_path):
    def f(x):
        a, b = mx.split(x, 2, stream=OTHER)
        return (a @ b.T).sum()

    mx.disable_compile()
    try:
        found = restride.value_and_grad(f, kernels=False)(X)
    finally:
        mx.enable_compile()
    assert runs_on_other("Split", found, tmp_path)
    assert_close(found, mx.value_and_grad(f)(X))


@pytest.mark.parametrize("early", [False, True], ids=["by its name", "imported earlier"])
def test_a_scatter_of_int64(early):
    imported = mx.put_along_axis

    def f(x, at, values):
        return (imported if early else mx.put_along_axis)(x, at, values, 0, stream=mx.cpu)

    args = mx.array([1, 2, 3], mx.int64), mx.array([2, 0]), mx.array([2**40, -5], mx.int64)
    assert restride.compile(f)(*args).tolist() == [-5, 2, 2**40]


def test_an_operand_from_numpy():
    found = restride.compile(lambda x: mx.add(x, np.ones(6, np.float32), stream=OTHER))(X)
    assert_close(found, X + 1)


def in_a_block(x):
    with mx.stream(OTHER):
        return mx.cumsum(x, 1)


def after_changing_the_default(x):
    device, usual = mx.default_device(), mx.default_stream(mx.Device(mx.cpu))
    mx.set_default_device(mx.cpu)
    mx.set_default_stream(OTHER)
    try:
        return mx.cumsum(x, 1)
    finally:
        mx.set_default_stream(usual)
        mx.set_default_device(device)


@pytest.mark.parametrize(
    "scan", [in_a_block, after_changing_the_default, lambda x: x.cumsum(1, stream=OTHER)]
)
def test_however_the_stream_is_chosen(scan, tmp_path):
    def f(x):
        return mx.sort(scan(x)[mx.arange(0, 4, 2)], 0)

    found = restride.compile(f, kernels=False)(X)
    assert runs_on_other("Scan", found, tmp_path) and not runs_on_other("Sort", found, tmp_path)
    assert "Gather" not in primitives(found)
    assert_close(found, f(X))


def test_float64_on_the_cpu_stream():
    def f(x):
        with mx.stream(mx.cpu):
            y = (x.astype(mx.float64) + 1e9 - 1e9).astype(mx.float32)
        return y[::-1].square().sum()

    assert_close(restride.compile(restride.value_and_grad(f))(X), mx.value_and_grad(f)(X))
